//! Makes SQLite's waits like those for any other lock.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode};

use super::waiting::{StillLocked, Wait};

/// Has each statement wait for at most `longest` while another connection has the database locked.
pub fn limit_waits(
    connection: &mut Connection,
    path: &Path,
    longest: Duration,
) -> rusqlite::Result<()> {
    let path = path.to_owned();
    let mut wait = Wait::at_most(longest);
    connection.busy_handler(Some(move |earlier_tries| {
        if earlier_tries == 0 {
            wait = Wait::at_most(longest);
        }
        wait.pause_for(&path)
    }))
}

/// Replaces SQLite's "database is locked" with [`StillLocked`]. Any other error stays as it is.
pub fn name_lock_holder(error: anyhow::Error, path: &Path) -> anyhow::Error {
    let code = error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code);
    if code == Some(ErrorCode::DatabaseBusy) { StillLocked::at(path).into() } else { error }
}

/// Whether a new database would mend the error. It would not mend a full disk, for one.
pub fn is_damage(error: &anyhow::Error) -> bool {
    let Some(error) = error.downcast_ref::<rusqlite::Error>() else {
        return false;
    };
    !matches!(
        error.sqlite_error_code(),
        Some(
            ErrorCode::DatabaseBusy
                | ErrorCode::DatabaseLocked
                | ErrorCode::DiskFull
                | ErrorCode::CannotOpen
                | ErrorCode::PermissionDenied
        )
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_gives_up_at_its_deadline_and_names_the_database() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("some.db");
        let holder = Connection::open(&path).unwrap();
        holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
        let mut waiter = Connection::open(&path).unwrap();
        limit_waits(&mut waiter, &path, Duration::from_millis(5)).unwrap();
        let error = waiter.execute_batch("BEGIN EXCLUSIVE").unwrap_err();
        let message = name_lock_holder(error.into(), &path).to_string();
        assert!(message.starts_with(&format!("gave up waiting for {}", path.display())));
    }
}
