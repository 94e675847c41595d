//! What a block's pane shows, for a CLI that says nothing else when the user answers or interrupts.

use std::time::Duration;

use jiff::Timestamp;

use super::tracker::Tracker;
use crate::clock;
use crate::protocol::WaitingFor;
use crate::providers::registry::Activity;

/// A title may change this long after the record or the hook that goes with it.
const TITLE_LAG: Duration = Duration::from_millis(500);

impl Tracker {
    pub(super) fn take_shown(&mut self, activity: Option<Activity>, seen_at: Timestamp) {
        // A registry says the same as a title, and sooner. It does not know of dialogs at the start.
        let has_registry = self.liveness.activity().is_some();
        self.shown_wait = match activity {
            Some(Activity::Waiting(reason)) if !has_registry || reason == WaitingFor::Dialog => {
                Some(reason)
            }
            _ => None,
        };
        let written_at = self.reading.stat.map(|stat| stat.modified);
        let hooked_at = self.saved.hook_wait.as_ref().map(|wait| wait.at);
        let is_current =
            written_at.max(hooked_at).is_none_or(|at| clock::elapsed(at, seen_at) >= TITLE_LAG);
        if has_registry || !is_current {
            return;
        }
        match activity {
            Some(Activity::Busy) => {
                self.saved.hook_wait = None;
                self.machine.forget_closed_turn();
            }
            Some(Activity::Idle | Activity::Shell) => {
                self.saved.hook_wait = None;
                self.machine.close_turn(&self.reading.conversation);
            }
            Some(Activity::Waiting(_)) | None => {}
        }
    }
}
