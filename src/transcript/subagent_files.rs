//! Follows the files that subagents leave beside a session's transcript.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::bytes::Transcript;
use super::event::SubagentNews;
use super::json;
use super::lines::Lines;
use super::location::Stat;
use crate::{disk, text};

/// How many subagents of a block are listed.
pub const LISTED: usize = 200;
/// How many files are opened to find them, where other sessions' lie among them.
const EXAMINED: usize = 2000;
const HEAD_BYTES: u64 = 2 << 20;
const TAIL_BYTES: u64 = 256 << 10;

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

#[derive(Clone, Debug, PartialEq)]
pub enum Kept {
    Solo,
    /// In a folder that other sessions use too, so it may not be this one's.
    Shared,
    Member(String),
    Dispatch,
}

pub struct SideFile {
    pub id: String,
    pub kept: Kept,
    pub path: PathBuf,
    modified: Timestamp,
    /// Changes when any of its files does.
    version: u64,
}

impl SideFile {
    pub fn new(id: String, kept: Kept, path: PathBuf, companions: &[PathBuf]) -> Option<Self> {
        let stat = |path: &PathBuf| path.metadata().ok().map(|metadata| Stat::of_file(&metadata));
        let own = stat(&path)?;
        let version = text::quick_hash(format!(
            "{own:?}{:?}",
            companions.iter().map(stat).collect::<Vec<_>>()
        ));
        Some(Self { id, kept, path, modified: own.modified, version })
    }

    /// Whether it was last written well before `time`. File times lag by a few milliseconds.
    pub fn is_before(&self, time: Timestamp) -> bool {
        time.duration_since(self.modified).as_millis() > 50
    }

    pub fn news(&self) -> SubagentNews {
        let dispatch =
            if let Kept::Member(dispatch) = &self.kept { Some(dispatch.clone()) } else { None };
        SubagentNews {
            id: Some(self.id.clone()),
            introduces: true,
            is_dispatch: self.kept == Kept::Dispatch,
            dispatch,
            ..SubagentNews::default()
        }
    }
}

#[derive(Default)]
pub struct SideFiles {
    /// The version of each file that was read, and whether it is this session's.
    read: HashMap<PathBuf, (u64, bool)>,
}

impl SideFiles {
    /// News from the files that changed since the last look, oldest first, each with its file's time.
    pub fn look(
        &mut self,
        files: &dyn SubagentFiles,
        transcript: &Path,
        reach: Reach,
        may_read: impl Fn(&SideFile) -> bool,
    ) -> Vec<(SubagentNews, Timestamp)> {
        let mut found = files.list(transcript, reach);
        // Dispatches will end up last, since their journals speak of members.
        found.sort_by_cached_key(|file| {
            Reverse((file.kept == Kept::Dispatch, file.modified, file.id.clone()))
        });
        if self.read.len() > 2 * EXAMINED {
            self.read.clear();
        }
        let (mut news, mut listed) = (Vec::new(), [0, 0]);
        for file in found.iter().take(EXAMINED).filter(|file| may_read(file)) {
            let listed = &mut listed[usize::from(file.kept == Kept::Dispatch)];
            if *listed < LISTED
                && self.read.get(&file.path).is_none_or(|(version, _)| *version != file.version)
            {
                let described = files.describe(file, transcript);
                self.read.insert(file.path.clone(), (file.version, !described.is_empty()));
                news.extend(described.into_iter().rev().map(|item| (item, file.modified)));
            }
            *listed += usize::from(self.read.get(&file.path).is_some_and(|(_, is_ours)| *is_ours));
        }
        news.reverse();
        news
    }
}

/// A small side file's text; empty if it cannot be read.
pub fn read_text(path: &Path) -> String {
    text::decode(&disk::read_capped(path, 4 << 20).unwrap_or_default())
}

/// Offers the first records of a file until `enough` says so. A file that cannot be read has none.
pub fn first_records(path: &Path, mut enough: impl FnMut(&str) -> bool) {
    let Ok(transcript) = Transcript::open_file(path) else { return };
    let (mut lines, mut done) = (Lines::at(0), false);
    while !done && lines.scanned() < transcript.stat.size.min(HEAD_BYTES) {
        let end = transcript.stat.size.min(lines.scanned() + (16 << 10));
        let read =
            read_records(&mut lines, &transcript, end, |record| done = done || enough(record));
        done |= !read;
    }
}

pub fn last_records(path: &Path, each: impl FnMut(&str)) {
    if let Ok(transcript) = Transcript::open_file(path) {
        let size = transcript.stat.size;
        read_records(&mut Lines::at(size.saturating_sub(TAIL_BYTES)), &transcript, size, each);
    }
}

fn read_records(
    lines: &mut Lines,
    transcript: &Transcript,
    end: u64,
    mut each: impl FnMut(&str),
) -> bool {
    let read = lines.read(transcript, end, |line| {
        json::records(line.bytes.unwrap_or_default(), |record| {
            each(record);
            true
        });
        Ok(())
    });
    read.is_ok()
}
