//! The search index. It is derived from the files, follows what is done to them by hand, and can be deleted.

mod entry;
mod listing;
pub mod terms;
mod writing;

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, OpenOptions};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
pub use entry::Entry;
pub use listing::files_of;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, TransactionBehavior, params};
use writing::update_one;

use self::terms::Tokenizer;
use crate::disk;
use crate::memory::files::record::{PLAIN_RECORD, STANDARD_HEADINGS};
use crate::memory::{Memory, Owner};

/// Raise it when the schema or the terms change. Another version's index is then rebuilt.
const VERSION: i64 = 1;
const SCHEMA: &str = "
    CREATE TABLE owners (key INTEGER PRIMARY KEY, folder TEXT UNIQUE NOT NULL, stamp INTEGER NOT NULL);
    CREATE TABLE conversations (key INTEGER PRIMARY KEY, name TEXT UNIQUE NOT NULL, turns INTEGER NOT NULL, length INTEGER NOT NULL);
    CREATE TABLE documents (key INTEGER PRIMARY KEY, path TEXT UNIQUE NOT NULL, stamp INTEGER NOT NULL, id TEXT NOT NULL,
        created INTEGER NOT NULL, length INTEGER NOT NULL, entry TEXT NOT NULL);
    CREATE INDEX documents_by_id ON documents (id);
    CREATE INDEX documents_by_time ON documents (key >> 44, created);
    CREATE TABLE term_lists (key INTEGER PRIMARY KEY, heading_length INTEGER NOT NULL, codes BLOB NOT NULL);
    CREATE VIRTUAL TABLE terms USING fts5(text, content = '', contentless_delete = 1, detail = none, tokenize = ascii, prefix = 4);";
/// Words that share this many first letters are taken to be related, as "photo" and "photography" are.
pub const BEGINNING: usize = 4;
/// A document's key is owner, conversation and position, from the high bits down. An owner is so a range
/// of rowids, which FTS5 can seek, and a match needs no join to show its conversation and its neighbours.
pub const POSITION_BITS: u32 = 20;
const OWNER_SHIFT: u32 = 44;
const FILES_PER_TRANSACTION: usize = 500;
const RECENT_KEPT: u32 = 100;

/// What is searched, and shown in snippets: a file's text without what every file has.
pub fn searchable(body: &str) -> impl Iterator<Item = &str> {
    body.lines().filter(|line| {
        *line != PLAIN_RECORD
            && !line.strip_prefix("## ").is_some_and(|heading| STANDARD_HEADINGS.contains(&heading))
    })
}

pub struct Index<'a> {
    pub connection: Connection,
    pub memory: &'a Memory,
}

/// Runs `work` on the index. One that turns out to be damaged is deleted, and `work` run again on a new one.
pub fn with<T>(memory: &Memory, mut work: impl FnMut(&mut Index) -> Result<T>) -> Result<T> {
    let mut attempt = || {
        let lock = lock_file(memory)?;
        lock.lock_shared()?;
        work(&mut Index::open(memory)?)
    };
    let result = match attempt() {
        Err(error) if is_damage(&error) => discard(memory).and_then(|()| attempt()),
        result => result,
    };
    result.map_err(|error| {
        if error.is::<rusqlite::Error>() {
            error.context(format!("cannot use the index {}", file_of(memory).display()))
        } else {
            error
        }
    })
}

fn is_damage(error: &anyhow::Error) -> bool {
    use ErrorCode::{CannotOpen, DatabaseBusy, DatabaseLocked, DiskFull, PermissionDenied};
    let is_circumstance = |code| {
        matches!(code, DatabaseBusy | DatabaseLocked | DiskFull | CannotOpen | PermissionDenied)
    };
    error
        .downcast_ref::<rusqlite::Error>()
        .is_some_and(|error| !error.sqlite_error_code().is_some_and(is_circumstance))
}

fn file_of(memory: &Memory) -> PathBuf {
    memory.home.derived("index.db")
}

/// Shared by all who use the index, so that it is not deleted under them.
fn lock_file(memory: &Memory) -> Result<fs::File> {
    disk::open_private(
        &memory.home.derived("index.lock"),
        OpenOptions::new().read(true).write(true),
    )
}

pub fn discard(memory: &Memory) -> Result<()> {
    let lock = lock_file(memory)?;
    lock.lock()?;
    let _ = fs::remove_dir_all(memory.home.derived("recent"));
    let _ = fs::remove_file(file_of(memory).with_extension("db-journal"));
    match fs::remove_file(file_of(memory)) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            Err(error).context("cannot remove the index")
        }
        _ => Ok(()),
    }
}

/// Takes in files that were just written or removed. A failure is made up for by the next search.
pub fn note_changes(memory: &Memory, paths: &[String]) {
    let owners: BTreeSet<Owner> = paths.iter().map(|path| Owner::of_path(path)).collect();
    let update = |index: &mut Index| {
        let is_known = |index: &Index, owner| index.range_of(owner).map(|range| range.is_some());
        owners.iter().try_for_each(|owner| {
            if is_known(index, owner)? { Ok(()) } else { index.refresh(owner) }
        })?;
        index.update(paths)
    };
    if let Some(Err(error)) = (!paths.is_empty()).then(|| with(memory, update)) {
        tracing::warn!("{error:#}");
    }
}

