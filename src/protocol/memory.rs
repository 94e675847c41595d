//! The socket methods that read memory, and what they give. The commands and MCP tools give the same.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::method::methods;
use crate::redact::Redacted;

methods! {
    "memory.search": InProject<Search> => Hits,
}

/// A request, and the project whose memory it is about: by its id, or by one of its folders.
#[derive(Serialize, Deserialize)]
pub struct InProject<Request> {
    #[serde(rename = "agent")]
    pub project: Option<String>,
    pub cwd: Option<PathBuf>,
    #[serde(flatten)]
    pub request: Request,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Search {
    #[serde(default)]
    pub query: String,
    pub file: Option<String>,
    pub days: Option<u32>,
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Hits {
    pub hits: Vec<Hit>,
}

#[derive(Serialize, Deserialize)]
pub struct Hit {
    #[serde(flatten)]
    pub entry: MemoryEntry,
    pub score: f64,
    pub section: Option<Redacted>,
    pub snippet: Redacted,
    /// The command that reopens its session.
    pub resume: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MemoryKind {
    #[default]
    Turn,
    Note,
}

/// What is known of a turn or a note without reading it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MemoryEntry {
    pub id: String,
    pub kind: MemoryKind,
    pub path: PathBuf,
    /// `None` for a global note.
    #[serde(rename = "agent")]
    pub project: Option<String>,
    pub title: Redacted,
    pub topics: Vec<Redacted>,
    pub provider: Option<String>,
    pub session: Option<String>,
    pub branch: Option<Redacted>,
    pub created: Timestamp,
    pub files: Vec<Redacted>,
    /// `plain` or `model`.
    pub summary: Option<String>,
    /// What its summary names and the turn did not.
    pub unverified: Vec<Redacted>,
}
