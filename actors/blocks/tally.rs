//! What `status` says of the blocks. It is kept up to date, so that asking costs the same for any number.

use std::collections::BTreeMap;

use crate::actors::health::MOST_PROBLEMS_PER_AREA;
use crate::actors::messages::BlocksStatus;
use crate::protocol::{Block, State};

#[derive(Default)]
pub struct Tally {
    live_count: usize,
    /// Why a live block's transcript cannot be read, by block.
    unreadable: BTreeMap<String, String>,
}

impl Tally {
    pub fn take_change(&mut self, before: Option<&Block>, block: &Block) {
        if before.is_some_and(|before| before.state != State::Ended) {
            self.live_count = self.live_count.saturating_sub(1);
            self.unreadable.remove(&block.id);
        }
        if block.state != State::Ended {
            self.live_count += 1;
            if let Some(reason) = &block.unreadable {
                self.unreadable.insert(block.id.clone(), reason.clone());
            }
        }
    }

    pub fn status(&self) -> BlocksStatus {
        let first = self.unreadable.iter().take(MOST_PROBLEMS_PER_AREA);
        let unreadable = first.map(|(id, reason)| format!("block {id}: {reason}")).collect();
        BlocksStatus { live_count: self.live_count, unreadable }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_counts_once_and_only_while_it_lives() {
        let steps = [
            (State::Ended, None, 0, 0),
            (State::Working, Some("denied"), 1, 1),
            (State::Idle, None, 1, 0),
            (State::Idle, Some("denied"), 1, 1),
            (State::Ended, Some("denied"), 0, 0),
        ];
        let mut tally = Tally::default();
        let mut before = None;
        for (state, reason, live_count, problem_count) in steps {
            let block = Block { state, unreadable: reason.map(String::from), ..Block::default() };
            tally.take_change(before.as_ref(), &block);
            assert_eq!(tally.status().live_count, live_count, "{state} {reason:?}");
            assert_eq!(tally.status().unreadable.len(), problem_count, "{state} {reason:?}");
            before = Some(block);
        }
    }
}
