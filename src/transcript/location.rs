//! Where a transcript is, and what tells whether it has changed.

use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{clock, disk};

/// It is stored in `state.db`, so its JSON never changes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Location {
    File(PathBuf),
    /// One of the conversations in a database. Whoever keeps such databases presents it as a log.
    Database {
        #[serde(rename = "store")]
        path: PathBuf,
        #[serde(rename = "zone")]
        conversation: String,
    },
}

impl Location {
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Database { .. } => None,
        }
    }

    /// Its file, or its database's.
    pub fn path(&self) -> &Path {
        match self {
            Self::File(path) | Self::Database { path, .. } => path,
        }
    }

    /// Names the transcript in `state.db`, the same by whichever path it was reached.
    pub fn key(&self) -> String {
        match self {
            Self::File(path) => disk::canonical(path).to_string_lossy().into_owned(),
            Self::Database { .. } => self.to_string(),
        }
    }

    /// Whether both are one session's transcript, though a root may be reached by several paths.
    pub fn has_same_name(&self, other: &Self) -> bool {
        match (self.file(), other.file()) {
            (Some(own), Some(theirs)) => telling_name(own) == telling_name(theirs),
            _ => self == other,
        }
    }
}

/// The file's name, or its folder's where every session's file is called by one plain word.
fn telling_name(path: &Path) -> &str {
    let name = disk::name_of(path);
    let is_an_id = name.contains(|each: char| each.is_ascii_digit() || each == '-');
    if is_an_id { name } else { disk::name_of(disk::folder_of(path)) }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(formatter, "{}", path.display()),
            Self::Database { path, conversation } => {
                write!(formatter, "{}#{conversation}", path.display())
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stat {
    /// The first byte that can be read.
    pub start: u64,
    pub size: u64,
    pub modified: Timestamp,
    /// Changes when the content is replaced rather than appended to.
    pub identity: u64,
}

impl Stat {
    pub fn of_file(metadata: &std::fs::Metadata) -> Self {
        let modified = metadata.modified().map(clock::from_system).unwrap_or_default();
        Self { start: 0, size: metadata.len(), modified, identity: metadata.ino() }
    }

    /// `None` if there is nothing at `path`, or it cannot be reached.
    pub fn of_path(path: &Path) -> Option<Self> {
        Some(Self::of_file(&path.metadata().ok()?))
    }
}
