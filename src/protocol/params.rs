//! The parameters of each method. Fields that are not known are ignored.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

pub use super::methods::{HookDelivered as Delivered, HookEvent};

#[derive(Deserialize)]
pub struct List {
    pub all: Option<bool>,
}

#[derive(Deserialize)]
pub struct OneBlock {
    pub block: String,
}

#[derive(Deserialize)]
pub struct Open {
    pub block: String,
    pub transcript: Option<PathBuf>,
    pub format: Option<String>,
    pub agent: Option<String>,
    pub cwd: Option<PathBuf>,
    pub cli: Option<String>,
    pub env: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
pub struct Input {
    pub block: String,
    pub text: String,
    pub hidden: Option<bool>,
}

#[derive(Deserialize)]
pub struct Rename {
    pub block: String,
    /// Null clears it, but leaving it out is a mistake.
    #[serde(deserialize_with = "Option::deserialize")]
    pub title: Option<String>,
}

/// For `block.activity` and the tasks that are about a whole block.
#[derive(Default, Deserialize)]
pub struct Task {
    pub block: String,
    pub user_message: Option<String>,
    pub record: Option<String>,
    pub entries: Option<Vec<Value>>,
    pub generation: Option<u64>,
}

#[derive(Deserialize)]
pub struct Narrate {
    pub block: String,
    pub event: String,
    pub kind: String,
    pub context: Value,
}

#[derive(Deserialize)]
pub struct SubagentName {
    pub block: String,
    pub subagent: String,
}

#[derive(Deserialize)]
pub struct DispatchName {
    pub block: String,
    pub dispatch: String,
}

#[derive(Deserialize)]
pub struct Backlog {
    pub block: Option<String>,
}

#[derive(Deserialize)]
pub struct OneAgent {
    pub agent: String,
}

#[derive(Deserialize)]
pub struct History {
    pub agents: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct Fallback {
    pub block: String,
    pub reason: String,
}

/// As in `%3`.
pub fn is_pane_id(text: &str) -> bool {
    text.strip_prefix('%').is_some_and(|digits| digits.parse::<u32>().is_ok())
}

#[derive(Deserialize)]
pub struct Place {
    pub block: String,
    pub pane: Option<String>,
    pub tmux_socket: Option<PathBuf>,
}
