//! Decides when the user is told that a block needs them: once for each occasion.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::protocol::{Block, State, Trouble};

/// A queued prompt starts the next turn within this time, and then there is nothing to tell.
const SETTLE_TIME: Duration = Duration::from_millis(300);
/// Most retries succeed at once.
const RETRY_SETTLE_TIME: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Attention {
    /// By block id, for the blocks that need the user.
    occasions: HashMap<String, Occasion>,
}

/// A block's need of the user. A different state, trouble or prompt is a new occasion.
struct Occasion {
    state: State,
    trouble: Option<Trouble>,
    last_prompt: Option<String>,
    asking: Option<String>,
    began_at: Instant,
    /// `None` once the user has been told, or if they are not to be.
    due_at: Option<Instant>,
}

impl Attention {
    /// Takes in a block that has just changed.
    pub fn observe_change(&mut self, block: &Block, now: Instant) {
        let is_retrying = block.vitals.trouble == Some(Trouble::Retrying);
        let delay = if is_retrying { RETRY_SETTLE_TIME } else { SETTLE_TIME };
        self.observe(block, now, Some(now + delay));
    }

    /// Takes in a block that was like this before anybody watched, which is not worth telling.
    pub fn observe_existing(&mut self, block: &Block) {
        self.observe(block, Instant::now(), None);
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

    /// For a block that is due and in view. Returns whether to keep quiet, which is so unless it has
    /// waited for `after`. A wait that is held comes due again then, since the user may have gone.
    pub fn hold(&mut self, block_id: &str, after: Duration, now: Instant) -> bool {
        let Some(occasion) = self.occasions.get_mut(block_id) else { return true };
        if occasion.state != State::Waiting {
            return true;
        }
        occasion.due_at = Some(occasion.began_at + after).filter(|overdue_at| *overdue_at > now);
        occasion.due_at.is_some()
    }

    fn observe(&mut self, block: &Block, now: Instant, due_at: Option<Instant>) {
        // The occasion is kept, so that a link that comes and goes does not tell of it each time.
        if block.stale && block.state != State::Ended {
            return;
        }
        if !block.needs_user() || block.headless {
            self.forget(&block.id);
            return;
        }
        if let Some(known) = self.occasions.get_mut(&block.id)
            && known.state == block.state
            && known.trouble == block.vitals.trouble
            && known.last_prompt == block.last_prompt
        {
            // Another question has taken the place of one that was answered, and has not waited yet.
            if known.asking != block.asking {
                known.asking.clone_from(&block.asking);
                known.began_at = now;
            }
            return;
        }
        let occasion = Occasion {
            state: block.state,
            trouble: block.vitals.trouble,
            last_prompt: block.last_prompt.clone(),
            asking: block.asking.clone(),
            began_at: now,
            due_at,
        };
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

        let [looping, retrying] = [Trouble::Looping, Trouble::Retrying].map(|trouble| {
            let mut block = working.clone();
            block.vitals.trouble = Some(trouble);
            block
        });

        let cases = [
            ("it loops, then retries", vec![(0, &looping), (500, &retrying)], vec![300, 2500]),
            ("a retry succeeds", vec![(0, &retrying), (1000, &working)], vec![]),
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
    fn in_view_only_a_wait_is_told_and_only_when_its_question_has_lasted() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let after = Duration::from_secs(60);
        let mut attention = Attention::default();
        let is_told = |attention: &mut Attention, now| {
            attention.take_due(now).iter().any(|id| !attention.hold(id, after, now))
        };
        attention.observe_change(&block(State::Failed), start);
        assert!(!is_told(&mut attention, at(1)));
        assert_eq!(attention.next_due_at(), None);

        attention.observe_change(&block(State::Waiting), at(10));
        assert!(!is_told(&mut attention, at(11)));
        assert_eq!(attention.next_due_at(), Some(at(70)));
        let another = Block { asking: Some("And this?".into()), ..block(State::Waiting) };
        attention.observe_change(&another, at(30));
        assert!(!is_told(&mut attention, at(70)));
        assert!(is_told(&mut attention, at(90)));
        assert_eq!(attention.next_due_at(), None);
    }

    #[test]
    fn an_occasion_from_before_anybody_watched_is_not_told_but_the_next_is() {
        let mut attention = Attention::default();
        attention.observe_existing(&block(State::Waiting));
        let changes = [(0, &block(State::Waiting)), (1000, &block(State::Failed))];
        assert_eq!(times_told(attention, &changes), [1300]);
    }
}
