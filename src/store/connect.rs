//! Connects to `state.db`, and brings its tables up to date.

use std::fs::OpenOptions;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::Migrations;
use rustix::fs::Access;

use crate::disk;

/// A released migration is never edited: a change is a new file at the end.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];
/// How long a statement waits for another that is writing.
pub const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// Deleted text is zeroed. Each connection's cache is held to 64 KiB, and the write-ahead log to 4 MiB.
const PRAGMAS: &str = "
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
    PRAGMA cache_size = -64;
    PRAGMA journal_size_limit = 4194304";

/// Creates and migrates the database if need be.
pub fn for_writing(path: &Path) -> Result<Connection> {
    // Closing any descriptor of a database drops this process's locks on it, so only a new file is touched.
    if !path.exists() {
        disk::open_private(path, OpenOptions::new().write(true))?;
    }
    let mut connection = Connection::open(path)?;
    disk::sqlite::limit_waits(&mut connection, path, LONGEST_WAIT)?;
    let mode: String = connection.query_row("PRAGMA journal_mode", [], |row| row.get(0))?;
    if mode != "wal" {
        // Changing the mode does not wait for other processes.
        let _lock = disk::lock_folder(disk::folder_of(path))?;
        connection.pragma_update(None, "journal_mode", "wal")?;
    }
    connection.execute_batch(PRAGMAS)?;
    if applied_migrations(&connection)? < MIGRATIONS.len() {
        let _lock = disk::lock_folder(disk::folder_of(path))?;
        Migrations::new(MIGRATIONS.iter().map(|sql| rusqlite_migration::M::up(sql)).collect())
            .to_latest(&mut connection)?;
    }
    Ok(connection)
}

/// SQLite has to write both the database and files beside it.
pub fn is_writable(path: &Path) -> bool {
    let may_write = |path: &Path| rustix::fs::access(path, Access::WRITE_OK).is_ok();
    may_write(path) && may_write(disk::folder_of(path))
}

/// For a database that is not writable. It is read as it is, without migrating it.
pub fn for_reading_only(path: &Path) -> Result<Connection> {
    // SQLite would make a log even to read. Where there is none, nobody is writing, and the file is whole.
    let has_log = disk::behind_links(path).with_extension("db-wal").exists();
    let options = if has_log { "mode=ro" } else { "immutable=1" };
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let mut connection = Connection::open_with_flags(uri_of(path, options), flags)?;
    disk::sqlite::limit_waits(&mut connection, path, LONGEST_WAIT)?;
    if applied_migrations(&connection)? == 0 { in_memory() } else { Ok(connection) }
}

/// Every byte is escaped, so that none in a folder's name can be taken for part of the URI.
fn uri_of(path: &Path, options: &str) -> String {
    let bytes = path.as_os_str().as_encoded_bytes();
    let escaped: Vec<String> = bytes.iter().map(|byte| format!("%{byte:02X}")).collect();
    format!("file:{}?{options}", escaped.concat())
}

pub fn in_memory() -> Result<Connection> {
    let connection = Connection::open_in_memory()?;
    for migration in MIGRATIONS {
        connection.execute_batch(migration)?;
    }
    Ok(connection)
}

fn applied_migrations(connection: &Connection) -> Result<usize> {
    let version: u32 = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    let applied = version as usize;
    ensure!(applied <= MIGRATIONS.len(), "a newer panewise wrote it; upgrade this one");
    Ok(applied)
}
