//! The ledger of recorded turns, and the cursors that say where recording goes on.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use super::database::Store;
use super::jobs::JobChange;

/// The fact whose key is a turn, and whose value is the JSON of [`RecordedAliases`].
const ALIASES_TOPIC: &str = "aliases";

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
    pub aliases: Option<RecordedAliases>,
}

/// What tells a recorded turn from another run that is written at the same place.
#[derive(Serialize, Deserialize)]
pub struct RecordedAliases {
    pub first: String,
    pub last: String,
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
        let statement = "INSERT OR IGNORE INTO turns VALUES (?1, ?2, 0)";
        self.with_connection(|connection| insert_paths(connection, statement, reservations))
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

    pub fn is_forgotten(&self, turn: &str) -> Result<bool> {
        self.has_row("SELECT 1 FROM turns WHERE id = ?1 AND path IS NULL", [turn])
    }

    pub fn forgotten_turns(&self) -> Result<Vec<String>> {
        self.rows("SELECT id FROM turns WHERE path IS NULL", [], |row| row.get(0))
    }

    pub fn has_ledger(&self) -> Result<bool> {
        self.has_row("SELECT 1 FROM turns", [])
    }

    /// Notes where these turns' files are. A turn that was not in the ledger gets an extent of 0.
    pub fn adopt_files(&self, files: &[Reservation]) -> Result<()> {
        let statement = "INSERT INTO turns VALUES (?1, ?2, 0)
            ON CONFLICT DO UPDATE SET path = ?2 WHERE path != ?2";
        self.with_connection(|connection| insert_paths(connection, statement, files))
    }

    /// `None` for a turn that has no aliases, or that release 0.1 recorded.
    pub fn recorded_aliases(&self, turn: &str) -> Result<Option<RecordedAliases>> {
        let json = self.read_fact(ALIASES_TOPIC, turn)?;
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }

    /// The turn stays in the ledger, so that it is never recorded again.
    pub fn forget_turn(&self, id: &str) -> Result<()> {
        self.execute("REPLACE INTO turns VALUES (?1, NULL, 0)", [id])?;
        self.drop_job(id, None)
    }

    /// Both folders are relative to the memory folder.
    pub fn move_turns(&self, old_folder: &str, new_folder: &str) -> Result<()> {
        self.execute(
            "UPDATE turns SET path = ?2 || substr(path, length(?1) + 1)
             WHERE substr(path, 1, length(?1) + 1) = ?1 || '/'",
            [old_folder, new_folder],
        )
    }

    pub fn move_turn(&self, old_path: &str, new_path: &str) -> Result<()> {
        self.execute("UPDATE turns SET path = ?2 WHERE path = ?1", [old_path, new_path])
    }
}

fn insert_paths(
    connection: &mut Connection,
    statement: &str,
    reservations: &[Reservation],
) -> rusqlite::Result<()> {
    let transaction = connection.transaction()?;
    for reservation in reservations {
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
        if let Some(aliases) = &turn.aliases {
            let values = [ALIASES_TOPIC, &turn.id, &json_of(aliases)?];
            transaction
                .prepare_cached("REPLACE INTO facts VALUES (?1, ?2, ?3)")?
                .execute(values)?;
        }
    }
    for change in &update.jobs {
        change.apply(&transaction, now)?;
    }
    if let Some(moved) = &update.cursor {
        let json = json_of(&moved.cursor)?;
        transaction.execute("REPLACE INTO cursors VALUES (?1, ?2)", [&moved.transcript, &json])?;
    }
    transaction.commit()
}

fn json_of(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}
