//! How a CLI keeps its sessions below a root.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use crate::transcript::{Location, Stat, Transcript};

/// Most CLIs keep a file for each session, and use [`FileLayout`](super::shared::file_layout::FileLayout).
/// One that keeps a database implements this itself, with [`Location::Database`].
pub trait SessionStore: Sync {
    /// The sessions that changed at or after `since`, and those in `running` however old they are.
    fn list(&self, root: &Path, since: Timestamp, running: &HashSet<String>) -> SessionListing;

    /// The sessions that a change to `path` may have touched.
    fn sessions_at(&self, path: &Path) -> Vec<StoredSession>;

    /// The root that `path` would belong to, if it is where this CLI writes sessions.
    fn root_of<'a>(&self, path: &'a Path) -> Option<&'a Path>;

    /// Whether sessions can appear in or below a folder, given by its path from the root.
    fn leads_to_sessions(&self, folder: &Path) -> bool;

    /// Whether a file of this name could be one of its transcripts, wherever it lies.
    fn is_transcript_name(&self, name: &str) -> bool;

    /// Opens a [`Location::Database`]. `None` if the database is not this CLI's.
    fn open_database(&self, _location: &Location) -> Option<Result<Transcript>> {
        None
    }

    /// Turns a file that is one JSON document into lines. `None` if the document is not this CLI's.
    fn read_document(&self, _document: &[u8]) -> Option<String> {
        None
    }
}

pub struct StoredSession {
    pub id: String,
    pub location: Location,
    pub stat: Stat,
}

#[derive(Default)]
pub struct SessionListing {
    pub sessions: Vec<StoredSession>,
    /// The folders to watch for new and changed sessions.
    pub folders: Vec<PathBuf>,
    /// The folders of sessions beyond those, which have to be looked at from time to time.
    pub unwatched_folders: Vec<PathBuf>,
    /// What could not be read, in words for the user.
    pub problems: Vec<String>,
}
