use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// What an agent was last asked, with or without an open block.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct AgentHistory {
    pub status: HistoryStatus,
    /// What people call it, if its host has a name for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub last_prompt: Option<String>,
    pub last_activity: Option<Timestamp>,
    /// The stored result of `task.agent_summary`.
    pub summary: Option<String>,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

string_enum! {
    /// Whether an agent's history could be read.
    HistoryStatus {
        /// A transcript was read, though it may hold no recent prompt.
        Found = "found",
        /// The agent has no transcript.
        None = "none",
        Failed = "failed",
    }
}
