//! The hosts' copy of the live blocks, kept current from the sidecar's events.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::attention::Attention;
use crate::block::wording;
use crate::clock;
use crate::protocol::{Block, State};

/// A block that first appears in a state older than this was found late, and has not just changed.
const MAX_AGE_OF_NEWS: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct LiveBlocks {
    by_id: HashMap<String, Block>,
    pub attention: Attention,
}

impl LiveBlocks {
    /// Starts from the blocks that were there before anybody watched.
    pub fn starting_with(blocks: Vec<Block>) -> Self {
        let mut live = Self::default();
        for block in blocks {
            live.attention.observe_existing(&block);
            live.by_id.insert(block.id.clone(), block);
        }
        live
    }

    /// Takes a fresh list, after events were missed.
    pub fn replace_all(&mut self, blocks: Vec<Block>, now: Instant) {
        let mut gone = std::mem::take(&mut self.by_id);
        for block in blocks {
            gone.remove(&block.id);
            self.attention.observe_change(&block, now);
            self.by_id.insert(block.id.clone(), block);
        }
        for block_id in gone.keys() {
            self.attention.forget(block_id);
        }
    }

    /// Returns whether a host may have to show something else.
    pub fn update(&mut self, block: Block, now: Instant, wall_time: Timestamp) -> bool {
        let previous = self.by_id.remove(&block.id);
        if previous.is_some() || is_news_at_first_sight(&block, wall_time) {
            self.attention.observe_change(&block, now);
        } else {
            self.attention.observe_existing(&block);
        }
        let looks_different = previous.is_none_or(|previous| !look_alike(&previous, &block));
        if block.state != State::Ended {
            self.by_id.insert(block.id.clone(), block);
        }
        looks_different
    }

    pub fn get(&self, block_id: &str) -> Option<&Block> {
        self.by_id.get(block_id)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        self.by_id.values_mut()
    }

    /// Those that need the user come first.
    pub fn ranked(&self) -> Vec<&Block> {
        let mut blocks: Vec<&Block> = self.by_id.values().collect();
        blocks.sort_by(|one, other| one.cmp_by_need(other));
        blocks
    }

    /// When the latest of the blocks that are in a pane and still unseen finished.
    pub fn latest_unseen_at(&self) -> Option<Timestamp> {
        let unseen = self.by_id.values().filter(|block| block.unseen && block.place().is_some());
        unseen.map(|block| block.state_since).max()
    }
}

fn is_news_at_first_sight(block: &Block, now: Timestamp) -> bool {
    !block.continued && clock::elapsed(block.state_since, now) < MAX_AGE_OF_NEWS
}

/// Compares what hosts show of a block, and what places it.
fn look_alike(one: &Block, other: &Block) -> bool {
    one.state == other.state
        && one.stale == other.stale
        && one.unseen == other.unseen
        && one.title == other.title
        && one.asking == other.asking
        && one.suggestion == other.suggestion
        && one.running_subagents() == other.running_subagents()
        && one.vitals.background == other.vitals.background
        && one.vitals.trouble == other.vitals.trouble
        && wording::context(&one.vitals) == wording::context(&other.vitals)
        && one.pid == other.pid
        && one.pane == other.pane
        && one.pane_uncertain == other.pane_uncertain
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waiting() -> Block {
        Block { id: "one".into(), state: State::Waiting, ..Block::default() }
    }

    #[test]
    fn a_block_that_appears_waiting_is_told_only_if_it_has_just_begun_to() {
        let resumed = Block { continued: true, ..waiting() };
        let cases = [
            ("it has just begun", waiting(), 9, true),
            ("it was found late", waiting(), 10, false),
            ("it was resumed", resumed, 0, false),
        ];
        for (case, block, age_in_seconds, is_told) in cases {
            let wall_time = block.state_since + Duration::from_secs(age_in_seconds);
            let mut live = LiveBlocks::default();
            live.update(block, Instant::now(), wall_time);
            assert_eq!(live.attention.next_due_at().is_some(), is_told, "{case}");
        }
    }

    #[test]
    fn a_fresh_list_tells_of_new_waits_and_not_of_blocks_that_are_gone() {
        let now = Instant::now();
        let mut live = LiveBlocks::default();
        live.replace_all(vec![waiting()], now);
        live.replace_all(vec![Block { id: "two".into(), ..waiting() }], now);
        assert_eq!(live.attention.take_due(now + Duration::from_secs(1)), ["two"]);
    }
}
