//! Turns a count of prompts that were taken back into the offset of the first of them.

use std::collections::VecDeque;

use super::event::{Event, Kind};

const MOST_PROMPTS: usize = 4096;

/// Where the prompts that still stand are, oldest first. Hidden ones count too.
#[derive(Default)]
pub struct PromptOffsets(VecDeque<u64>);

impl PromptOffsets {
    pub fn resolve(&mut self, event: &mut Event) {
        if event.kind.is_opening_prompt() {
            if self.0.len() == MOST_PROMPTS {
                self.0.pop_front();
            }
            self.0.push_back(event.offset);
        }
        let Kind::Rewind { prompts } = event.kind else { return };
        let kept = self.0.len().saturating_sub(prompts);
        let first_dropped = self.0.drain(kept..).next().unwrap_or(event.offset);
        event.kind = Kind::TakenBack { from_offset: if kept == 0 { 0 } else { first_dropped } };
    }
}
