//! Each project's overview, kept in a small file so that a hook need not open the index.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use rusqlite::{Connection, TransactionBehavior};

use super::knowledge_queries::Knowledge;
use super::schema::VERSION;
use crate::disk::{self, Durability};
use crate::memory::Memory;
use crate::memory::knowledge::dropped::Dropped;
use crate::memory::knowledge::{Overview, facts};

/// Every release keeps its files here, so that whichever erases something removes them all.
const FOLDER: &str = "recent";

fn path_of(memory: &Memory, project: &str) -> PathBuf {
    memory.home.derived(FOLDER).join(format!("{project}.{VERSION}.json"))
}

/// `None` if there is none, or it is damaged.
pub fn read(memory: &Memory, project: &str) -> Option<Overview> {
    serde_json::from_str(&fs::read_to_string(path_of(memory, project)).ok()?).ok()
}

pub(super) fn exists(memory: &Memory, project: &str) -> bool {
    path_of(memory, project).exists()
}

pub(super) fn rewrite(connection: &mut Connection, memory: &Memory, project: &str) -> Result<()> {
    // It holds the lock for writing, so that an older overview never replaces a newer one.
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let Some(knowledge) = Knowledge::of(&transaction, project)? else { return Ok(()) };
    let dropped = Dropped::read(memory, project);
    let standing =
        facts::standing(facts::reckon(knowledge.all_facts()?, |fact| dropped.holds(fact)));
    let overview = Overview::of(&knowledge.gists_for_overview()?, standing);
    disk::replace_file(
        &path_of(memory, project),
        &serde_json::to_vec(&overview)?,
        Durability::Unflushed,
    )
}

pub(super) fn remove(memory: &Memory, project: &str) {
    let _ = fs::remove_file(path_of(memory, project));
}

pub(super) fn remove_all(memory: &Memory) {
    let _ = fs::remove_dir_all(memory.home.derived(FOLDER));
}