/// An agent's newest turns, kept in a small file so that a hook need not open the index.
pub fn recent_file(memory: &Memory, agent: &str) -> PathBuf {
    memory.home.derived("recent").join(format!("{agent}.jsonl"))
}

impl<'a> Index<'a> {
    fn open(memory: &'a Memory) -> Result<Self> {
        let path = file_of(memory);
        if !path.exists() {
            disk::open_private(&path, OpenOptions::new().write(true))?;
        }
        let mut connection = Connection::open(path)?;
        connection.busy_timeout(Duration::from_secs(30))?;
        connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")?;
        let version = |connection: &Connection| {
            connection.query_row("PRAGMA user_version", [], |row| row.get::<_, i64>(0))
        };
        if version(&connection)? != VERSION {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // In another version's index this fails, which counts as damage.
            if version(&transaction)? != VERSION {
                transaction.execute_batch(&format!("{SCHEMA} PRAGMA user_version = {VERSION}"))?;
            }
            transaction.commit()?;
        }
        Ok(Self { connection, memory })
    }

    pub fn rows<T>(
        &self,
        query: &str,
        values: impl rusqlite::Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self
            .connection
            .prepare_cached(query)?
            .query_map(values, read)?
            .collect::<Result<_, _>>()?)
    }

    fn owner_row(connection: &Connection, owner: &Owner) -> Result<Option<(i64, i64)>> {
        let mut query =
            connection.prepare_cached("SELECT key, stamp FROM owners WHERE folder = ?1")?;
        Ok(query.query_row([owner.folder()], |row| Ok((row.get(0)?, row.get(1)?))).optional()?)
    }

    /// The keys of an owner's documents; `None` if it has never had any.
    pub fn range_of(&self, owner: &Owner) -> Result<Option<RangeInclusive<i64>>> {
        Ok(Self::owner_row(&self.connection, owner)?
            .map(|(key, _)| key << OWNER_SHIFT..=((key + 1) << OWNER_SHIFT) - 1))
    }

    /// An owner's turns and notes, newest first.
    pub fn newest(&self, owner: &Owner, count: u32) -> Result<Vec<Entry>> {
        let Some((key, _)) = Self::owner_row(&self.connection, owner)? else {
            return Ok(Vec::new());
        };
        self.rows("SELECT entry FROM documents WHERE key >> 44 = ?1 ORDER BY created DESC, key DESC LIMIT ?2", params![key, count], Entry::from_row)
    }

    /// Takes in what was added, edited or deleted by hand. When nothing was, this costs one `stat` a file.
    pub fn refresh(&mut self, owner: &Owner) -> Result<()> {
        let on_disk = files_of(self.memory, owner);
        let stamp = on_disk.iter().fold(0, |all, (_, stamp)| all ^ stamp);
        if Self::owner_row(&self.connection, owner)?.map_or(0, |(_, known)| known) == stamp {
            return Ok(());
        }
        let (first, last) = self.range_of(owner)?.unwrap_or(0..=0).into_inner();
        let known = self.rows(
            "SELECT path, stamp FROM documents WHERE key BETWEEN ?1 AND ?2",
            [first, last],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )?;
        let mut known: HashMap<String, i64> = known.into_iter().collect();
        let mut changed: Vec<String> = on_disk
            .into_iter()
            .filter(|(path, stamp)| known.remove(path) != Some(*stamp))
            .map(|(path, _)| path)
            .collect();
        changed.extend(known.into_keys());
        // By name is by time, which puts a conversation's turns in order.
        changed.sort_unstable();
        self.update(&changed)
    }

    /// Those on disk, and those that are only in the index any more.
    pub fn all_owners(&self) -> Result<BTreeSet<Owner>> {
        let indexed = self.rows("SELECT folder || '/' FROM owners", [], |row| {
            Ok(Owner::of_path(row.get_ref(0)?.as_str()?))
        })?;
        Ok(indexed.into_iter().chain(self.memory.owners()).collect())
    }

    pub fn refresh_all(&mut self) -> Result<()> {
        self.all_owners()?.iter().try_for_each(|owner| self.refresh(owner))
    }

    fn update(&mut self, paths: &[String]) -> Result<()> {
        let mut tokenizer = Tokenizer::new();
        for batch in paths.chunks(FILES_PER_TRANSACTION) {
            let transaction =
                self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            batch
                .iter()
                .try_for_each(|path| update_one(&transaction, self.memory, path, &mut tokenizer))?;
            transaction.commit()?;
        }
        for owner in paths
            .iter()
            .map(|path| Owner::of_path(path))
            .filter(|owner| *owner != Owner::Global)
            .collect::<BTreeSet<_>>()
        {
            let brief = |entry: Entry| serde_json::json!({"id": entry.id, "path": entry.path, "title": entry.title, "session": entry.session, "branch": entry.branch, "created": entry.created});
            let lines: String = self
                .newest(&owner, RECENT_KEPT)?
                .into_iter()
                .filter(Entry::is_turn)
                .map(|entry| format!("{}\n", brief(entry)))
                .collect();
            disk::write_disposable(&recent_file(self.memory, owner.name()), lines.as_bytes())?;
        }
        Ok(())
    }

    /// Merges FTS5's segments, which drops the terms of deleted documents from the file.
    pub fn compact(&self) -> Result<()> {
        Ok(self.connection.execute_batch("INSERT INTO terms (terms) VALUES ('optimize')")?)
    }
}
