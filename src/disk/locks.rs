//! Locks on files, between processes. Each is held until its file is dropped.

use std::fs::{File, OpenOptions, TryLockError};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::files::open_private;
use super::waiting::{StillLocked, Wait};

/// Another process may be scrubbing every memory file.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

type TryLock = fn(&File) -> Result<(), TryLockError>;

/// Takes an exclusive lock, or fails with [`StillLocked`] at the deadline.
pub fn lock(path: &Path) -> Result<File> {
    take(open_lock_file(path)?, path, File::try_lock, LONGEST_WAIT)
}

/// The same, for a lock that many can hold at once.
pub fn lock_shared(path: &Path) -> Result<File> {
    take(open_lock_file(path)?, path, File::try_lock_shared, LONGEST_WAIT)
}

/// The same as [`lock`], on a folder that exists.
pub fn lock_folder(path: &Path) -> Result<File> {
    take(File::open(path)?, path, File::try_lock, LONGEST_WAIT)
}

/// Takes an exclusive lock without waiting. `None` if another has it.
pub fn try_lock(path: &Path) -> Result<Option<File>> {
    let file = open_lock_file(path)?;
    Ok(if is_taken(&file, path, File::try_lock)? { Some(file) } else { None })
}

fn is_taken(file: &File, path: &Path, try_lock: TryLock) -> Result<bool> {
    match try_lock(file) {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => {
            Err(error).with_context(|| format!("cannot lock {}", path.display()))
        }
    }
}

fn open_lock_file(path: &Path) -> Result<File> {
    open_private(path, OpenOptions::new().read(true).write(true))
}

fn take(file: File, path: &Path, try_lock: TryLock, longest_wait: Duration) -> Result<File> {
    let mut wait = Wait::at_most(longest_wait);
    while !is_taken(&file, path, try_lock)? {
        if !wait.pause_for(path) {
            return Err(StillLocked::at(path).into());
        }
    }
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_ends_at_its_deadline_and_names_the_lock_and_its_holder() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("some.lock");
        let _held = lock(&path).unwrap();
        for try_lock in [File::try_lock, File::try_lock_shared] {
            let file = open_lock_file(&path).unwrap();
            let error = take(file, &path, try_lock, Duration::from_millis(5)).unwrap_err();
            let message = error.to_string();
            assert!(message.starts_with(&format!("gave up waiting for {}", path.display())));
            if Path::new("/proc/locks").exists() {
                assert!(message.contains(&format!("pid {} (", std::process::id())), "{message}");
            }
        }
    }
}
