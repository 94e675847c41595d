//! What the index knows of a turn or a note.

use std::path::PathBuf;

use jiff::Timestamp;
use rusqlite::Row;
use serde::{Deserialize, Serialize};

use crate::memory::Owner;
use crate::memory::files::document::Document;
use crate::{clock, text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub id: String,
    /// `turn` or `note`.
    pub kind: String,
    pub path: PathBuf,
    pub agent: Option<String>,
    pub title: String,
    pub topics: Vec<String>,
    pub provider: Option<String>,
    pub session: Option<String>,
    pub branch: Option<String>,
    pub created: Timestamp,
    pub files: Vec<String>,
    /// `plain` or `model`.
    pub summary: Option<String>,
    /// What its summary names and the turn did not.
    pub unverified: Vec<String>,
}

impl Entry {
    pub fn is_turn(&self) -> bool {
        self.kind == "turn"
    }

    pub fn relative_path(&self) -> &str {
        self.path.to_str().unwrap_or_default()
    }

    pub fn from_row(row: &Row) -> rusqlite::Result<Self> {
        serde_json::from_str(row.get_ref("entry")?.as_str()?).map_err(|error| {
            rusqlite::Error::FromSqlConversionFailure(0, rusqlite::types::Type::Text, error.into())
        })
    }

    /// Whatever broken frontmatter lacks is taken from the file's place, name and time.
    pub fn describe(path: &str, document: &Document, modified: Timestamp) -> Self {
        let (owner, stem) =
            (Owner::of_path(path), path.rsplit('/').next().unwrap_or(path).trim_end_matches(".md"));
        let is_turn = !path.starts_with(&format!("{}/", owner.notes_folder()));
        let mut named = stem.split('-');
        let time = named.next().and_then(|time| time.parse().ok());
        let id = named
            .next()
            .filter(|_| time.is_some())
            .or(document.get("id"))
            .map_or_else(|| text::hash(path, 16), str::to_owned);
        let heading = document.body.lines().find_map(|line| line.strip_prefix("# "));
        let field =
            |key| document.get(key).filter(|_| is_turn).map(|value| text::one_line(value, 200));
        Self {
            id: if is_turn { id } else { format!("{}/{stem}", owner.name()) },
            kind: if is_turn { "turn" } else { "note" }.into(),
            path: path.into(),
            agent: (owner != Owner::Global).then(|| owner.name().to_owned()),
            title: text::one_line(
                if is_turn { document.get("title").or(heading).unwrap_or(stem) } else { stem },
                200,
            ),
            topics: document.list("topics").to_vec(),
            provider: field("provider"),
            session: field("session"),
            branch: field("branch"),
            created: document
                .get("created")
                .and_then(|time| time.parse().ok())
                .or(time)
                .unwrap_or(clock::whole_seconds(modified)),
            files: document.list("files").to_vec(),
            summary: field("summary"),
            unverified: document.list("unverified").to_vec(),
        }
    }
}
