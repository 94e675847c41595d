//! How a request for a model task ended.

use crate::policy::Refusal;
use crate::protocol::{Generated, Outcome, Tokens};
use crate::redact::Redacted;

/// What becomes a [`Generated`] on the socket. Here its text is known to be redacted.
#[derive(Clone, Debug, Default)]
pub struct TaskResult {
    pub outcome: Outcome,
    pub text: Option<Redacted>,
    pub tokens: Option<Tokens>,
    /// Why there is no text, where the outcome alone does not say.
    pub reason: Option<String>,
}

impl TaskResult {
    pub fn bare(outcome: Outcome) -> Self {
        Self { outcome, ..Self::default() }
    }

    pub fn because(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: Some(reason.into()), ..Self::default() }
    }

    pub fn gated(reason: &str) -> Self {
        Self::because(Outcome::Gated, reason)
    }

    pub fn lost_in_restart() -> Self {
        Self::because(Outcome::Failed, "Admission restarted")
    }

    pub fn accepted(text: Redacted) -> Self {
        Self { outcome: Outcome::Accepted, text: Some(text), ..Self::default() }
    }

    pub fn cached(text: Redacted) -> Self {
        Self { outcome: Outcome::Cached, text: Some(text), ..Self::default() }
    }

    /// The text, if a model has just made it.
    pub fn new_text(&self) -> Option<Redacted> {
        if self.outcome == Outcome::Accepted { self.text.clone() } else { None }
    }
}

impl From<Refusal> for TaskResult {
    fn from(refusal: Refusal) -> Self {
        let outcome =
            if refusal == Refusal::EnvLost { Outcome::Unavailable } else { Outcome::Gated };
        Self::because(outcome, refusal.to_string())
    }
}

impl From<TaskResult> for Generated {
    fn from(result: TaskResult) -> Self {
        let TaskResult { outcome, text, tokens, reason } = result;
        Self { outcome, text: text.map(String::from), tokens, reason }
    }
}
