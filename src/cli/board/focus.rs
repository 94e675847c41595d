//! What selecting a block sets off: fetching its detail, asking for a suggestion, marking it seen.

use std::time::{Duration, Instant};

use super::requests::Requests;
use crate::protocol::Block;

/// Passing over a block is not looking at it. It must stay selected for this long.
const LOOK_TIME: Duration = Duration::from_millis(500);
/// A key that is held down must not flood the sidecar.
const MIN_FETCH_INTERVAL: Duration = Duration::from_millis(125);

#[derive(Default)]
pub struct Focus {
    selection: Option<Selection>,
    fetched_at: Option<Instant>,
}

struct Selection {
    block: Block,
    /// When it was selected, or last made progress.
    started_at: Instant,
    needs_detail: bool,
    was_looked_at: bool,
}

impl Focus {
    /// Catches up with the board's selection, and makes the requests that are due.
    pub fn follow(&mut self, selected: Option<&Block>, requests: &Requests, now: Instant) {
        let Some(block) = selected else {
            self.leave(requests);
            return;
        };
        self.select(block, requests, now);
        let Some(selection) = &mut self.selection else { return };

        let may_fetch =
            self.fetched_at.is_none_or(|fetched_at| now >= fetched_at + MIN_FETCH_INTERVAL);
        if selection.needs_detail && may_fetch {
            requests.fetch_detail(block);
            selection.needs_detail = false;
            self.fetched_at = Some(now);
        }
        if !selection.was_looked_at && now >= selection.started_at + LOOK_TIME {
            requests.generate_missing_text(block);
            selection.was_looked_at = true;
        }
    }

    /// Has the detail fetched again, if this is the selected block.
    pub fn refresh_detail(&mut self, block_id: &str) {
        if let Some(selection) = &mut self.selection
            && selection.block.id == block_id
        {
            selection.needs_detail = true;
        }
    }

    /// A block is marked as seen only on leaving it, since that moves it down the list.
    pub fn leave(&mut self, requests: &Requests) {
        let Some(selection) = self.selection.take() else { return };
        if selection.was_looked_at && selection.block.unseen {
            // If this fails, the block only stays marked as done.
            let _ = requests.mark_seen(selection.block.id);
        }
    }

    fn select(&mut self, block: &Block, requests: &Requests, now: Instant) {
        if self.selection.as_ref().is_some_and(|selection| selection.block.id != block.id) {
            self.leave(requests);
        }
        if let Some(selection) = &mut self.selection
            && selection.block.state == block.state
            && selection.block.last_activity == block.last_activity
        {
            if selection.block != *block {
                selection.block = block.clone();
                selection.needs_detail = true;
            }
            return;
        }
        // A block that has made progress has to be looked at anew, like one that was just selected.
        self.selection = Some(Selection {
            block: block.clone(),
            started_at: now,
            needs_detail: true,
            was_looked_at: false,
        });
    }
}
