//! The tool calls of a turn, in bounded memory.

use std::path::PathBuf;

use super::call::Call;
use super::kept::{Kept, add_once};

/// These are always kept, with no gap among them.
const ENDS_KEPT: Kept = Kept { front: 20, back: 100 };
const MOST_CALLS: usize = 240;
const MOST_CHANGED_FILES: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Calls {
    kept: Vec<Call>,
    /// Of the calls that have been dropped from the middle, how many were routine and how many not.
    dropped_routine: usize,
    dropped_others: usize,
    changed_by_dropped: Vec<PathBuf>,
}

impl Calls {
    pub(super) fn push(&mut self, call: Call) {
        self.kept.push(call);
        if self.kept.len() <= MOST_CALLS {
            return;
        }
        let middle = &self.kept[ENDS_KEPT.front..self.kept.len() - ENDS_KEPT.back];
        let index = middle.iter().position(Call::is_routine).unwrap_or_default();
        let dropped = self.kept.remove(ENDS_KEPT.front + index);
        if dropped.is_routine() {
            self.dropped_routine += 1;
        } else {
            self.dropped_others += 1;
        }
        for path in dropped.changed() {
            add_once(&mut self.changed_by_dropped, path, MOST_CHANGED_FILES);
        }
    }

    pub(super) fn find(&mut self, id: &str) -> Option<&mut Call> {
        self.kept.iter_mut().rfind(|call| call.id == id)
    }

    /// In order. A long turn lacks some from its middle.
    pub fn kept(&self) -> &[Call] {
        &self.kept
    }

    pub fn dropped(&self) -> usize {
        self.dropped_routine + self.dropped_others
    }

    /// How many calls were dropped that a record would have named.
    pub fn dropped_notable(&self) -> usize {
        self.dropped_others
    }

    pub fn routine_count(&self) -> usize {
        self.dropped_routine + self.kept.iter().filter(|call| call.is_routine()).count()
    }

    /// The full paths of the files whose change neither failed nor was refused. They are not redacted.
    pub fn changed(&self) -> Vec<PathBuf> {
        let mut changed = Vec::new();
        for path in self.kept.iter().flat_map(Call::changed).chain(&self.changed_by_dropped) {
            add_once(&mut changed, path, MOST_CHANGED_FILES);
        }
        changed
    }
}
