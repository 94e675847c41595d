//! Notices an agent that makes the same failing call again and again.

use crate::redact::Redacted;
use crate::text;
use crate::transcript::ToolCall;

const FAILURES_OF_A_LOOP: u32 = 5;
/// With more other calls than this between two failures, the agent is trying something else.
const WIDEST_GAP: u32 = 3;

/// What is the same in two calls that do the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Likeness(u64);

impl Likeness {
    /// `None` for a call whose arguments are withheld, since all of those look alike.
    pub fn of(call: &ToolCall) -> Option<Self> {
        // A command's description changes from one try to the next.
        let arguments = call.command.as_ref().unwrap_or(&call.input);
        if arguments.is_empty() {
            return None;
        }
        Some(Self(text::quick_hash(&call.name) ^ text::quick_hash(arguments)))
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Streak {
    likeness: Likeness,
    summary: Redacted,
    failures: u32,
    calls_since: u32,
    /// The most calls that have come between two of its failures. One more shows that it is over.
    gap: u32,
}

/// The calls that have failed lately. Each ages with every call, so there are only a few.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Loops(Vec<Streak>);

impl Loops {
    pub fn note_success(&mut self, likeness: Option<Likeness>) {
        self.take_and_age_the_rest(likeness);
    }

    pub fn note_failure(&mut self, likeness: Option<Likeness>, summary: Redacted) {
        let earlier = self.take_and_age_the_rest(likeness);
        let Some(likeness) = likeness else { return };
        let mut streak = Streak { likeness, summary, failures: 1, calls_since: 0, gap: 0 };
        if let Some(earlier) = earlier {
            streak.failures = earlier.failures.saturating_add(1);
            streak.gap = earlier.gap.max(earlier.calls_since);
        }
        self.0.push(streak);
    }

    /// The call that the agent is stuck on.
    pub fn repeated_call(&self) -> Option<&Redacted> {
        let is_loop = |streak: &&Streak| {
            streak.failures >= FAILURES_OF_A_LOOP && streak.calls_since <= streak.gap
        };
        Some(&self.0.iter().find(is_loop)?.summary)
    }

    fn take_and_age_the_rest(&mut self, likeness: Option<Likeness>) -> Option<Streak> {
        let position = self.0.iter().position(|streak| Some(streak.likeness) == likeness);
        let own = position.map(|position| self.0.remove(position));
        for streak in &mut self.0 {
            streak.calls_since += 1;
        }
        self.0.retain(|streak| streak.calls_since <= WIDEST_GAP);
        own
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a call, and a capital one fails. `?` is a withheld call that fails.
    fn is_looping(calls: &str) -> bool {
        let mut loops = Loops::default();
        for letter in calls.chars() {
            let input = letter.to_lowercase().to_string().replace('?', "");
            let likeness = Likeness::of(&ToolCall { input, ..ToolCall::default() });
            if letter.is_lowercase() {
                loops.note_success(likeness);
            } else {
                loops.note_failure(likeness, Redacted::literal("Bash make"));
            }
        }
        loops.repeated_call().is_some()
    }

    #[test]
    fn a_loop_is_five_failures_of_one_call_and_lasts_while_its_rhythm_does() {
        for calls in ["AAAAA", "AAAAAAA", "AbAbAbAbA", "AbAbAbAbAb", "ABABABABA", "AAAAAbA"] {
            assert!(is_looping(calls), "{calls}");
        }
        for calls in ["AAAA", "aaaaa", "ABCDE", "AAAAaA", "AAAAAb", "AAAAbcdeA", "?????"] {
            assert!(!is_looping(calls), "{calls}");
        }
    }
}
