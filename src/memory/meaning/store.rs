//! Where the vectors are kept. It is apart from the index, since they take far longer to make again.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};

use super::vector::Vector;
use crate::disk;
use crate::home::Home;
use crate::memory::Owner;

/// Every write is of one file's vectors, but an erasure rewrites the whole store.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
/// A search reads an owner's rows once through, so large pages save calls and a cache saves nothing.
const SETTINGS: &str = "
    PRAGMA page_size = 16384; PRAGMA cache_size = -256; PRAGMA synchronous = OFF;
    PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;";
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS files (
        owner TEXT NOT NULL,
        path TEXT UNIQUE NOT NULL,
        stamp INTEGER NOT NULL,
        hashes BLOB NOT NULL, -- Of each piece's redacted text.
        vectors BLOB NOT NULL -- Of each piece.
    );
    CREATE INDEX IF NOT EXISTS files_by_owner ON files (owner);
    CREATE TABLE IF NOT EXISTS caught_up (
        owner TEXT PRIMARY KEY,
        stamp INTEGER NOT NULL -- The owner's stamp in the index, when all its files had vectors.
    );";

/// A piece of a file, which is known by the hash of its text.
#[derive(Clone)]
pub struct Piece {
    pub hash: u64,
    pub vector: Vector,
}

pub struct Similar {
    /// Relative to the memory folder.
    pub path: String,
    /// That of the file's nearest piece.
    pub similarity: f32,
}

/// The store's file, which may not be there.
pub struct VectorFile(PathBuf);

impl VectorFile {
    pub fn of(home: &Home) -> Self {
        Self(home.derived("vectors.db"))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Opens it, and creates it if need be.
    pub(super) fn open(&self) -> Result<VectorStore> {
        if !self.0.exists() {
            // SQLite would make a file that other users can read.
            disk::open_private(&self.0, OpenOptions::new().write(true))?;
        }
        let mut connection = Connection::open(&self.0)?;
        disk::sqlite::limit_waits(&mut connection, &self.0, BUSY_TIMEOUT)?;
        connection.execute_batch(SETTINGS)?;
        connection.execute_batch(TABLES)?;
        Ok(VectorStore { connection })
    }

    /// The journal goes first, so that it is never replayed into a new store.
    pub fn remove(&self) -> Result<()> {
        for path in [&self.0.with_extension("db-journal"), &self.0] {
            if let Err(error) = fs::remove_file(path)
                && error.kind() != io::ErrorKind::NotFound
            {
                return Err(error).context("cannot remove the vectors");
            }
        }
        Ok(())
    }

    /// How many files have vectors. It reads the whole store, and fails if that is damaged.
    pub fn check(&self) -> Result<usize> {
        if self.0.exists() { self.open()?.check() } else { Ok(0) }
    }

    /// The files of `owners` that are at least so similar to `query`, the most similar first.
    pub fn similar_to(&self, query: &Vector, owners: &[Owner], least: f32) -> Result<Vec<Similar>> {
        let store = self.open()?;
        let mut statement =
            store.connection.prepare("SELECT path, vectors FROM files WHERE owner = ?1")?;
        let mut found = Vec::new();
        for owner in owners {
            let mut rows = statement.query([owner.folder()])?;
            while let Some(row) = rows.next()? {
                let (vectors, _incomplete) = row.get_ref(1)?.as_blob()?.as_chunks();
                let similarities = vectors.iter().map(|vector| query.similarity(vector));
                let similarity = similarities.fold(f32::MIN, f32::max);
                if similarity >= least {
                    found.push(Similar { path: row.get(0)?, similarity });
                }
            }
        }
        found.sort_by(|left, right| right.similarity.total_cmp(&left.similarity));
        Ok(found)
    }
}

pub struct VectorStore {
    connection: Connection,
}

impl VectorStore {
    pub fn check(&self) -> Result<usize> {
        let verdict: String =
            self.connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if verdict != "ok" {
            let code = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT);
            return Err(rusqlite::Error::SqliteFailure(code, None).into());
        }
        let count: u32 =
            self.connection.query_row("SELECT count(*) FROM files", [], |row| row.get(0))?;
        Ok(count as usize)
    }

