//! Which turns are worth a call to the model.

use crate::conversation::effort::{Effort, Weight};
use crate::conversation::turn::Turn;
use crate::memory::knowledge::settles_something;

/// Whether a turn did real work or settled something.
pub fn is_worth_a_summary(turn: &Turn) -> bool {
    let response = turn.response();
    if turn.call_count == 0 && response.is_empty() {
        return false;
    }
    let mut effort = Effort::default();
    effort.add_request(&turn.request);
    effort.response_chars = response.chars().count();
    effort.calls = turn.call_count;
    effort.commands = turn.calls.kept().iter().filter(|call| call.command.is_some()).count();
    effort.has_changed_files = !turn.calls.changed().is_empty();
    effort.has_remarks = !turn.remarks.is_empty();
    effort.weight() == Weight::Work || settles_something(&turn.request)
}
