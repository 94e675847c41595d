//! Which turns are worth a call to the model.

use crate::conversation::turn::Turn;

/// An exchange of this length is worth a summary, whatever it says.
const SUBSTANTIAL_CHARS: usize = 500;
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
    if turn.call_count > 0 {
        return true;
    }
    let response = turn.response();
    let is_long = turn.request.chars().count() + response.chars().count() >= SUBSTANTIAL_CHARS;
    !response.is_empty() && (is_long || settles_something(&turn.request))
}
