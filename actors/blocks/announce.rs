//! The events that follow from one block's change.

use std::collections::{BTreeSet, HashSet};
use std::mem::take;
use std::path::PathBuf;

use crate::block::collisions::Editors;
use crate::protocol::{Block, Event, State};

/// A collision shows on both blocks, and the other one has nothing of its own to report. A few
/// others are announced at once. A crowd waits for the sweep, however many join or leave meanwhile.
#[derive(Default)]
pub struct Announcer {
    editors: Editors,
    changed_crowds: HashSet<PathBuf>,
}

#[derive(Default)]
pub struct Announcement {
    pub events: Vec<Event>,
    /// The other blocks whose collisions have changed, and that are to be announced at once.
    pub affected: BTreeSet<String>,
}

impl Announcer {
    pub fn take_change(&mut self, before: Option<&Block>, block: &Block) -> Announcement {
        let was_live = before.is_some_and(|before| before.state != State::Ended);
        if before == Some(block) || (block.state == State::Ended && !was_live) {
            return Announcement::default();
        }
        let mut affected = BTreeSet::new();
        for file in self.editors.update(before, block) {
            if self.editors.is_crowded(file) {
                self.changed_crowds.insert(file.to_owned());
            } else {
                affected.extend(self.editors.of(file).filter(|id| **id != block.id).cloned());
            }
        }
        let mut events = vec![self.update_of(block)];
        if block.state == State::Ended {
            events.push(Event::BlockEnded { block: Box::new(self.with_collisions(block)) });
        }
        Announcement { events, affected }
    }

    /// The members of each crowd that has changed since this was last asked.
    pub fn take_changed_crowds(&mut self) -> BTreeSet<String> {
        let files = take(&mut self.changed_crowds);
        files.iter().flat_map(|file| self.editors.of(file)).cloned().collect()
    }

    pub fn update_of(&self, block: &Block) -> Event {
        Event::BlockUpdated { block: Box::new(self.with_collisions(block)) }
    }

    pub fn with_collisions(&self, block: &Block) -> Block {
        self.editors.with_collisions(block.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::block::collisions::MOST_LISTED;

    fn editor(number: usize) -> Block {
        let editing = vec!["x".into(), "y".into()];
        Block { id: format!("b{number}"), state: State::Working, editing, ..Block::default() }
    }

    #[test]
    fn a_few_hear_of_a_newcomer_at_once_and_a_crowd_once_for_all_newcomers() {
        let mut announcer = Announcer::default();
        for number in 0..300 {
            let announcement = announcer.take_change(None, &editor(number));
            assert_eq!(announcement.events.len(), 1);
            let expected = if number <= MOST_LISTED { number } else { 0 };
            assert_eq!(announcement.affected.len(), expected, "newcomer {number}");
        }
        assert_eq!(announcer.take_changed_crowds().len(), 300);
        assert_eq!(announcer.take_changed_crowds().len(), 0);

        for number in (0..300).rev() {
            let ended = Block { state: State::Ended, ..editor(number) };
            let announcement = announcer.take_change(Some(&editor(number)), &ended);
            let expected = if number <= MOST_LISTED + 1 { number } else { 0 };
            assert_eq!(announcement.affected.len(), expected, "leaver {number}");
        }
    }
}
