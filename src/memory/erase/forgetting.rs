//! Takes turns and notes out of every store.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};

use super::echoes;
use super::stores::remove_spooled_deliveries;
use crate::disk;
use crate::memory::index::{MemoryIndex, Scope};
use crate::memory::{Memory, Owner, meaning};
use crate::policy::{ForgottenTurn, Policy};
use crate::protocol::memory::MemoryEntry;
use crate::store::Store;

/// What sync tools put after a file's stem, when they keep both sides of a conflict.
const CONFLICT_MARKS: [&str; 3] = [".sync-conflict-", "conflicted copy", ".conflict"];

/// This goes first. From here on nothing records, shows or sends these turns, even after a crash.
pub fn mark_as_forgotten(store: &Store, policy: &Policy, entries: &[MemoryEntry]) -> Result<()> {
    for turn in entries.iter().filter(|entry| entry.is_turn()) {
        let first_alias = store.recorded_aliases(&turn.id)?.map(|aliases| aliases.first);
        policy.forgotten.add(&ForgottenTurn {
            id: &turn.id,
            first_alias: first_alias.as_deref(),
            session: turn.session.as_deref(),
        })?;
    }
    Ok(())
}

/// Removes their files with every copy, and all that was made of them.
pub fn forget(memory: &Memory, store: &Store, entries: &[MemoryEntry]) -> Result<()> {
    let writer = memory.writer()?;
    let turns = entries.iter().filter(|entry| entry.is_turn());
    let turn_ids = turns.clone().map(|turn| turn.id.clone()).collect();
    for owner in BTreeSet::from_iter(turns.map(|turn| Owner::of_path(turn.relative_path()))) {
        echoes::remove(memory, &writer, store, &owner, &turn_ids)?;
    }
    let index = MemoryIndex::new(memory);
    index.refresh_all()?;
    let mut files = BTreeSet::new();
    for entry in entries {
        if entry.is_turn() {
            drop_from_store(store, entry)?;
        }
        let with_same_id = index
            .read(Scope::ProjectAsIndexed(""), |snapshot| snapshot.entries_with_id(&entry.id))?;
        for file in with_same_id.iter().chain([entry]) {
            files.extend(with_copies(memory, file));
        }
    }
    for file in &files {
        if let Err(error) = fs::remove_file(file)
            && error.kind() != io::ErrorKind::NotFound
        {
            return Err(error).with_context(|| format!("cannot remove {}", file.display()));
        }
    }
    meaning::erase_outdated(memory)?;
    index.erase_removed()?;
    remove_spooled_deliveries(&memory.home);
    store.purge_log()
}

fn drop_from_store(store: &Store, turn: &MemoryEntry) -> Result<()> {
    store.forget_turn(&turn.id)?;
    if let Some(session) = &turn.session {
        store.drop_words_of_session(session)?;
    }
    if let Some(project) = &turn.project {
        store.drop_project_summary(project)?;
    }
    Ok(())
}

/// A file, and the copies that editors and sync tools have left beside it.
fn with_copies(memory: &Memory, entry: &MemoryEntry) -> Vec<PathBuf> {
    let file = memory.path(&entry.path);
    let beside = disk::entries(disk::folder_of(&file)).map(|other| other.path());
    beside.filter(|other| other.is_file() && is_copy(disk::name_of(other), &file, entry)).collect()
}

fn is_copy(name: &str, file: &Path, entry: &MemoryEntry) -> bool {
    let own_name = disk::name_of(file);
    if entry.is_turn() && own_name.contains(&format!("-{}-", entry.id)) {
        return name.contains(&format!("-{}-", entry.id));
    }
    let Some(rest) = name.strip_prefix(own_name.trim_end_matches(".md")) else { return false };
    let is_conflict =
        rest.starts_with(['.', ' ']) && CONFLICT_MARKS.iter().any(|mark| rest.contains(mark));
    is_conflict || matches!(rest, ".md" | ".md~" | ".md.orig" | ".md.bak")
}
