//! Where each version of the index is kept.
//!
//! The version is in the file names, so that two releases that run side by side, such as an old
//! `panewise mcp` and a new sidecar, do not take each other's index for a damaged one.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result};
use rustix::fs::Access;
use rustix::io::Errno;

use super::schema::VERSION;
use crate::disk;
use crate::home::Home;

/// The database, and the files that SQLite may keep beside it. The database goes last, so that a
/// journal is never left to be replayed into a new one.
const EXTENSIONS: [&str; 4] = ["db-journal", "db-wal", "db-shm", "db"];

/// The files of one version of the index.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexFiles {
    /// Their path without an extension.
    stem: PathBuf,
}

impl IndexFiles {
    pub fn current(home: &Home) -> Self {
        Self { stem: home.derived(&format!("index-{VERSION}")) }
    }

    /// Those that earlier or later releases have left.
    pub fn of_other_versions(home: &Home) -> BTreeSet<Self> {
        let current = Self::current(home);
        let mut versions = BTreeSet::new();
        for entry in disk::entries(disk::folder_of(&current.stem)) {
            let path = entry.path();
            if is_index_file(disk::name_of(&path)) {
                versions.insert(Self { stem: path.with_extension("") });
            }
        }
        versions.remove(&current);
        versions
    }

    pub fn database(&self) -> PathBuf {
        self.stem.with_extension("db")
    }

    /// A folder that is not there yet can be made.
    pub fn can_be_written(&self) -> bool {
        let denied = rustix::fs::access(disk::folder_of(&self.stem), Access::WRITE_OK).err();
        denied.is_none_or(|error| error == Errno::NOENT)
    }

    fn lock_path(&self) -> PathBuf {
        self.stem.with_extension("lock")
    }

    /// Keeps the files from being removed until the lock is dropped. Many can hold it at once.
    pub fn lock_for_use(&self) -> Result<File> {
        disk::lock_shared(&self.lock_path())
    }

    /// Waits until nobody uses the files.
    pub fn lock_for_removal(&self) -> Result<File> {
        disk::lock(&self.lock_path())
    }

    /// The caller holds the lock for removal. The lock's file stays, since others may wait on it.
    pub fn remove(&self) -> Result<()> {
        for extension in EXTENSIONS {
            if let Err(error) = fs::remove_file(self.stem.with_extension(extension))
                && error.kind() != io::ErrorKind::NotFound
            {
                return Err(error).context("cannot remove the index");
            }
        }
        Ok(())
    }
}

fn is_index_file(name: &str) -> bool {
    let Some((stem, extension)) = name.split_once('.') else {
        return false;
    };
    let is_versioned =
        stem.strip_prefix("index-").is_some_and(|version| version.parse::<u32>().is_ok());
    // Release 0.1 put no version in the name.
    (is_versioned || stem == "index") && EXTENSIONS.contains(&extension)
}
