//! Decides when the user is told that a block needs them: once for each occasion.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::protocol::{Block, State};

/// A queued prompt starts the next turn within this time, and then there is nothing to tell.
const SETTLE_TIME: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Attention {
    /// By block id, for the blocks that need the user.
    occasions: HashMap<String, Occasion>,
}

/// A block's need of the user. A different state or prompt is a new occasion.
struct Occasion {
    state: State,
    last_prompt: Option<String>,
    /// `None` once the user has been told, or if they are not to be.
    due_at: Option<Instant>,
}

impl Attention {
    /// Takes in a block that has just changed.
    pub fn observe_change(&mut self, block: &Block, now: Instant) {
        self.observe(block, Some(now + SETTLE_TIME));
    }

    /// Takes in a block that was like this before anybody watched, which is not worth telling.
    pub fn observe_existing(&mut self, block: &Block) {
        self.observe(block, None);
    }

    pub fn forget(&mut self, block_id: &str) {
        self.occasions.remove(block_id);
    }

    pub fn next_due_at(&self) -> Option<Instant> {
        self.occasions.values().filter_map(|occasion| occasion.due_at).min()
    }

    /// The ids of the blocks to tell the user about. They are not given again for the same occasion.
    pub fn take_due(&mut self, now: Instant) -> Vec<String> {
        let mut due = Vec::new();
        for (block_id, occasion) in &mut self.occasions {
            if occasion.due_at.is_some_and(|due_at| due_at <= now) {
                occasion.due_at = None;
                due.push(block_id.clone());
            }
        }
        due
    }

    fn observe(&mut self, block: &Block, due_at: Option<Instant>) {
        if !block.needs_user() || block.headless {
            self.forget(&block.id);
            return;
        }
        if let Some(known) = self.occasions.get(&block.id)
            && known.state == block.state
            && known.last_prompt == block.last_prompt
        {
            return;
        }
        let occasion =
            Occasion { state: block.state, last_prompt: block.last_prompt.clone(), due_at };
        self.occasions.insert(block.id.clone(), occasion);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block(state: State) -> Block {
        Block { id: "one".into(), state, last_prompt: Some("Fix it".into()), ..Block::default() }
    }

    /// Applies each change at its time, and gives the times at which the user is told, in milliseconds.
    fn times_told(mut attention: Attention, changes: &[(u64, &Block)]) -> Vec<u64> {
        let started_at = Instant::now();
        let mut told = Vec::new();
        for milliseconds in 0..3000 {
            let now = started_at + Duration::from_millis(milliseconds);
            for (changed_at, block) in changes {
                if *changed_at == milliseconds {
                    attention.observe_change(block, now);
                }
            }
            let announced_at = attention.next_due_at();
            for _ in attention.take_due(now) {
                assert_eq!(announced_at, Some(now), "the loop would not have woken for it");
                told.push(milliseconds);
            }
        }
        assert_eq!(attention.next_due_at(), None);
        told
    }

    #[test]
    fn the_user_is_told_once_of_each_occasion_that_lasts() {
        let working = block(State::Working);
        let waiting = block(State::Waiting);
        let failed = block(State::Failed);
        let seen = block(State::Idle);
        let done = Block { unseen: true, ..seen.clone() };
        let done_again = Block { last_prompt: Some("Once more".into()), ..done.clone() };
        let retitled = Block { title: Some("Refunds".into()), ..waiting.clone() };
        let scripted = Block { headless: true, ..waiting.clone() };
        let other = Block { id: "two".into(), ..waiting.clone() };

        let cases = [
            ("it waits", vec![(0, &waiting)], vec![300]),
            ("it fails", vec![(0, &failed)], vec![300]),
            ("it finishes unseen", vec![(0, &done)], vec![300]),
            ("it works, and finishes in view", vec![(0, &working), (1000, &seen)], vec![]),
            ("a script runs it", vec![(0, &scripted)], vec![]),
            ("a queued prompt follows", vec![(0, &done), (299, &working)], vec![]),
            ("another field changes early", vec![(0, &waiting), (200, &retitled)], vec![300]),
            ("another field changes late", vec![(0, &waiting), (1000, &retitled)], vec![300]),
            (
                "it waits twice",
                vec![(0, &waiting), (500, &working), (900, &waiting)],
                vec![300, 1200],
            ),
            ("it waits, then fails", vec![(0, &waiting), (1000, &failed)], vec![300, 1300]),
            ("another prompt finishes", vec![(0, &done), (1000, &done_again)], vec![300, 1300]),
            ("two blocks wait", vec![(0, &waiting), (100, &other)], vec![300, 400]),
        ];
        for (case, changes, expected) in cases {
            assert_eq!(times_told(Attention::default(), &changes), expected, "{case}");
        }
    }

    #[test]
    fn an_occasion_from_before_anybody_watched_is_not_told_but_the_next_is() {
        let mut attention = Attention::default();
        attention.observe_existing(&block(State::Waiting));
        let changes = [(0, &block(State::Waiting)), (1000, &block(State::Failed))];
        assert_eq!(times_told(attention, &changes), [1300]);
    }
}
