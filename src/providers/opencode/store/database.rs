//! The queries. Version 2 has tables of its own, and leaves those of version 1 as they were.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};

use crate::providers::sessions::StoredSession;
use crate::transcript::{Location, Stat, Unreadable, database};

#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    One,
    Two,
}

impl Version {
    fn session_table(self) -> &'static str {
        match self {
            Self::One => "session",
            Self::Two => "session_v2",
        }
    }

    fn messages_query(self) -> &'static str {
        match self {
            Self::One => {
                "SELECT id, time_created, time_updated FROM message WHERE session_id = ?1
                 ORDER BY time_created, id"
            }
            Self::Two => {
                "SELECT id, time_created, time_updated FROM session_message WHERE session_id = ?1
                 ORDER BY seq"
            }
        }
    }

    fn message_query(self) -> &'static str {
        match self {
            Self::One => "SELECT '', data FROM message WHERE id = ?1",
            Self::Two => "SELECT type, data FROM session_message WHERE id = ?1",
        }
    }
}

pub struct SessionRow {
    pub version: Version,
    pub folder: String,
    pub title: Option<String>,
    /// These two are JSON.
    pub revert: Option<String>,
    pub permission: Option<String>,
    pub created_at: i64,
    pub updated_at: i64,
}

pub struct MessageKey {
    pub id: String,
    pub created_at: i64,
    pub updated_at: i64,
}

pub struct MessageRow {
    /// In version 1 it is empty, and `data` has a role.
    pub kind: String,
    pub data: String,
    /// In version 2 there are none, and `data` has the content.
    pub parts: Vec<String>,
}

/// One snapshot.
pub struct Database {
    connection: Connection,
    /// Those whose tables it has, the newer first.
    versions: Vec<Version>,
}

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = database::open_read_only(path)?;
        let tables: Vec<String> = connection
            .prepare("SELECT name FROM sqlite_master WHERE type = 'table'")?
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        let mut versions = vec![Version::Two, Version::One];
        versions.retain(|version| tables.iter().any(|table| table == version.session_table()));
        let is_later = |table: &String| {
            table.strip_prefix("session_v").is_some_and(|number| number.parse().unwrap_or(0) > 2)
        };
        // A database that has only just been made has no table yet, or only that of its migrations.
        if tables.iter().any(is_later) || (versions.is_empty() && tables.len() > 1) {
            bail!(newer());
        }
        Ok(Self { connection, versions })
    }

    /// Subagents' sessions are left out. `path` is the database's.
    pub fn list(
        &self,
        path: &Path,
        since: Timestamp,
        running: &HashSet<String>,
    ) -> Result<Vec<StoredSession>> {
        let mut sessions = Vec::new();
        for (position, version) in self.versions.iter().enumerate() {
            let mut query = format!(
                "SELECT id, time_updated FROM {} WHERE parent_id IS NULL
                 AND (time_updated >= ?1 OR id IN (SELECT value FROM json_each(?2)))",
                version.session_table()
            );
            if position > 0 {
                query.push_str(" AND id NOT IN (SELECT id FROM session_v2)");
            }
            self.connection.prepare(version.messages_query()).context(newer())?;
            let mut statement = self.connection.prepare(&query).context(newer())?;
            let stored = |row: &Row| {
                let id: String = row.get(0)?;
                let modified = Timestamp::from_millisecond(row.get(1)?).unwrap_or_default();
                let location = Location::Database { path: path.into(), conversation: id.clone() };
                Ok(StoredSession { id, location, stat: Stat { modified, ..Stat::default() } })
            };
            let wanted = params![since.as_millisecond(), serde_json::to_string(running)?];
            for session in statement.query_map(wanted, stored)? {
                sessions.push(session?);
            }
        }
        Ok(sessions)
    }

    pub fn session(&self, id: &str) -> Result<Option<SessionRow>> {
        for &version in &self.versions {
            let query = format!("SELECT * FROM {} WHERE id = ?1", version.session_table());
            let read = |row: &Row| {
                // Older versions lack some columns.
                let optional = |column: &str| row.get(column).unwrap_or_default();
                Ok(SessionRow {
                    version,
                    folder: row.get("directory")?,
                    title: optional("title"),
                    revert: optional("revert"),
                    permission: optional("permission"),
                    created_at: row.get("time_created")?,
                    updated_at: row.get("time_updated")?,
                })
            };
            if let Some(row) = self.connection.query_row(&query, [id], read).optional()? {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    /// Oldest first.
    pub fn messages(&self, version: Version, session: &str) -> Result<Vec<MessageKey>> {
        let mut statement = self.connection.prepare(version.messages_query()).context(newer())?;
        let key = |row: &Row| {
            Ok(MessageKey { id: row.get(0)?, created_at: row.get(1)?, updated_at: row.get(2)? })
        };
        Ok(statement.query_map([session], key)?.collect::<Result<_, _>>()?)
    }

    pub fn message(&self, version: Version, id: &str) -> Result<MessageRow> {
        let read =
            |row: &Row| Ok(MessageRow { kind: row.get(0)?, data: row.get(1)?, parts: Vec::new() });
        let mut message =
            self.connection.prepare_cached(version.message_query())?.query_row([id], read)?;
        if version == Version::One {
            let query = "SELECT data FROM part WHERE message_id = ?1 ORDER BY id";
            let mut statement = self.connection.prepare_cached(query)?;
            message.parts =
                statement.query_map([id], |row| row.get(0))?.collect::<Result<_, _>>()?;
        }
        Ok(message)
    }
}

fn newer() -> Unreadable {
    Unreadable("its tables are those of a newer OpenCode than this panewise knows".into())
}
