//! What came after a turn: the turns that changed its files again, and those that reversed it.

use anyhow::Result;

use crate::memory::index::{DocumentKey, Knowledge, Snapshot};
use crate::memory::knowledge::{Fact, TurnSource};
use crate::protocol::memory::MemoryEntry;

const MOST_LATER_TURNS: usize = 3;
/// A turn that changed more is asked about its first files only.
const MOST_FILES: usize = 20;

/// Ids of turns, oldest first.
#[derive(Default)]
pub struct Later {
    /// The next few that changed its files, and those that reversed it.
    pub all: Vec<String>,
    pub reversing: Vec<String>,
}

pub fn after(index: &Snapshot, key: DocumentKey, entry: &MemoryEntry) -> Result<Later> {
    let Some(project) = entry.project.as_deref() else { return Ok(Later::default()) };
    let Some(knowledge) = index.knowledge(project)? else { return Ok(Later::default()) };
    let mut reversing = Vec::new();
    for fact in knowledge.facts_of(key)?.map(|turn| turn.facts).unwrap_or_default() {
        reversing.extend(reverser_of(&knowledge, &fact)?);
    }
    let mut all = reversing.clone();
    let mut changes = Vec::new();
    for file in entry.changed.as_ref().unwrap_or(&entry.files).iter().take(MOST_FILES) {
        changes.extend(knowledge.changes_of(file, Some(entry.created), MOST_LATER_TURNS)?);
    }
    changes.retain(|change| change.is_certain);
    changes.sort_by_key(|change| (change.created_millis, change.key));
    changes.dedup_by_key(|change| change.key);
    for change in changes.iter().take(MOST_LATER_TURNS) {
        if let Some(turn) = index.entry(change.key)? {
            all.push(TurnSource { id: turn.id, created: turn.created, ..TurnSource::default() });
        }
    }
    Ok(Later { all: ids_in_order(all), reversing: ids_in_order(reversing) })
}

/// The first turn that reversed the fact.
pub fn reverser_of(knowledge: &Knowledge, fact: &Fact) -> Result<Option<TurnSource>> {
    let mut naming = Vec::new();
    for handle in fact.handles() {
        naming.extend(knowledge.turns_naming(&handle)?);
    }
    let reversing = naming.into_iter().filter(|turn| fact.is_reversed_by(turn));
    Ok(reversing.map(|turn| turn.source).min_by_key(|source| source.created))
}

fn ids_in_order(mut turns: Vec<TurnSource>) -> Vec<String> {
    turns.sort_by(|left, right| (left.created, &left.id).cmp(&(right.created, &right.id)));
    turns.dedup_by(|left, right| left.id == right.id);
    turns.into_iter().map(|turn| turn.id).collect()
}
