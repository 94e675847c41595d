//! Opens and migrates `state.db`, and runs statements on it.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, Row};
use rusqlite_migration::Migrations;

use crate::disk;

/// A released migration is never edited: a change is a new file at the end.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];
/// How long a statement waits for another process that is writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
/// Deleted text is zeroed. The cache is held to 512 KiB, and the write-ahead log to 4 MiB.
const PRAGMAS: &str = "
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
    PRAGMA cache_size = -512;
    PRAGMA journal_size_limit = 4194304";

/// A connection to `state.db`, which several threads and processes may use at once.
pub struct Store {
    connection: Mutex<Connection>,
    path: PathBuf,
    /// `None` for a store that is only in memory.
    file: Option<FileIdentity>,
}

#[derive(PartialEq)]
struct FileIdentity {
    device: u64,
    inode: u64,
}

impl FileIdentity {
    fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self { device: file.dev(), inode: file.ino() })
    }
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let failure = || format!("cannot open {}", path.display());
        let mut connection = connect(path).with_context(failure)?;
        migrate(&mut connection, path).with_context(failure)?;
        let file = FileIdentity::of(path);
        Ok(Self { connection: Mutex::new(connection), path: path.to_owned(), file })
    }

    /// For commands that only read, and should leave nothing behind where panewise never ran.
    pub fn open_or_empty(path: &Path) -> Result<Self> {
        if path.exists() { Self::open(path) } else { Self::empty() }
    }

    /// A store with no rows, which is only in memory.
    pub fn empty() -> Result<Self> {
        let connection = Connection::open_in_memory()?;
        for migration in MIGRATIONS {
            connection.execute_batch(migration)?;
        }
        Ok(Self { connection: Mutex::new(connection), path: ":memory:".into(), file: None })
    }

    /// Whether the path still names the file that is open. If not, what is written is lost.
    pub fn is_still_on_disk(&self) -> bool {
        self.file.is_some() && self.file == FileIdentity::of(&self.path)
    }

    pub fn check_integrity(&self) -> Result<()> {
        let verdict: String = self.value("PRAGMA quick_check", [])?.unwrap_or_default();
        ensure!(verdict == "ok", "{} is damaged: {verdict}", self.path.display());
        Ok(())
    }

    pub(super) fn with_connection<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        work(&mut connection).with_context(|| format!("cannot use {}", self.path.display()))
    }

    pub(super) fn execute(&self, statement: &str, values: impl Params) -> Result<()> {
        self.with_connection(|connection| connection.prepare_cached(statement)?.execute(values))?;
        Ok(())
    }

    pub(super) fn rows<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.with_connection(|connection| {
            connection.prepare_cached(query)?.query_map(values, read)?.collect()
        })
    }

    /// The first row, if there is one.
    pub(super) fn row<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        self.with_connection(|connection| {
            connection.prepare_cached(query)?.query_row(values, read).optional()
        })
    }

    /// The first column of the first row, if there is one.
    pub(super) fn value<T: FromSql>(&self, query: &str, values: impl Params) -> Result<Option<T>> {
        self.row(query, values, |row| row.get(0))
    }

    pub(super) fn has_row(&self, query: &str, values: impl Params) -> Result<bool> {
        self.with_connection(|connection| connection.prepare_cached(query)?.exists(values))
    }
}

fn connect(path: &Path) -> Result<Connection> {
    // Closing any descriptor of a database drops this process's locks on it, so only a new file is touched.
    if !path.exists() {
        disk::open_private(path, OpenOptions::new().write(true))?;
    }
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    let mode: String = connection.query_row("PRAGMA journal_mode", [], |row| row.get(0))?;
    if mode != "wal" {
        // Changing the mode does not wait for other processes.
        let _lock = lock_folder_of(path)?;
        connection.pragma_update(None, "journal_mode", "wal")?;
    }
    connection.execute_batch(PRAGMAS)?;
    Ok(connection)
}

fn migrate(connection: &mut Connection, path: &Path) -> Result<()> {
    let version: u32 = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    let applied = version as usize;
    ensure!(applied <= MIGRATIONS.len(), "a newer panewise wrote it; upgrade this one");
    if applied < MIGRATIONS.len() {
        let _lock = lock_folder_of(path)?;
        Migrations::new(MIGRATIONS.iter().map(|sql| rusqlite_migration::M::up(sql)).collect())
            .to_latest(connection)?;
    }
    Ok(())
}

fn lock_folder_of(path: &Path) -> Result<File> {
    let folder = File::open(disk::folder_of(path))?;
    folder.lock()?;
    Ok(folder)
}
