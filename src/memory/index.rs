//! The search index. It is derived from the files, follows what is done to them by hand, and can be deleted.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, OpenOptions};
use std::ops::RangeInclusive;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use super::document::Document;
use super::record::{PLAIN_RECORD, STANDARD_HEADINGS};
use super::terms::{self, Tokenizer};
use super::{Memory, Owner, notes};
use crate::transcript::Stat;
use crate::{clock, files, redact, text};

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

/// What the index knows of a turn or a note.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub id: String,
    /// `turn` or `note`.
    pub kind: String,
    pub path: PathBuf,
    pub agent: Option<String>,
    pub title: String,
    pub topics: Vec<String>,
    pub provider: Option<String>,
    pub session: Option<String>,
    pub branch: Option<String>,
    pub created: Timestamp,
    pub files: Vec<String>,
    /// `plain` or `model`.
    pub summary: Option<String>,
    /// What its summary names and the turn did not.
    pub unverified: Vec<String>,
}

impl Entry {
    pub fn is_turn(&self) -> bool {
        self.kind == "turn"
    }

    pub fn relative_path(&self) -> &str {
        self.path.to_str().unwrap_or_default()
    }

    pub(super) fn from_row(row: &Row) -> rusqlite::Result<Self> {
        serde_json::from_str(row.get_ref("entry")?.as_str()?).map_err(|error| {
            rusqlite::Error::FromSqlConversionFailure(0, rusqlite::types::Type::Text, error.into())
        })
    }

    /// Whatever broken frontmatter lacks is taken from the file's place, name and time.
    fn describe(path: &str, document: &Document, modified: Timestamp) -> Self {
        let (owner, stem) =
            (Owner::of_path(path), path.rsplit('/').next().unwrap_or(path).trim_end_matches(".md"));
        let is_turn = !path.starts_with(&format!("{}/", owner.notes_folder()));
        let mut named = stem.split('-');
        let time = named.next().and_then(|time| time.parse().ok());
        let id = named
            .next()
            .filter(|_| time.is_some())
            .or(document.get("id"))
            .map_or_else(|| text::hash(path, 16), str::to_owned);
        let heading = document.body.lines().find_map(|line| line.strip_prefix("# "));
        let field =
            |key| document.get(key).filter(|_| is_turn).map(|value| text::one_line(value, 200));
        Self {
            id: if is_turn { id } else { format!("{}/{stem}", owner.name()) },
            kind: if is_turn { "turn" } else { "note" }.into(),
            path: path.into(),
            agent: (owner != Owner::Global).then(|| owner.name().to_owned()),
            title: text::one_line(
                if is_turn { document.get("title").or(heading).unwrap_or(stem) } else { stem },
                200,
            ),
            topics: document.list("topics").to_vec(),
            provider: field("provider"),
            session: field("session"),
            branch: field("branch"),
            created: document
                .get("created")
                .and_then(|time| time.parse().ok())
                .or(time)
                .unwrap_or(clock::whole_seconds(modified)),
            files: document.list("files").to_vec(),
            summary: field("summary"),
            unverified: document.list("unverified").to_vec(),
        }
    }
}

/// What is searched, and shown in snippets: a file's text without what every file has.
pub fn searchable(body: &str) -> impl Iterator<Item = &str> {
    body.lines().filter(|line| {
        *line != PLAIN_RECORD
            && !line.strip_prefix("## ").is_some_and(|heading| STANDARD_HEADINGS.contains(&heading))
    })
}

pub struct Index<'a> {
    pub(super) connection: Connection,
    pub(super) memory: &'a Memory,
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
    files::open_private(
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

fn stamp_of(path: &str, metadata: &fs::Metadata) -> i64 {
    let parts = [
        text::quick_hash(path).cast_signed(),
        metadata.size().cast_signed(),
        metadata.ctime(),
        metadata.ctime_nsec(),
        metadata.mtime(),
    ];
    text::quick_hash(parts.map(i64::to_le_bytes).as_flattened()).cast_signed()
}

/// Every markdown file of an owner, with a stamp that changes when the file does.
pub fn files_of(memory: &Memory, owner: &Owner) -> Vec<(String, i64)> {
    let (mut listed, mut folders) = (Vec::new(), vec![(owner.folder(), 0)]);
    while let Some((folder, depth)) = folders.pop() {
        for entry in files::entries(&memory.path(&folder)) {
            let Some(name) =
                entry.file_name().into_string().ok().filter(|name| !name.starts_with('.'))
            else {
                continue;
            };
            let is_folder = entry
                .file_type()
                .is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()));
            if is_folder && depth < 3 && *owner != Owner::Global {
                folders.push(([&folder, "/", &name].concat(), depth + 1));
            } else if name.ends_with(".md") {
                listed.push(([&folder, "/", &name].concat(), entry));
            }
        }
    }
    let stamp = |(path, entry): &(String, fs::DirEntry)| {
        let own = entry.metadata().ok()?;
        let metadata = if own.is_symlink() { entry.path().metadata().ok()? } else { own };
        metadata.is_file().then(|| stamp_of(path, &metadata))
    };
    let stamps = files::map_in_parallel(&listed, stamp);
    listed.into_iter().zip(stamps).filter_map(|((path, _), stamp)| Some((path, stamp?))).collect()
}

