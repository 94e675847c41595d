//! Which turns are worth a call to the model.

use crate::conversation::effort::{Effort, Weight};
use crate::conversation::turn::Turn;

const SETTLING_WORDS: &[&str] = &[
    "always ",
    "never ",
    "from now on",
    "prefer",
    "instead",
    "decid",
    "let's use",
    "go with",
    "remember",
    "don't ",
    "do not ",
    "must ",
];

/// Whether the developer's words state a wish or a decision. It knows English only.
pub fn settles_something(words: &str) -> bool {
    let words = words.to_lowercase();
    SETTLING_WORDS.iter().any(|word| words.contains(word))
}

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
    effort.has_remarks = !turn.remarks.is_empty();
    effort.weight() == Weight::Work || settles_something(&turn.request)
}
