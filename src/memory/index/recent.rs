//! Each project's newest turns, kept in a small file so that a hook need not open the index.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::Connection;
use serde::Serialize;

use super::schema;
use crate::disk;
use crate::disk::Durability;
use crate::memory::{Memory, Owner};
use crate::redact::Redacted;

const FOLDER: &str = "recent";
/// More than a delivery lists, so that it can prefer those of one branch.
const MOST_ENTRIES: u32 = 100;

/// One line of the file.
#[derive(Serialize)]
struct RecentTurn<'a> {
    id: &'a str,
    path: &'a Path,
    title: &'a Redacted,
    session: Option<&'a str>,
    branch: Option<&'a Redacted>,
    created: Timestamp,
}

pub fn recent_file(memory: &Memory, project: &str) -> PathBuf {
    memory.home.derived(FOLDER).join(format!("{project}.jsonl"))
}

pub fn rewrite(connection: &Connection, memory: &Memory, owner: &Owner) -> Result<()> {
    let entries = schema::newest_entries(connection, owner, MOST_ENTRIES)?;
    let mut lines = Vec::new();
    for entry in entries.iter().filter(|entry| entry.is_turn() && !entry.rewound) {
        let turn = RecentTurn {
            id: &entry.id,
            path: &entry.path,
            title: &entry.title,
            session: entry.session.as_deref(),
            branch: entry.branch.as_ref(),
            created: entry.created,
        };
        serde_json::to_writer(&mut lines, &turn)?;
        lines.push(b'\n');
    }
    disk::replace_file(&recent_file(memory, owner.name()), &lines, Durability::Unflushed)
}

pub fn remove_all(memory: &Memory) {
    let _ = fs::remove_dir_all(memory.home.derived(FOLDER));
}
