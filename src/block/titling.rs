//! Where a block's title is to come from: the summaries of its turns, or a call of its own.

use super::tracker::Tracker;
use crate::policy::Policy;
use crate::protocol::State;
use crate::redact::Redacted;

impl Tracker {
    /// Whether its turns will be summarised, and their goals taken as its title.
    pub fn is_titled_by_summaries(&self, policy: &Policy) -> bool {
        policy.settings.memory.capture && policy.summarises_unasked() && self.may_take_goals()
    }

    /// A goal is handed on from summary to summary, so it may quote a turn that has been withheld since.
    fn may_take_goals(&self) -> bool {
        self.conversation().withheld.turns == 0
    }

    pub(super) fn take_goal(&mut self, goal: Redacted, turn: &str) {
        if self.may_take_goals()
            && let Some(basis) = self.conversation().recent_turns.basis_of(turn)
        {
            self.saved.titles.propose(goal, basis);
        }
    }

    /// If a model should be asked for a missing title now, gives the offset for
    /// [`Edit::TitleRecoveryEnded`](super::Edit::TitleRecoveryEnded).
    pub fn begin_title_recovery(&mut self, policy: &Policy) -> Option<u64> {
        let is_worth_asking = if self.is_turn_open() {
            !self.is_titled_by_summaries(policy)
        } else {
            self.conversation().has_subject
        };
        let is_due = is_worth_asking
            && !self.is_recovering_title
            && self.saved.titles.needs_recovery(self.reading.offset)
            && self.state() != State::Ended
            && self.conversation().digest.has_substance()
            && policy.may_send(&self.provenance()).is_ok();
        if !is_due {
            return None;
        }
        self.is_recovering_title = true;
        Some(self.reading.offset)
    }
}
