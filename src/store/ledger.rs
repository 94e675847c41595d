//! The ledger of recorded turns, and the cursors that say where recording goes on.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use super::database::Store;
use super::jobs::JobChange;

pub struct LedgerEntry {
    /// `None` once the turn is forgotten.
    pub path: Option<String>,
    /// How many of the turn's events its file has; 0 until that is written.
    pub extent: u32,
}

/// Where recording goes on in one transcript.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    /// Where the latest turn that was seen opens.
    pub offset: u64,
    /// The transcript's anchor at `offset`, which shows whether it has been rewritten.
    pub anchor: Option<u64>,
    /// What the turn at `offset` continues.
    pub continues: Option<String>,
    /// The transcript's size and identity, if every turn in that much of it was dealt with.
    pub finished: Option<(u64, u64)>,
    /// The project. It is kept because a worktree may be gone when its last turn is recorded.
    pub agent: Option<String>,
    /// A `<private>` passage is open at `offset`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_private: bool,
}

/// The file that a turn is to have.
pub struct Reservation<'a> {
    pub turn: &'a str,
    pub path: &'a str,
}

/// What one pass over a transcript changes. It is committed whole or not at all.
#[derive(Default)]
pub struct LedgerUpdate {
    pub written: Vec<WrittenTurn>,
    pub jobs: Vec<JobChange>,
    pub cursor: Option<MovedCursor>,
}

pub struct WrittenTurn {
    pub id: String,
    pub extent: u32,
}

pub struct MovedCursor {
    pub transcript: String,
    pub cursor: Cursor,
}

impl Store {
    pub fn ledger_entry(&self, turn: &str) -> Result<Option<LedgerEntry>> {
        self.row("SELECT path, extent FROM turns WHERE id = ?1", [turn], |row| {
            Ok(LedgerEntry { path: row.get(0)?, extent: row.get(1)? })
        })
    }

    /// Fixes each turn's path before its file is written, so that a second try writes the same file.
    pub fn reserve_paths(&self, reservations: &[Reservation]) -> Result<()> {
        self.with_connection(|connection| insert_reservations(connection, reservations))
    }

    pub fn update_ledger(&self, update: &LedgerUpdate, now: Timestamp) -> Result<()> {
        self.with_connection(|connection| commit_update(connection, update, now))
    }

    /// A cursor that does not parse counts as none.
    pub fn cursor(&self, transcript: &str) -> Result<Option<Cursor>> {
        let query = "SELECT cursor FROM cursors WHERE transcript = ?1";
        let json: Option<String> = self.value(query, [transcript])?;
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }

    /// The turn stays in the ledger, so that it is never recorded again.
    pub fn forget_turn(&self, id: &str) -> Result<()> {
        self.execute("REPLACE INTO turns VALUES (?1, NULL, 0)", [id])?;
        self.drop_job(id, None)
    }

    pub fn move_turn(&self, old_path: &str, new_path: &str) -> Result<()> {
        self.execute("UPDATE turns SET path = ?2 WHERE path = ?1", [old_path, new_path])
    }
}

fn insert_reservations(
    connection: &mut Connection,
    reservations: &[Reservation],
) -> rusqlite::Result<()> {
    let transaction = connection.transaction()?;
    for reservation in reservations {
        let statement = "INSERT OR IGNORE INTO turns VALUES (?1, ?2, 0)";
        transaction.prepare_cached(statement)?.execute([reservation.turn, reservation.path])?;
    }
    transaction.commit()
}

fn commit_update(
    connection: &mut Connection,
    update: &LedgerUpdate,
    now: Timestamp,
) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for turn in &update.written {
        let statement = "UPDATE turns SET extent = ?2 WHERE id = ?1";
        transaction.prepare_cached(statement)?.execute(params![turn.id, turn.extent])?;
    }
    for change in &update.jobs {
        change.apply(&transaction, now)?;
    }
    if let Some(moved) = &update.cursor {
        let json = serde_json::to_string(&moved.cursor)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        transaction.execute("REPLACE INTO cursors VALUES (?1, ?2)", [&moved.transcript, &json])?;
    }
    transaction.commit()
}
