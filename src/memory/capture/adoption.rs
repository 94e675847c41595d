//! Brings the ledger and the memory folder into agreement, since either may have been lost.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::memory::{Memory, index};
use crate::policy::{ForgottenTurn, Policy};
use crate::store::{LedgerEntry, Reservation, Store};

/// So that no transaction holds `state.db` for long.
const FILES_PER_TRANSACTION: usize = 2000;

/// Tells the ledger where each turn's file is, so that none is written again under another name.
pub fn adopt_files(memory: &Memory, store: &Store) -> Result<()> {
    for owner in memory.owners() {
        let mut paths: Vec<String> =
            index::files_of(memory, &owner).into_iter().map(|file| file.path).collect();
        // A copy that a sync tool has made has a longer name, and must not take the file's place.
        paths.sort_unstable_by_key(String::len);
        let mut by_id = BTreeMap::new();
        for path in &paths {
            if let Some(id) = index::id_in_name(path) {
                by_id.entry(id).or_insert(path);
            }
        }
        let mut files = Vec::new();
        for (turn, path) in by_id {
            let is_known = |entry: LedgerEntry| entry.path.is_none_or(|known| known == *path);
            if !store.ledger_entry(turn)?.is_some_and(is_known) {
                files.push(Reservation { turn, path });
            }
        }
        for batch in files.chunks(FILES_PER_TRANSACTION) {
            store.adopt_files(batch)?;
        }
    }
    Ok(())
}

/// Marks in the memory folder what only the ledger knows to be forgotten, as release 0.1 left it.
pub fn mark_forgotten(store: &Store, policy: &Policy) -> Result<()> {
    for id in store.forgotten_turns()? {
        let first_alias = store.recorded_aliases(&id)?.map(|aliases| aliases.first);
        let turn = ForgottenTurn { id: &id, first_alias: first_alias.as_deref(), session: None };
        policy.forgotten.add(&turn)?;
    }
    Ok(())
}
