//! How a block's agent is getting on, and whether it is in trouble.

use jiff::Timestamp;

use super::tracker::Tracker;
use super::view::shown;
use crate::clock;
use crate::protocol::{State, Trouble, Vitals};
use crate::settings::Sweep;

impl Tracker {
    pub(super) fn vitals(&self, sweep: &Sweep, now: Timestamp) -> Vitals {
        let conversation = self.conversation();
        let meter = &conversation.meter;
        let progress = &conversation.progress;
        let state = self.state();
        let background = self.background(sweep.stale_after.0, now);
        let trouble = self.trouble(sweep, now);
        let reason = match trouble {
            Some(Trouble::Looping) => progress.loops.repeated_call(),
            Some(Trouble::Retrying) => progress.error.as_ref(),
            _ if state == State::Failed => progress.error.as_ref(),
            _ => None,
        };
        let limit = if trouble == Some(Trouble::Limit) { progress.limit } else { None };
        Vitals {
            model: shown(meter.model.as_ref()),
            context_tokens: meter.context_tokens,
            context_window: meter.context_window.or(self.saved.context_window),
            tokens: meter.tokens(),
            tool: if state == State::Working {
                shown(conversation.open_calls.running())
            } else {
                None
            },
            background: match state {
                State::Ended => 0,
                // The subagents of an open turn may be ones that it waits for.
                _ if self.is_turn_open() => background.shell_count,
                _ => background.count,
            },
            trouble,
            reason: shown(reason.filter(|reason| !reason.is_empty())),
            resets_at: limit.and_then(|limit| limit.resets_at),
        }
    }

    /// The first that fits wins.
    fn trouble(&self, sweep: &Sweep, now: Timestamp) -> Option<Trouble> {
        let progress = &self.conversation().progress;
        match self.state() {
            State::Failed if progress.limit.is_some() => Some(Trouble::Limit),
            State::Working if progress.is_retrying || self.liveness.is_retrying() => {
                Some(Trouble::Retrying)
            }
            State::Working if self.has_stalled(sweep, now) => Some(Trouble::Stalled),
            State::Working if progress.loops.repeated_call().is_some() => Some(Trouble::Looping),
            _ => None,
        }
    }

    /// A tool may rightly take an hour, so only the model's silence counts.
    fn has_stalled(&self, sweep: &Sweep, now: Timestamp) -> bool {
        let conversation = self.conversation();
        let signs_of_life =
            [conversation.last_activity, conversation.progress.requested_at, self.machine.since];
        let latest = signs_of_life.into_iter().max().flatten();
        conversation.open_calls.is_empty()
            && latest.is_some_and(|at| clock::elapsed(at, now) >= sweep.stalled_after.0)
    }
}
