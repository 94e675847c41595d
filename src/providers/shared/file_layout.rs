//! Sessions that are one file each, a fixed number of folders below the root.

use std::collections::HashSet;
use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::disk;
use crate::providers::sessions::{SessionListing, SessionStore, StoredSession};
use crate::transcript::{DocumentReader, Location, Stat};

/// In [`FileLayout::folders`], a folder of any name.
pub const ANY: &str = "*";
/// How many of a root's most recently changed session folders are watched. The sweep covers the rest.
const WATCHED_SESSION_FOLDERS: usize = 256;
/// The same for the folders above those, in which new ones appear.
const WATCHED_UPPER_FOLDERS: usize = 512;

pub struct FileLayout {
    /// The folders from the root down to the transcripts.
    pub folders: &'static [&'static str],
    /// Whether a file in such a folder is a session's transcript, by its name.
    pub is_transcript: fn(&str) -> bool,
    /// The session that a transcript holds; `None` for a subagent's.
    pub session_of: fn(&Path) -> Option<String>,
    /// For a CLI that has written a session as one JSON document.
    pub read_document: Option<DocumentReader>,
}

/// Ordered by time first, so that sorting finds the most recently changed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SessionFolder {
    changed_at: Option<Timestamp>,
    path: PathBuf,
}

impl FileLayout {
    /// Adds the wanted sessions of one folder, and returns when any file in it last changed.
    fn list_folder(
        &self,
        folder: &Path,
        is_wanted: impl Fn(&str, Stat) -> bool,
        listing: &mut SessionListing,
    ) -> Option<Timestamp> {
        let mut changed_at = Stat::of_path(folder).map(|stat| stat.modified);
        for entry in read_folder(folder, &mut listing.problems) {
            let name = entry.file_name();
            let Some(name) = name.to_str().filter(|name| (self.is_transcript)(name)) else {
                continue;
            };
            let Some(stat) = stat_behind_link(&entry) else { continue };
            changed_at = changed_at.max(Some(stat.modified));
            if is_wanted(name, stat) {
                listing.sessions.extend(self.session_in(entry.path(), stat));
            }
        }
        changed_at
    }

    fn session_in(&self, path: PathBuf, stat: Stat) -> Option<StoredSession> {
        let id = (self.session_of)(&path)?;
        Some(StoredSession { id, location: Location::File(path), stat })
    }
}

impl SessionStore for FileLayout {
    fn list(&self, root: &Path, since: Timestamp, running: &HashSet<String>) -> SessionListing {
        let mut listing = SessionListing::default();
        let mut upper_folders = Vec::new();
        let mut level = vec![root.to_owned()];
        for name in self.folders {
            let below = descend(&level, name, &mut listing.problems);
            upper_folders.append(&mut level);
            level = below;
        }

        let is_wanted = |name: &str, stat: Stat| {
            stat.modified >= since || running.contains(name.trim_end_matches(".jsonl"))
        };
        let mut session_folders = Vec::new();
        for path in level {
            let changed_at = self.list_folder(&path, is_wanted, &mut listing);
            session_folders.push(SessionFolder { changed_at, path });
        }
        session_folders.sort_unstable();
        let newest = session_folders
            .split_off(session_folders.len().saturating_sub(WATCHED_SESSION_FOLDERS));
        listing.unwatched_folders =
            upper_folders.split_off(upper_folders.len().min(WATCHED_UPPER_FOLDERS));
        listing.unwatched_folders.extend(session_folders.into_iter().map(|folder| folder.path));
        listing.folders = upper_folders;
        listing.folders.extend(newest.into_iter().map(|folder| folder.path));
        listing.folders.retain(|folder| folder.is_dir());
        listing
    }

    fn sessions_at(&self, path: &Path) -> Vec<StoredSession> {
        let Some(stat) = Stat::of_path(path) else { return Vec::new() };
        Vec::from_iter(self.session_in(path.to_owned(), stat))
    }

    fn root_of<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        if !(self.is_transcript)(disk::name_of(path)) {
            return None;
        }
        let mut folder = path.parent()?;
        for expected in self.folders.iter().rev() {
            if *expected != ANY && *expected != disk::name_of(folder) {
                return None;
            }
            folder = folder.parent()?;
        }
        Some(folder)
    }

    fn leads_to_sessions(&self, folder: &Path) -> bool {
        let mut pairs = folder.iter().zip(self.folders);
        folder.iter().count() <= self.folders.len()
            && pairs.all(|(name, expected)| *expected == ANY || name == *expected)
    }

    fn is_transcript_name(&self, name: &str) -> bool {
        (self.is_transcript)(name)
    }

    fn read_document(&self, document: &[u8]) -> Option<String> {
        (self.read_document?)(document)
    }
}

/// The folders called `name` in each of `parents`.
fn descend(parents: &[PathBuf], name: &str, problems: &mut Vec<String>) -> Vec<PathBuf> {
    if name != ANY {
        return parents.iter().map(|parent| parent.join(name)).collect();
    }
    let mut children = Vec::new();
    for parent in parents {
        for entry in read_folder(parent, problems) {
            if !entry.file_type().is_ok_and(|kind| kind.is_file()) {
                children.push(entry.path());
            }
        }
    }
    children
}

/// A folder that is not there is no problem: the CLI makes it when it needs it.
fn read_folder(
    folder: &Path,
    problems: &mut Vec<String>,
) -> impl Iterator<Item = DirEntry> + use<> {
    let listing = fs::read_dir(folder);
    if let Err(error) = &listing
        && !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
    {
        problems.push(format!("cannot read {}: {error}; check its permissions", folder.display()));
    }
    listing.into_iter().flatten().flatten()
}

/// An entry's own metadata is quicker to get than its path's, and differs only for a symlink.
fn stat_behind_link(entry: &DirEntry) -> Option<Stat> {
    let metadata = entry.metadata().ok()?;
    if metadata.is_symlink() {
        Stat::of_path(&entry.path())
    } else {
        Some(Stat::of_file(&metadata))
    }
}
