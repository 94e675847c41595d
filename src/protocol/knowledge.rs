//! The log of a project's work and the history of a file, as commands, tools and the socket give them.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::redact::Redacted;

#[derive(Default, Serialize, Deserialize)]
pub struct GetLog {
    pub since: Option<Timestamp>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Log {
    /// The one that was last worked on comes first, and so among branches and turns.
    pub projects: Vec<ProjectLog>,
    /// Older turns were left out.
    pub more: bool,
}

#[derive(Serialize, Deserialize)]
pub struct ProjectLog {
    #[serde(rename = "agent")]
    pub project: String,
    pub branches: Vec<BranchLog>,
}

#[derive(Serialize, Deserialize)]
pub struct BranchLog {
    pub branch: Option<Redacted>,
    pub done: Vec<LoggedTurn>,
    pub open: Vec<LoggedPoint>,
}

#[derive(Serialize, Deserialize)]
pub struct LoggedTurn {
    pub id: String,
    pub title: Redacted,
    pub created: Timestamp,
    pub session: Option<String>,
    pub outcome: Redacted,
    pub changed: Vec<Redacted>,
    pub commits: Vec<Redacted>,
}

#[derive(Serialize, Deserialize)]
pub struct LoggedPoint {
    /// The id of the turn that left it open.
    pub turn: String,
    pub text: Redacted,
}

#[derive(Serialize, Deserialize)]
pub struct Why {
    /// Absolute, or as the project's turns name it, or the end of that.
    pub file: PathBuf,
    pub limit: Option<usize>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct FileHistory {
    /// Newest first.
    pub turns: Vec<ChangingTurn>,
    /// Older turns were left out.
    pub more: bool,
}

#[derive(Serialize, Deserialize)]
pub struct ChangingTurn {
    pub id: String,
    pub title: Redacted,
    pub created: Timestamp,
    pub commits: Vec<Redacted>,
    pub session: Option<String>,
    pub branch: Option<Redacted>,
    /// Those that it changed, of the files that were asked about.
    pub files: Vec<Redacted>,
    pub request: Redacted,
    pub outcome: Redacted,
    /// One that was reversed says so.
    pub decisions: Vec<Redacted>,
    /// It is false for a file of version 0.1, which does not tell changing from reading.
    pub certain: bool,
    pub rewound: bool,
}
