use serde::{Deserialize, Serialize};

/// The result of a task. One that made no text is still a result, not an error.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Generated {
    pub outcome: Outcome,
    pub text: Option<String>,
    pub tokens: Option<Tokens>,
    /// Why there is no text, where the outcome alone does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// What one call used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

string_enum! {
    /// How a request for a task ended.
    Outcome {
        /// The model gave text that passed the checks.
        Accepted = "accepted",
        /// The model declined.
        Skipped = "skipped",
        /// The model's reply failed the checks.
        Rejected = "rejected",
        /// The answer was known already.
        Cached = "cached",
        /// Ruled out in code.
        Gated = "gated",
        /// There was nothing to send.
        Empty = "empty",
        /// A hidden turn is under way.
        Hidden = "hidden",
        Superseded = "superseded",
        OverBudget = "over_budget",
        /// The model is off, there is no CLI, calls are paused, or the queue is full.
        Unavailable = "unavailable",
        Failed = "failed",
        Timeout = "timeout",
    }
}

impl Outcome {
    /// Whether the model ran to the end, so that asking again would be a second attempt.
    pub fn is_finished_attempt(self) -> bool {
        matches!(self, Self::Accepted | Self::Skipped | Self::Rejected)
    }
}

string_enum! {
    /// A kind of model call.
    Purpose {
        Title = "title",
        RecoveredTitle = "recovered_title",
        Suggestion = "suggestion",
        SubagentName = "subagent_name",
        DispatchName = "dispatch_name",
        Narration = "narration",
        ContinuedNote = "continued_note",
        AgentSummary = "agent_summary",
        Scribe = "scribe",
    }
}