impl<'a> Index<'a> {
    fn open(memory: &'a Memory) -> Result<Self> {
        let path = file_of(memory);
        if !path.exists() {
            files::open_private(&path, OpenOptions::new().write(true))?;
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

    pub(super) fn rows<T>(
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
    pub(super) fn range_of(&self, owner: &Owner) -> Result<Option<RangeInclusive<i64>>> {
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
            files::write_disposable(&recent_file(self.memory, owner.name()), lines.as_bytes())?;
        }
        Ok(())
    }

    /// Merges FTS5's segments, which drops the terms of deleted documents from the file.
    pub fn compact(&self) -> Result<()> {
        Ok(self.connection.execute_batch("INSERT INTO terms (terms) VALUES ('optimize')")?)
    }
}

/// Makes the index say of one path what the disk does.
fn update_one(
    connection: &Connection,
    memory: &Memory,
    path: &str,
    tokenizer: &mut Tokenizer,
) -> Result<()> {
    let run = |statement: &str, values: &[&dyn rusqlite::ToSql]| {
        connection.prepare_cached(statement)?.execute(values)
    };
    let number = |query: &str, values: &[&dyn rusqlite::ToSql]| {
        connection
            .prepare_cached(query)?
            .query_row(values, |row| row.get::<_, Option<i64>>(0))
            .optional()
            .map(Option::flatten)
    };
    let owner = Owner::of_path(path);
    run("INSERT OR IGNORE INTO owners (folder, stamp) VALUES (?1, 0)", params![owner.folder()])?;
    let (owner_key, mut owner_stamp) = Index::owner_row(connection, &owner)?.unwrap_or_default();
    let mut find =
        connection.prepare_cached("SELECT key, stamp, length FROM documents WHERE path = ?1")?;
    let old: Option<(i64, i64, i64)> =
        find.query_row([path], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?))).optional()?;
    let file = memory
        .path(path)
        .metadata()
        .ok()
        .map(|metadata| (stamp_of(path, &metadata), Stat::of_file(&metadata).modified));
    if old.map(|(_, stamp, _)| stamp) == file.map(|(stamp, _)| stamp) {
        return Ok(());
    }
    if let Some((key, stamp, length)) = old {
        for table in ["documents", "term_lists", "terms"] {
            run(&format!("DELETE FROM {table} WHERE rowid = ?1"), params![key])?;
        }
        run(
            "UPDATE conversations SET turns = turns - 1, length = length - ?2 WHERE key = ?1",
            params![key >> POSITION_BITS, length],
        )?;
        owner_stamp ^= stamp;
    }
    if let Some((stamp, modified)) = file {
        // One that cannot be read is still listed, by its name.
        let content = memory.text(path).unwrap_or_default();
        let content = redact::redact(&content);
        let mut document = Document::parse(&content);
        let entry = Entry::describe(path, &document, modified);
        if !entry.is_turn() {
            document.body = notes::text_of(&content);
        }
        let name = format!("{}/{}", owner.folder(), entry.session.as_deref().unwrap_or(path));
        let conversation =
            match number("SELECT key FROM conversations WHERE name = ?1", params![name])? {
                Some(known) => known,
                None => next_key(&number, "conversations", owner_key, OWNER_SHIFT - POSITION_BITS)?,
            };
        let key = match old.filter(|(key, ..)| key >> POSITION_BITS == conversation) {
            Some((key, ..)) => key,
            None => next_key(&number, "documents", conversation, POSITION_BITS)?,
        };
        let (words, codes, heading_length) = terms_of(&entry, &document.body, tokenizer);
        let length = codes.len() as i64 / 4;
        run(
            "INSERT INTO conversations VALUES (?1, ?2, 1, ?3) ON CONFLICT DO UPDATE SET turns = turns + 1, length = length + ?3",
            params![conversation, name, length],
        )?;
        run(
            "INSERT INTO documents VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            params![
                key,
                path,
                stamp,
                entry.id,
                entry.created.as_second(),
                length,
                serde_json::to_string(&entry)?
            ],
        )?;
        run("INSERT INTO term_lists VALUES (?1, ?2, ?3)", params![key, heading_length, codes])?;
        run("INSERT INTO terms (rowid, text) VALUES (?1, ?2)", params![key, words])?;
        owner_stamp ^= stamp;
    }
    run("UPDATE owners SET stamp = ?2 WHERE key = ?1", params![owner_key, owner_stamp])?;
    Ok(())
}

type NumberQuery<'a> = dyn Fn(&str, &[&dyn rusqlite::ToSql]) -> rusqlite::Result<Option<i64>> + 'a;

/// The first free key of `table` that has `parent` in its high bits.
fn next_key(number: &NumberQuery, table: &str, parent: i64, bits: u32) -> Result<i64> {
    let highest = number(
        &format!("SELECT max(key) FROM {table} WHERE key >= ?1 AND key < ?2"),
        params![parent << bits, (parent + 1) << bits],
    )?;
    Ok(highest.map_or(parent << bits, |highest| highest + 1))
}

/// The terms as FTS5 takes them; as codes, in order; and how many of the first are the title's and the topics'.
fn terms_of(entry: &Entry, body: &str, tokenizer: &mut Tokenizer) -> (String, Vec<u8>, i64) {
    let (mut words, mut codes) = (String::new(), Vec::new());
    let mut add = |text: &str| {
        tokenizer.each_term(text, |term| {
            words.extend([term, " "]);
            codes.extend(terms::code_of(term).to_le_bytes());
        });
        codes.len() as i64 / 4
    };
    // A plain record's title only repeats the start of its text.
    let is_plain = entry.summary.as_deref() == Some("plain")
        && body
            .contains(entry.title.trim_end_matches('…').split(' ').next_back().unwrap_or_default());
    let heading_length = add(&if is_plain {
        String::new()
    } else {
        format!("{} {}", entry.title, entry.topics.join(" "))
    });
    let title_line = format!("# {}", entry.title);
    for line in searchable(body)
        .filter(|line| *line != title_line)
        .chain(entry.files.iter().map(String::as_str))
    {
        add(line);
    }
    (words, codes, heading_length)
}
