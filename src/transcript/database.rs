//! Another program's SQLite database, which is read while that program writes to it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use rusqlite::{Connection, OpenFlags};

use crate::disk;

/// Brief, since all of its blocks wait at once on threads that others need. The next look tries again.
const BUSY_TIMEOUT: Duration = Duration::from_millis(250);
const LOG_SUFFIX: &str = "-wal";
const LOG_INDEX_SUFFIX: &str = "-shm";

/// All that is read through the connection is from one snapshot, so it must not be kept.
pub fn open_read_only(database: &Path) -> Result<Connection> {
    // SQLite's own error would not show that the file is merely missing.
    database.metadata()?;
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(database, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.execute_batch("BEGIN")?;
    Ok(connection)
}

/// The file that each change is written to first.
pub fn log_of(database: &Path) -> PathBuf {
    database.with_file_name(format!("{}{LOG_SUFFIX}", disk::name_of(database)))
}

/// The name of the database that has this log, or else `name` itself.
pub fn name_without_log(name: &str) -> &str {
    name.strip_suffix(LOG_SUFFIX).unwrap_or(name)
}

/// Merely reading a database writes to this one of its files.
pub fn is_log_index(path: &Path) -> bool {
    disk::name_of(path).ends_with(LOG_INDEX_SUFFIX)
}

pub fn is_log(path: &Path) -> bool {
    disk::name_of(path).ends_with(LOG_SUFFIX)
}
