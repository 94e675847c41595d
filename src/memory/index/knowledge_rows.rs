//! Puts what is derived from a turn into the index's tables, and takes it out.

use anyhow::Result;
use rusqlite::{Connection, params};

use super::keys::DocumentKey;
use super::sql;
use crate::memory::knowledge::Understood;
use crate::protocol::memory::MemoryEntry;

pub fn insert(
    connection: &Connection,
    key: DocumentKey,
    entry: &MemoryEntry,
    Understood { gist, facts }: &Understood,
) -> Result<()> {
    let created = entry.created.as_millisecond();
    for file in entry.changed.as_ref().unwrap_or(&entry.files) {
        sql::execute(
            connection,
            "INSERT OR IGNORE INTO changes (key, owner, file, created, is_certain) VALUES (?1, ?2, ?3, ?4, ?5)",
            params![key, key.owner(), file.as_str(), created, entry.changed.is_some()],
        )?;
    }
    if entry.rewound {
        return Ok(());
    }
    sql::execute(
        connection,
        "INSERT INTO gists (key, created, branch, is_trivial, gist) VALUES (?1, ?2, ?3, ?4, ?5)",
        params![key, created, gist.branch, gist.is_trivial, serde_json::to_string(gist)?],
    )?;
    if !facts.is_empty() {
        let statement = "INSERT INTO facts (key, facts) VALUES (?1, ?2)";
        sql::execute(connection, statement, params![key, serde_json::to_string(facts)?])?;
    }
    for handle in &facts.reverses {
        let statement = "INSERT OR IGNORE INTO reversals (key, handle) VALUES (?1, ?2)";
        sql::execute(connection, statement, params![key, handle])?;
    }
    Ok(())
}

pub fn delete(connection: &Connection, key: DocumentKey) -> Result<()> {
    for table in ["gists", "facts", "reversals", "changes"] {
        sql::execute(connection, &format!("DELETE FROM {table} WHERE key = ?1"), [key])?;
    }
    Ok(())
}
