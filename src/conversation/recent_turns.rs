//! The latest turns of a conversation by their ids, so that what is said of one later can be placed.

use std::collections::VecDeque;
use std::sync::Arc;

const MOST_KEPT: usize = 16;

/// How far the developer's prompts had got when a title's material was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Basis {
    /// Where the newest prompt is.
    pub prompt_offset: u64,
    /// Where the newest is that says more than "yes".
    pub substantial_offset: u64,
}

#[derive(Clone, Debug, PartialEq)]
struct RecentTurn {
    /// Those that it may be recorded under.
    ids: Arc<[String]>,
    offset: u64,
    basis: Basis,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecentTurns {
    /// Oldest first.
    turns: VecDeque<RecentTurn>,
}

impl RecentTurns {
    pub fn open(&mut self, ids: Vec<String>, offset: u64) {
        let basis = self.latest_basis();
        if self.turns.len() == MOST_KEPT {
            self.turns.pop_front();
        }
        self.turns.push_back(RecentTurn { ids: ids.into(), offset, basis });
    }

    pub(super) fn note_prompt(&mut self, offset: u64) {
        if let Some(turn) = self.turns.back_mut() {
            turn.basis.prompt_offset = offset;
        }
    }

    pub(super) fn note_prompt_was_substantial(&mut self) {
        if let Some(turn) = self.turns.back_mut() {
            turn.basis.substantial_offset = turn.basis.prompt_offset;
        }
    }

    pub(super) fn take_back_from(&mut self, offset: u64) {
        self.turns.retain(|turn| turn.offset < offset);
    }

    pub fn latest_basis(&self) -> Basis {
        self.turns.back().map(|turn| turn.basis).unwrap_or_default()
    }

    /// `None` for a turn that was taken back, is long past, or is another conversation's.
    pub fn basis_of(&self, id: &str) -> Option<Basis> {
        let turn = self.turns.iter().find(|turn| turn.ids.iter().any(|known| known == id))?;
        Some(turn.basis)
    }

    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.turns.iter().flat_map(|turn| turn.ids.iter())
    }
}
