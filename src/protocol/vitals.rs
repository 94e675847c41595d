use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Tokens;

/// How an agent is getting on. What its CLI has not recorded is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Vitals {
    /// The model that answered last.
    pub model: Option<String>,
    /// The size of the last request, cached tokens included.
    pub context_tokens: Option<u64>,
    pub context_window: Option<u64>,
    /// What the whole conversation has used, as far as its transcript says.
    pub tokens: Option<Tokens>,
    /// The call that runs now, with its command or file.
    pub tool: Option<String>,
    /// How many shell commands, subagents and workflows go on in the background.
    pub background: usize,
    pub trouble: Option<Trouble>,
    /// Why it has failed, or what it retries or repeats.
    pub reason: Option<String>,
    /// When the limit that stopped it is lifted.
    pub resets_at: Option<Timestamp>,
}

string_enum! {
    /// Why an agent is getting nowhere.
    Trouble {
        /// A request to the model failed, and the CLI tries it again.
        Retrying = "retrying",
        /// It runs no tool, and its model has long been silent.
        Stalled = "stalled",
        /// The same call has failed five times or more.
        Looping = "looping",
        /// A usage limit has stopped it.
        Limit = "limit",
    }
}
