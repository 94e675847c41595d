//! Runs statements on `state.db`, in such a way that a read never waits behind a write.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use anyhow::{Context, Result, ensure};
use rusqlite::types::FromSql;
use rusqlite::{CachedStatement, Connection, OptionalExtension, Params, Row};

use super::connect;
use super::hidden_marks::HiddenMarks;
use crate::disk;
use crate::disk::waiting::{StillLocked, Wait};

/// `state.db`, which several threads and processes may use at once.
pub struct Store {
    connections: Connections,
    path: PathBuf,
    /// `None` for a store that is only in memory.
    file: Option<FileIdentity>,
    pub(super) hidden_marks: HiddenMarks,
}

enum Connections {
    /// A write that waits for another process keeps its connection, so reads have their own.
    Separate {
        reader: Mutex<Connection>,
        writer: Mutex<Connection>,
    },
    Single(Mutex<Connection>),
    ReadOnly(Mutex<Connection>),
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
        let writer = connect_by(connect::for_writing, path)?;
        let reader = connect_by(connect::for_writing, path)?;
        Ok(Self::on_disk(Connections::Separate { reader, writer }, path))
    }

    /// For commands that only read. It leaves nothing behind where panewise never ran, and works in
    /// a read-only folder.
    pub fn open_or_empty(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Ok(Self { hidden_marks: HiddenMarks::beside(Some(path)), ..Self::empty()? });
        }
        let connections = if connect::is_writable(path) {
            Connections::Single(connect_by(connect::for_writing, path)?)
        } else {
            Connections::ReadOnly(connect_by(connect::for_reading_only, path)?)
        };
        Ok(Self::on_disk(connections, path))
    }

    /// A store with no rows, which is only in memory.
    pub fn empty() -> Result<Self> {
        let connections = Connections::Single(Mutex::new(connect::in_memory()?));
        Ok(Self {
            connections,
            path: ":memory:".into(),
            file: None,
            hidden_marks: HiddenMarks::beside(None),
        })
    }

    fn on_disk(connections: Connections, path: &Path) -> Self {
        Self {
            connections,
            path: path.to_owned(),
            file: FileIdentity::of(path),
            hidden_marks: HiddenMarks::beside(Some(path)),
        }
    }

    /// Whether the path still names the file that is open. If not, what is written is lost.
    pub fn is_still_on_disk(&self) -> bool {
        self.file.is_some() && self.file == FileIdentity::of(&self.path)
    }

    pub(super) fn is_read_only(&self) -> bool {
        matches!(self.connections, Connections::ReadOnly(_))
    }

    /// Whether a write has been waiting for another process for longer than is usual.
    pub fn is_held_up(&self) -> bool {
        disk::waiting::is_held_up_by(&self.path)
    }

    pub fn check_integrity(&self) -> Result<()> {
        let verdict: String = self.value("PRAGMA quick_check", [])?.unwrap_or_default();
        ensure!(verdict == "ok", "{} is damaged: {verdict}", self.path.display());
        Ok(())
    }

    /// For work that writes.
    pub(super) fn with_connection<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let mut connection = self.writer()?;
        work(&mut connection).map_err(|error| self.explain(error))
    }

    /// A read-only store skips the statement: all that a reader of transcripts writes is what it
    /// can work out again.
    pub(super) fn execute(&self, statement: &str, values: impl Params) -> Result<()> {
        if self.is_read_only() {
            return Ok(());
        }
        self.with_connection(|connection| connection.prepare_cached(statement)?.execute(values))?;
        Ok(())
    }

    pub(super) fn rows<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.with_query(query, |query| query.query_map(values, read)?.collect())
    }

    /// The first row, if there is one.
    pub(super) fn row<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        self.with_query(query, |query| query.query_row(values, read).optional())
    }

    /// The first column of the first row, if there is one.
    pub(super) fn value<T: FromSql>(&self, query: &str, values: impl Params) -> Result<Option<T>> {
        self.row(query, values, |row| row.get(0))
    }

    pub(super) fn has_row(&self, query: &str, values: impl Params) -> Result<bool> {
        self.with_query(query, |query| query.exists(values))
    }

    /// A query that also writes may have to wait, so it is kept off the connection for reads.
    fn with_query<T>(
        &self,
        query: &str,
        run: impl FnOnce(&mut CachedStatement) -> rusqlite::Result<T>,
    ) -> Result<T> {
        {
            let reader = self.reader();
            let mut prepared = reader.prepare_cached(query).map_err(|error| self.explain(error))?;
            if prepared.readonly() {
                return run(&mut prepared).map_err(|error| self.explain(error));
            }
        }
        self.with_connection(|connection| run(&mut connection.prepare_cached(query)?))
    }

    fn reader(&self) -> MutexGuard<'_, Connection> {
        let (Connections::Separate { reader, .. }
        | Connections::Single(reader)
        | Connections::ReadOnly(reader)) = &self.connections;
        reader.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The wait for this process's other writes has a deadline too, or theirs would add up.
    fn writer(&self) -> Result<MutexGuard<'_, Connection>> {
        let (Connections::Separate { writer, .. }
        | Connections::Single(writer)
        | Connections::ReadOnly(writer)) = &self.connections;
        let wait = Wait::at_most(connect::LONGEST_WAIT);
        loop {
            match writer.try_lock() {
                Ok(connection) => return Ok(connection),
                Err(TryLockError::Poisoned(poisoned)) => return Ok(poisoned.into_inner()),
                Err(TryLockError::WouldBlock) => {}
            }
            if !wait.pause() {
                return Err(StillLocked::at(&self.path).into());
            }
        }
    }

    fn explain(&self, error: rusqlite::Error) -> anyhow::Error {
        let error =
            anyhow::Error::new(error).context(format!("cannot use {}", self.path.display()));
        disk::sqlite::name_lock_holder(error, &self.path)
    }
}

fn connect_by(connect: fn(&Path) -> Result<Connection>, path: &Path) -> Result<Mutex<Connection>> {
    let connected = connect(path).map_err(|error| disk::sqlite::name_lock_holder(error, path));
    Ok(Mutex::new(connected.with_context(|| format!("cannot open {}", path.display()))?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_does_not_need_the_connection_that_a_write_holds() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("state.db")).unwrap();
        store.write_fact("topic", "key", "value").unwrap();
        let writer = store.writer().unwrap();
        writer.execute_batch("BEGIN EXCLUSIVE").unwrap();
        assert_eq!(store.read_fact("topic", "key").unwrap().as_deref(), Some("value"));
    }

    #[test]
    fn a_database_is_read_with_or_without_its_log_and_under_any_name() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("odd? #%41/state.db");
        let count_facts = || -> i64 {
            let connection = connect::for_reading_only(&path).unwrap();
            connection.query_row("SELECT count(*) FROM facts", [], |row| row.get(0)).unwrap()
        };
        {
            let store = Store::open(&path).unwrap();
            store.write_fact("topic", "key", "value").unwrap();
            assert_eq!(count_facts(), 1);
        }
        assert_eq!(count_facts(), 1);
        assert_eq!(disk::entries(disk::folder_of(&path)).count(), 1);
    }

    #[test]
    fn a_store_knows_when_its_file_was_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state.db");
        let store = Store::open(&path).unwrap();
        assert!(store.is_still_on_disk());
        std::fs::rename(&path, folder.path().join("moved.db")).unwrap();
        assert!(!store.is_still_on_disk());
        std::fs::write(&path, "").unwrap();
        assert!(!store.is_still_on_disk());
    }
}
