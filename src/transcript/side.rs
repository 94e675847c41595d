//! Follows the files that subagents leave beside a session's transcript.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::event::SubagentNews;
use super::json;
use super::lines::Lines;
use super::provider::Provider;
use super::source::{Location, Stat, Transcript};
use crate::{files, text};

/// How many subagents of a block are listed.
pub const LISTED: usize = 200;
const HEAD_BYTES: u64 = 2 << 20;
const TAIL_BYTES: u64 = 256 << 10;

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
    versions: HashMap<PathBuf, u64>,
}

impl SideFiles {
    /// News from the files that changed since the last look, each with its file's time.
    pub fn look(
        &mut self,
        provider: &Provider,
        transcript: &Path,
        shared_too: bool,
    ) -> Vec<(SubagentNews, Timestamp)> {
        let mut found = (provider.list_subagents)(transcript, shared_too);
        found.sort_by(|a, b| (Reverse(a.modified), &b.id).cmp(&(Reverse(b.modified), &a.id)));
        let (mut dispatches, mut agents): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|file| file.kept == Kept::Dispatch);
        dispatches.truncate(LISTED);
        agents.truncate(LISTED);
        if self.versions.len() > 8 * LISTED {
            self.versions.clear();
        }
        let mut news = Vec::new();
        // Dispatches come last, since their journals speak of members.
        for file in agents.iter().rev().chain(dispatches.iter().rev()) {
            if self.versions.insert(file.path.clone(), file.version) != Some(file.version) {
                news.extend(
                    (provider.describe_subagent)(file, transcript)
                        .into_iter()
                        .map(|item| (item, file.modified)),
                );
            }
        }
        news
    }
}

/// A small side file's text; empty if it cannot be read.
pub fn read_text(path: &Path) -> String {
    text::decode(&files::read_capped(path, 4 << 20).unwrap_or_default())
}

/// Offers the first records of a file until `enough` says so. A file that cannot be read has none.
pub fn first_records(path: &Path, mut enough: impl FnMut(&str) -> bool) {
    let Ok(transcript) = Transcript::open(&Location::File(path.to_owned())) else { return };
    let (mut lines, mut done) = (Lines::at(0), false);
    while !done && lines.scanned() < transcript.stat.size.min(HEAD_BYTES) {
        let end = transcript.stat.size.min(lines.scanned() + (16 << 10));
        let read =
            read_records(&mut lines, &transcript, end, |record| done = done || enough(record));
        done |= !read;
    }
}

pub fn last_records(path: &Path, each: impl FnMut(&str)) {
    if let Ok(transcript) = Transcript::open(&Location::File(path.to_owned())) {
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
    let read = lines.read(transcript, end, |(_, bytes)| {
        json::records(bytes.unwrap_or_default(), |record| {
            each(record);
            true
        });
        Ok(())
    });
    read.is_ok()
}
