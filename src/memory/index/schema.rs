//! The index's tables, and the rows that both reading and writing need.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::OpenOptions;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use rusqlite::config::DbConfig;
use rusqlite::types::Type;
use rusqlite::{Connection, Row, TransactionBehavior, params};
use serde::de::DeserializeOwned;

use super::keys::{OWNER_SHIFT, OwnerKey};
use super::terms::BEGINNING_LETTERS;
use super::{sql, vocabulary};
use crate::disk;
use crate::memory::Owner;
use crate::protocol::memory::MemoryEntry;

/// Raise it when the tables, the terms, `MemoryEntry` or what is derived from a turn change. Each version has its own files.
pub const VERSION: u32 = 2;
/// Another process may be indexing a whole project.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// They hold nothing of a note or a rewound turn, but for the files that such a turn changed.
const KNOWLEDGE_TABLES: &str = "
    CREATE TABLE gists (
        key INTEGER PRIMARY KEY,
        created INTEGER NOT NULL, -- In milliseconds, as below.
        branch TEXT,
        is_trivial INTEGER NOT NULL,
        gist TEXT NOT NULL -- A Gist, as JSON.
    );
    CREATE INDEX gists_in_brief ON gists (key, created, branch, is_trivial);
    CREATE TABLE facts (
        key INTEGER PRIMARY KEY,
        facts TEXT NOT NULL -- TurnFacts, as JSON.
    );
    CREATE TABLE reversals (key INTEGER NOT NULL, handle TEXT NOT NULL, PRIMARY KEY (key, handle)) WITHOUT ROWID;
    CREATE INDEX reversals_by_handle ON reversals (handle);
    CREATE TABLE changes (
        key INTEGER NOT NULL,
        owner INTEGER NOT NULL,
        file TEXT NOT NULL,
        created INTEGER NOT NULL,
        is_certain INTEGER NOT NULL, -- Version 0.1 did not tell changing a file from reading it.
        PRIMARY KEY (key, file)
    ) WITHOUT ROWID;
    CREATE INDEX changes_by_file ON changes (owner, file, created);";

fn tables() -> String {
    let vocabulary_tables = vocabulary::TABLES;
    format!(
        "CREATE TABLE owners (
            key INTEGER PRIMARY KEY,
            folder TEXT UNIQUE NOT NULL,
            stamp INTEGER NOT NULL, -- The stamps of all its documents, combined by XOR.
            listed_with INTEGER -- The hash of the user's patterns when all its files were last taken in.
        );
        CREATE TABLE conversations (
            key INTEGER PRIMARY KEY,
            name TEXT UNIQUE NOT NULL,
            turns INTEGER NOT NULL,
            length INTEGER NOT NULL -- In terms, as every length here is.
        );
        CREATE TABLE documents (
            key INTEGER PRIMARY KEY,
            path TEXT UNIQUE NOT NULL,
            stamp INTEGER NOT NULL,
            id TEXT NOT NULL,
            created INTEGER NOT NULL,
            length INTEGER NOT NULL,
            entry TEXT NOT NULL -- A MemoryEntry, as JSON.
        );
        CREATE INDEX documents_by_id ON documents (id);
        CREATE INDEX documents_by_time ON documents (key >> {OWNER_SHIFT}, created);
        CREATE TABLE term_lists (
            key INTEGER PRIMARY KEY,
            heading_length INTEGER NOT NULL,
            codes BLOB NOT NULL
        );
        {KNOWLEDGE_TABLES}
        {vocabulary_tables}
        CREATE VIRTUAL TABLE terms USING fts5(
            text, content = '', contentless_delete = 1, detail = none, tokenize = ascii,
            prefix = {BEGINNING_LETTERS}
        );
        PRAGMA user_version = {VERSION};"
    )
}

/// Opens the database, and creates it if need be.
pub fn connect(path: &Path) -> Result<Connection> {
    if !path.exists() {
        // SQLite would make a file that other users can read.
        disk::open_private(path, OpenOptions::new().write(true))?;
    }
    let mut connection = Connection::open(path)?;
    disk::sqlite::limit_waits(&mut connection, path, BUSY_TIMEOUT)?;
    // Otherwise SQLite compiles a statement again for each value that is bound to it.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")?;
    if !has_tables(&connection)? {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have made them while this one waited to write.
        if !has_tables(&transaction)? {
            transaction.execute_batch(&tables())?;
        }
        transaction.commit()?;
    }
    Ok(connection)
}

pub fn connect_in_memory() -> Result<Connection> {
    let connection = Connection::open_in_memory()?;
    connection.execute_batch(&tables())?;
    Ok(connection)
}

fn has_tables(connection: &Connection) -> Result<bool> {
    let version: i64 = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    Ok(version == i64::from(VERSION))
}

#[derive(Clone, Copy)]
pub struct OwnerRow {
    pub key: OwnerKey,
    pub stamp: i64,
    /// `None` until all of its files have been taken in, and then the hash of the user's patterns.
    pub listed_with: Option<i64>,
}

/// `None` if none of the owner's files has ever been indexed.
pub fn find_owner(connection: &Connection, owner: &Owner) -> Result<Option<OwnerRow>> {
    let query = "SELECT key, stamp, listed_with FROM owners WHERE folder = ?1";
    sql::first_row(connection, query, [owner.folder()], |row| {
        Ok(OwnerRow { key: row.get(0)?, stamp: row.get(1)?, listed_with: row.get(2)? })
    })
}

pub fn indexed_owners(connection: &Connection) -> Result<BTreeSet<Owner>> {
    Ok(owner_stamps(connection)?.into_keys().collect())
}

pub fn owner_stamps(connection: &Connection) -> Result<BTreeMap<Owner, i64>> {
    let stamps = sql::rows(connection, "SELECT folder || '/', stamp FROM owners", [], |row| {
        Ok((Owner::of_path(row.get_ref(0)?.as_str()?), row.get(1)?))
    })?;
    Ok(stamps.into_iter().collect())
}

/// At most `limit` of an owner's turns and notes, newest first.
pub fn newest_entries(
    connection: &Connection,
    owner: &Owner,
    limit: u32,
) -> Result<Vec<MemoryEntry>> {
    let Some(owner_row) = find_owner(connection, owner)? else {
        return Ok(Vec::new());
    };
    let query = format!(
        "SELECT entry FROM documents WHERE key >> {OWNER_SHIFT} = ?1
         ORDER BY created DESC, key DESC LIMIT ?2"
    );
    sql::rows(connection, &query, params![owner_row.key, limit], read_entry)
}

pub fn read_entry(row: &Row) -> rusqlite::Result<MemoryEntry> {
    read_json(row, "entry")
}

/// Bad JSON is reported as SQLite's error, so that it counts as damage.
pub fn read_json<T: DeserializeOwned>(row: &Row, column: &str) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into()))
}

/// The name of a row of `conversations`.
pub fn conversation_name(owner: &Owner, session: &str) -> String {
    format!("{}/{session}", owner.folder())
}
