//! What a conversation was like before each of its latest prompts, for a rewind to put back.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::Timestamp;

use super::digest::Digest;
use crate::redact::Redacted;

/// How many prompts back a rewind can be followed. Past that, the digest starts empty.
const MOST_KEPT: usize = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checkpoint {
    /// Where the prompt is that this comes before.
    pub offset: u64,
    pub digest: Digest,
    pub last_prompt: Option<Redacted>,
    pub prompted_at: Option<Timestamp>,
    pub first_prompt: Option<Redacted>,
    pub provided_title: Option<Redacted>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checkpoints {
    /// The first of all, which holds what the conversation went on from.
    first: Option<Arc<Checkpoint>>,
    /// Oldest first.
    latest: VecDeque<Arc<Checkpoint>>,
    /// The offset of the newest one that there was no room for.
    lost_offset: Option<u64>,
}

impl Checkpoints {
    pub fn push(&mut self, checkpoint: Checkpoint) {
        let checkpoint = Arc::new(checkpoint);
        self.first.get_or_insert_with(|| Arc::clone(&checkpoint));
        if self.latest.len() == MOST_KEPT {
            self.lost_offset = self.latest.pop_front().map(|lost| lost.offset);
        }
        self.latest.push_back(checkpoint);
    }

    /// Drops those from `offset` on, and returns the earliest. `None` if no prompt is that late.
    pub fn take_from(&mut self, offset: u64) -> Option<Checkpoint> {
        let kept = self.latest.partition_point(|checkpoint| checkpoint.offset < offset);
        let earliest = self.latest.drain(kept..).next();
        if self.first.as_ref()?.offset >= offset {
            return Some(Arc::unwrap_or_clone(std::mem::take(self).first?));
        }
        if self.lost_offset >= Some(offset) {
            let first_prompt = earliest?.first_prompt.clone();
            return Some(Checkpoint { first_prompt, ..Checkpoint::default() });
        }
        earliest.map(Arc::unwrap_or_clone)
    }
}