    /// For each owner, its stamp in the index when it was last caught up with.
    pub fn caught_up(&self) -> Result<BTreeMap<Owner, i64>> {
        let mut statement = self.connection.prepare("SELECT owner, stamp FROM caught_up")?;
        let stamps = statement.query_map([], |row| Ok((read_owner(row)?, row.get(1)?)))?;
        Ok(stamps.collect::<Result<_, _>>()?)
    }

    pub fn set_caught_up(&self, owner: &Owner, stamp: i64) -> Result<()> {
        let statement = "INSERT OR REPLACE INTO caught_up VALUES (?1, ?2)";
        self.connection.execute(statement, params![owner.folder(), stamp])?;
        Ok(())
    }

    /// Those that have vectors.
    pub fn owners(&self) -> Result<Vec<Owner>> {
        let mut statement = self.connection.prepare("SELECT DISTINCT owner FROM files")?;
        Ok(statement.query_map([], read_owner)?.collect::<Result<_, _>>()?)
    }

    /// The stamp that each of an owner's files had when its vectors were made.
    pub fn stamps_by_path(&self, owner: &Owner) -> Result<HashMap<String, i64>> {
        let mut statement =
            self.connection.prepare("SELECT path, stamp FROM files WHERE owner = ?1")?;
        let stamps = statement.query_map([owner.folder()], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(stamps.collect::<Result<_, _>>()?)
    }

    pub fn pieces_of(&self, path: &str) -> Result<Vec<Piece>> {
        let mut statement =
            self.connection.prepare_cached("SELECT hashes, vectors FROM files WHERE path = ?1")?;
        Ok(statement.query_row([path], read_pieces).optional()?.unwrap_or_default())
    }

    /// `is_current` is asked while nobody else can write, so that what has just been erased is not put back.
    pub fn save_if(
        &mut self,
        path: &str,
        stamp: i64,
        pieces: &[Piece],
        is_current: impl FnOnce() -> bool,
    ) -> Result<()> {
        let hashes: Vec<u8> = pieces.iter().flat_map(|piece| piece.hash.to_le_bytes()).collect();
        let vectors: Vec<u8> = pieces.iter().flat_map(|piece| piece.vector.0).collect();
        let transaction =
            self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if is_current() {
            transaction.execute(
                "INSERT INTO files VALUES (?1, ?2, ?3, ?4, ?5)
                 ON CONFLICT DO UPDATE SET stamp = ?3, hashes = ?4, vectors = ?5",
                params![Owner::of_path(path).folder(), path, stamp, hashes, vectors],
            )?;
        }
        Ok(transaction.commit()?)
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        self.connection.execute("DELETE FROM files WHERE path = ?1", [path])?;
        Ok(())
    }

    /// Runs `work` while nobody else can write, and then leaves no trace of what it has deleted.
    pub fn erase_with(&self, work: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        self.connection.execute_batch("BEGIN IMMEDIATE")?;
        work(self)?;
        // A row that was once moved between pages may have left a copy in the unused part of one.
        Ok(self.connection.execute_batch("DELETE FROM caught_up; COMMIT; VACUUM")?)
    }
}

fn read_owner(row: &Row) -> rusqlite::Result<Owner> {
    Ok(Owner::of_path(&format!("{}/", row.get_ref(0)?.as_str()?)))
}

fn read_pieces(row: &Row) -> rusqlite::Result<Vec<Piece>> {
    let (hashes, _incomplete) = row.get_ref(0)?.as_blob()?.as_chunks();
    let (vectors, _incomplete) = row.get_ref(1)?.as_blob()?.as_chunks();
    let mut pieces = Vec::new();
    for (hash, vector) in hashes.iter().zip(vectors) {
        pieces.push(Piece { hash: u64::from_le_bytes(*hash), vector: Vector(*vector) });
    }
    Ok(pieces)
}
