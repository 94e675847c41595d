//! The socket methods that read memory, and their results, which the commands and MCP tools share.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::knowledge::{FileHistory, GetLog, Log, Why};
use super::method::methods;
use crate::redact::Redacted;

methods! {
    "memory.search": InProject<Search> => Hits,
    "memory.recall": Recall => Hits,
    "machines.recall": RecallElsewhere => HitsElsewhere,
    "memory.map": InProject<Map> => MapPage,
    "memory.read": InProject<Read> => TextPage,
    "memory.log": InProject<GetLog> => Log,
    "memory.why": InProject<Why> => FileHistory,
    "memory.current": MakeIndexCurrent => IndexState,
}

/// What a command asks before it reads the index itself.
#[derive(Serialize, Deserialize)]
pub struct MakeIndexCurrent {
    /// Says which index the command means.
    pub index: String,
}

#[derive(Serialize, Deserialize)]
pub struct IndexState {
    /// That index has every change that was made before the request.
    pub current: bool,
}

/// A request, and the project whose memory it is about: by its id, or by one of its folders.
#[derive(Serialize)]
pub struct InProject<Request> {
    #[serde(rename = "agent")]
    pub project: Option<String>,
    pub cwd: Option<PathBuf>,
    #[serde(flatten)]
    pub request: Request,
}

#[derive(Deserialize)]
struct ProjectFields {
    agent: Option<String>,
    cwd: Option<PathBuf>,
}

/// It reads the text twice, because `flatten` would parse and keep every unknown field.
impl<'de, Request: DeserializeOwned> Deserialize<'de> for InProject<Request> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        let ProjectFields { agent, cwd } =
            serde_json::from_str(raw.get()).map_err(Error::custom)?;
        Ok(Self {
            project: agent,
            cwd,
            request: serde_json::from_str(raw.get()).map_err(Error::custom)?,
        })
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Search {
    #[serde(default)]
    pub query: String,
    pub file: Option<String>,
    pub days: Option<u32>,
    pub limit: Option<usize>,
}

/// A search of every project on one machine.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Recall {
    pub query: String,
    /// The project that the user is in.
    #[serde(rename = "agent")]
    pub project: Option<String>,
    pub file: Option<String>,
    pub branch: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub limit: Option<usize>,
}

impl Recall {
    const USUAL_HITS: usize = 10;
    const MOST_HITS: usize = 200;

    pub fn most_hits(&self) -> usize {
        self.limit.unwrap_or(Self::USUAL_HITS).clamp(1, Self::MOST_HITS)
    }
}

/// The same search, on each of the other machines.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct RecallElsewhere(pub Recall);

#[derive(Default, Serialize, Deserialize)]
pub struct HitsElsewhere {
    pub hits: Vec<Hit>,
    /// Why each machine that was not searched was not.
    pub unreached: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Hits {
    pub hits: Vec<Hit>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub respelled: Vec<Respelling>,
}

/// A word of the query that nothing has, and the one that it was taken to be a typo of.
#[derive(Serialize, Deserialize)]
pub struct Respelling {
    pub typed: Redacted,
    pub searched: Redacted,
}

impl Respelling {
    pub fn notice(&self) -> String {
        format!("Nothing has `{}`, so `{}` was looked for.", self.typed, self.searched)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Hit {
    #[serde(flatten)]
    pub entry: MemoryEntry,
    /// The other machine that has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    pub score: f64,
    pub section: Option<Redacted>,
    pub snippet: Redacted,
    /// The ids of the next few turns that changed the same files or reversed it, oldest first.
    #[serde(default)]
    pub later: Vec<String>,
    /// Those of them that reversed something that it decided.
    #[serde(default)]
    pub reversed_by: Vec<String>,
    /// The command that reopens its session.
    pub resume: Option<String>,
}

impl Hit {
    /// What a reader must know of the turns that came after it, a line for each kind.
    pub fn notices(&self) -> Vec<String> {
        let mut notices = Vec::from_iter(reversal_notice(&self.reversed_by));
        let others = self.later.iter().filter(|id| !self.reversed_by.contains(id));
        let changing: Vec<&str> = others.map(String::as_str).collect();
        if !changing.is_empty() {
            notices.push(format!("later: its files were changed again by {}", changing.join(", ")));
        }
        notices
    }
}

pub fn reversal_notice(reversed_by: &[String]) -> Option<String> {
    if reversed_by.is_empty() {
        return None;
    }
    Some(format!("later: something that it settled was reversed by {}", reversed_by.join(", ")))
}

/// Asks for a project's conversations, or with `session` for the turns of one.
#[derive(Default, Serialize, Deserialize)]
pub struct Map {
    pub session: Option<String>,
    /// How many items to skip.
    pub offset: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct MapPage {
    #[serde(flatten)]
    pub items: MapItems,
    /// The `offset` of the next page, if there is one.
    pub next_offset: Option<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MapItems {
    /// The most recent first.
    Conversations(Vec<Conversation>),
    /// Oldest first.
    Turns(Vec<OutlinedTurn>),
}

#[derive(Serialize, Deserialize)]
pub struct Conversation {
    pub session: Option<String>,
    /// That of its first turn.
    pub title: Redacted,
    pub turns: usize,
    #[serde(rename = "last")]
    pub last_turn_at: Timestamp,
    pub branch: Option<Redacted>,
    pub topics: Vec<Redacted>,
    /// The command that reopens it.
    pub resume: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct OutlinedTurn {
    #[serde(flatten)]
    pub entry: MemoryEntry,
    /// The headings below its title.
    pub outline: Vec<Redacted>,
}

/// Asks for the text of a turn or a note, or with `section` for what is under one heading.
#[derive(Default, Serialize, Deserialize)]
pub struct Read {
    pub id: String,
    pub section: Option<String>,
    /// How many characters to skip.
    pub offset: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct TextPage {
    #[serde(flatten)]
    pub entry: MemoryEntry,
    pub text: Redacted,
    /// The turns that reversed something that it decided.
    #[serde(default)]
    pub reversed_by: Vec<String>,
    /// The `offset` of the next page, if there is one.
    pub next_offset: Option<usize>,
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
    /// In the index it is relative to the memory folder. In a result it is absolute.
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
    /// The files that it changed. `None` for a note, and in a file of version 0.1.
    pub changed: Option<Vec<Redacted>>,
    pub commits: Vec<Redacted>,
    /// `plain` or `model`.
    pub summary: Option<String>,
    /// What its summary names and the turn did not.
    pub unverified: Vec<Redacted>,
    /// The user took the turn back. Its edits may still stand.
    pub rewound: bool,
}

impl MemoryEntry {
    pub fn is_turn(&self) -> bool {
        self.kind == MemoryKind::Turn
    }

    /// The path of an entry that comes from the index, in the form that `Memory` takes.
    pub fn relative_path(&self) -> &str {
        self.path.to_str().unwrap_or_default()
    }
}
