//! `state.db`: what cannot be derived again. Each file here owns some of its tables.

mod blocks;
mod hidden;
mod ledger;
mod spend;

use std::fs::OpenOptions;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
pub use hidden::{Announced, WAIT_FOR_HIDDEN_INPUT};
pub use ledger::{Cursor, Progress, QueuedJob};
use rusqlite::{Connection, OptionalExtension, params};
use rusqlite_migration::{M, Migrations};

use crate::disk;

/// A released migration is never edited: a change is a new file at the end.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];

pub struct Store {
    connection: Mutex<Connection>,
    path: PathBuf,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = connect(path)
            .and_then(|mut connection| migrate(&mut connection, path).map(|()| connection));
        let connection = connection.with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Self { connection: Mutex::new(connection), path: path.to_owned() })
    }

    /// For commands that only read, and should leave nothing behind on a machine where panewise never ran.
    pub fn open_or_empty(path: &Path) -> Result<Self> {
        if path.exists() {
            return Self::open(path);
        }
        let connection = Connection::open_in_memory()?;
        MIGRATIONS.iter().try_for_each(|migration| connection.execute_batch(migration))?;
        Ok(Self { connection: Mutex::new(connection), path: path.to_owned() })
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        work(&mut connection).with_context(|| format!("cannot use {}", self.path.display()))
    }

    fn execute(&self, statement: &str, values: impl rusqlite::Params) -> Result<usize> {
        self.with(|connection| connection.prepare_cached(statement)?.execute(values))
    }

    fn rows<T>(
        &self,
        query: &str,
        values: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.with(|connection| connection.prepare_cached(query)?.query_map(values, read)?.collect())
    }

    fn row<T>(
        &self,
        query: &str,
        values: impl rusqlite::Params,
        read: impl FnOnce(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        self.with(|connection| connection.prepare_cached(query)?.query_row(values, read).optional())
    }

    pub fn check_integrity(&self) -> Result<()> {
        let verdict: Option<String> = self.row("PRAGMA quick_check", [], |row| row.get(0))?;
        ensure!(
            verdict.as_deref() == Some("ok"),
            "{} is damaged: {}",
            self.path.display(),
            verdict.unwrap_or_default()
        );
        Ok(())
    }

    pub fn fact(&self, topic: Topic, key: &str) -> Result<Option<String>> {
        self.row(
            "SELECT value FROM facts WHERE topic = ?1 AND key = ?2",
            [topic.name(), key],
            |row| row.get(0),
        )
    }

    /// Each (key, value) whose key starts with `prefix`.
    pub fn facts(&self, topic: Topic, prefix: &str) -> Result<Vec<(String, String)>> {
        let query = "SELECT key, value FROM facts WHERE topic = ?1 AND key >= ?2 AND key < ?2 || x'F4908080'";
        self.rows(query, [topic.name(), prefix], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn set_fact(&self, topic: Topic, key: &str, value: Option<&str>) -> Result<()> {
        match value {
            Some(value) => self.execute(
                "REPLACE INTO facts VALUES (?1, ?2, ?3)",
                params![topic.name(), key, value],
            ),
            None => {
                self.execute("DELETE FROM facts WHERE topic = ?1 AND key = ?2", [topic.name(), key])
            }
        }
        .map(drop)
    }

    /// The roots that hooks have reported, as (provider, path).
    pub fn learned_roots(&self) -> Result<Vec<(String, PathBuf)>> {
        Ok(self
            .facts(Topic::Root, "")?
            .into_iter()
            .map(|(path, provider)| (provider, path.into()))
            .collect())
    }
}

/// The kinds of small, keyed fact.
#[derive(Clone, Copy)]
pub enum Topic {
    /// `first_run` → when the sidecar first ran.
    Time,
    /// The socket of a tmux server that a hook reported.
    TmuxSocket,
    /// Path → provider.
    Root,
    /// `block/subagent` → the name that a model gave it.
    Name,
    /// Agent → JSON of its summary and what that was made from.
    AgentSummary,
    /// Block → JSON of the latest input that its host announced.
    LatestInput,
}

impl Topic {
    fn name(self) -> &'static str {
        match self {
            Self::Time => "time",
            Self::TmuxSocket => "tmux_socket",
            Self::Root => "root",
            Self::Name => "name",
            Self::AgentSummary => "agent_summary",
            Self::LatestInput => "latest_input",
        }
    }
}

/// Opens a database of ours, which several processes may use at once.
fn connect(path: &Path) -> Result<Connection> {
    // Closing any descriptor of a database drops this process's locks on it, so only a new file is touched.
    if !path.exists() {
        disk::open_private(path, OpenOptions::new().write(true))?;
    }
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(10))?;
    let mode: String = connection.query_row("PRAGMA journal_mode", [], |row| row.get(0))?;
    if mode != "wal" {
        // Changing the mode does not wait for other processes.
        let _alone = lock_folder(path)?;
        connection.pragma_update(None, "journal_mode", "wal")?;
    }
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA cache_size = -512; PRAGMA journal_size_limit = 4194304")?;
    Ok(connection)
}

fn lock_folder(path: &Path) -> Result<std::fs::File> {
    let folder = std::fs::File::open(disk::folder_of(path))?;
    folder.lock()?;
    Ok(folder)
}

fn migrate(connection: &mut Connection, path: &Path) -> Result<()> {
    let version: u32 = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    ensure!(version as usize <= MIGRATIONS.len(), "a newer panewise wrote it; upgrade this one");
    if (version as usize) < MIGRATIONS.len() {
        let _alone = lock_folder(path)?;
        Migrations::new(MIGRATIONS.iter().map(|sql| M::up(sql)).collect()).to_latest(connection)?;
    }
    Ok(())
}
