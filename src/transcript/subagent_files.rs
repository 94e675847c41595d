//! Follows the files that subagents leave beside a session's transcript.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use super::bytes::Transcript;
use super::event::SubagentNews;
use super::json;
use super::lines::Lines;
use super::location::Stat;
use crate::{disk, text};

/// How many subagents of a block are listed. As many dispatches are listed besides.
pub const LISTED: usize = 200;
/// How many files are opened to find them, where other sessions' files lie among them.
const MOST_FILES_EXAMINED: usize = 2000;
/// Past this, all files are forgotten and read afresh, so that deleted ones do not pile up.
const MOST_FILES_REMEMBERED: usize = 2 * MOST_FILES_EXAMINED;
/// A file's time comes from a coarser clock than a record's, and may lag behind it by this much.
const FILE_TIME_LAG_MILLIS: i128 = 50;
/// How far into a file its first records are looked for.
const HEAD_BYTES: u64 = 2 << 20;
/// The head is read in small steps, since the first record is usually enough.
const HEAD_STEP_BYTES: u64 = 16 << 10;
/// How much of the end of a file counts as its last records.
const TAIL_BYTES: u64 = 256 << 10;
const LARGEST_TEXT_BYTES: u64 = 4 << 20;

/// How a CLI keeps its subagents' own files.
pub trait SubagentFiles: Sync {
    /// The folder that holds only this transcript's subagents, which is watched.
    fn folder(&self, transcript: &Path) -> Option<PathBuf>;

    /// The files that may be this transcript's subagents'. It only lists, and opens none.
    fn list(&self, transcript: &Path, reach: Reach) -> Vec<SideFile>;

    /// What one file says. Nothing, if it turns out to be another session's.
    fn describe(&self, file: &SideFile, transcript: &Path) -> Vec<SubagentNews>;
}

/// Where to look for a session's subagents.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    OwnFolder,
    /// Also among other sessions' files, which is slow.
    SharedFoldersToo,
}

/// What a side file stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum FileRole {
    /// A subagent that the session started by itself.
    Subagent,
    /// A subagent in a folder that other sessions use too, so it may not be this session's.
    SubagentInSharedFolder,
    /// A subagent that belongs to the dispatch with this id.
    DispatchMember(String),
    Dispatch,
}

/// The file or folder of one subagent or dispatch.
pub struct SideFile {
    pub id: String,
    pub role: FileRole,
    pub path: PathBuf,
    modified_at: Timestamp,
    /// It changes when the file or any of its companions does.
    version: u64,
}

impl SideFile {
    /// `None` if `path` is gone. The `companions` are other files that describe it, and need not exist.
    pub fn new(id: String, role: FileRole, path: PathBuf, companions: &[PathBuf]) -> Option<Self> {
        let own_stat = Stat::of_path(&path)?;
        let companion_stats: Vec<_> =
            companions.iter().map(|companion| Stat::of_path(companion)).collect();
        let version = text::quick_hash(format!("{own_stat:?}{companion_stats:?}"));
        Some(Self { id, role, path, modified_at: own_stat.modified, version })
    }

    /// Whether it was certainly last written before `time`.
    pub fn is_before(&self, time: Timestamp) -> bool {
        time.duration_since(self.modified_at).as_millis() > FILE_TIME_LAG_MILLIS
    }

    /// What is known of it without opening it.
    pub fn news(&self) -> SubagentNews {
        let dispatch = match &self.role {
            FileRole::DispatchMember(dispatch) => Some(dispatch.clone()),
            _ => None,
        };
        SubagentNews {
            id: Some(self.id.clone()),
            introduces: true,
            is_dispatch: self.is_dispatch(),
            dispatch,
            ..SubagentNews::default()
        }
    }

    fn is_dispatch(&self) -> bool {
        self.role == FileRole::Dispatch
    }
}

/// Remembers which of a session's side files have been read, so that only changes are read again.
#[derive(Default)]
pub struct SideFiles {
    last_reads: HashMap<PathBuf, LastRead>,
}

struct LastRead {
    version: u64,
    is_this_sessions: bool,
}

impl SideFiles {
    /// News from the files that changed since the last look, oldest first, each with its file's time.
    ///
    /// Dispatches come after all subagents, since their journals speak of their members.
    pub fn look(
        &mut self,
        files: &dyn SubagentFiles,
        transcript: &Path,
        reach: Reach,
        may_read: impl Fn(&SideFile) -> bool,
    ) -> Vec<(SubagentNews, Timestamp)> {
        if self.last_reads.len() > MOST_FILES_REMEMBERED {
            self.last_reads.clear();
        }
        // The files are taken in reverse, so that the limits leave out the oldest.
        let mut found = files.list(transcript, reach);
        found.sort_by_cached_key(|file| {
            Reverse((file.is_dispatch(), file.modified_at, file.id.clone()))
        });
        let mut news = Vec::new();
        let mut subagents_listed = 0;
        let mut dispatches_listed = 0;
        for file in found.iter().take(MOST_FILES_EXAMINED) {
            let listed =
                if file.is_dispatch() { &mut dispatches_listed } else { &mut subagents_listed };
            if *listed >= LISTED || !may_read(file) {
                continue;
            }
            if self.has_changed(file) {
                let described = files.describe(file, transcript);
                let read =
                    LastRead { version: file.version, is_this_sessions: !described.is_empty() };
                self.last_reads.insert(file.path.clone(), read);
                news.extend(described.into_iter().rev().map(|item| (item, file.modified_at)));
            }
            if self.last_reads.get(&file.path).is_some_and(|read| read.is_this_sessions) {
                *listed += 1;
            }
        }
        news.reverse();
        news
    }

    fn has_changed(&self, file: &SideFile) -> bool {
        self.last_reads.get(&file.path).is_none_or(|read| read.version != file.version)
    }
}

/// A small side file's text. It is empty if the file cannot be read.
pub fn read_text(path: &Path) -> String {
    text::decode(&disk::read_capped(path, LARGEST_TEXT_BYTES).unwrap_or_default())
}

/// Offers the first records of a file until `is_enough` says so. A file that cannot be read has none.
pub fn first_records(path: &Path, mut is_enough: impl FnMut(&str) -> bool) {
    let Ok(transcript) = Transcript::open_file(path) else { return };
    let size = transcript.stat.size;
    let mut lines = Lines::at(0);
    let mut has_enough = false;
    while !has_enough && lines.scanned() < size.min(HEAD_BYTES) {
        let end_offset = size.min(lines.scanned() + HEAD_STEP_BYTES);
        let read = read_records(&mut lines, &transcript, end_offset, |record| {
            if !has_enough {
                has_enough = is_enough(record);
            }
        });
        if read.is_err() {
            return;
        }
    }
}

/// Offers the last records of a file, in order. A file that cannot be read has none.
pub fn last_records(path: &Path, take: impl FnMut(&str)) {
    let Ok(transcript) = Transcript::open_file(path) else { return };
    let size = transcript.stat.size;
    let mut lines = Lines::at(size.saturating_sub(TAIL_BYTES));
    // The records that came before an error are still worth having.
    let _ = read_records(&mut lines, &transcript, size, take);
}

fn read_records(
    lines: &mut Lines,
    transcript: &Transcript,
    end_offset: u64,
    mut take: impl FnMut(&str),
) -> Result<()> {
    lines.read(transcript, end_offset, |line| {
        json::records(line.bytes.unwrap_or_default(), |record| {
            take(record);
            true
        });
        Ok(())
    })
}
