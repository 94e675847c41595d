//! When Codex goes back to an earlier prompt it starts a second file, which names the first and how much of it counts.

use std::path::{Path, PathBuf};

use crate::disk;
use crate::providers::provider::EarlierPart;
use crate::transcript::Transcript;
use crate::transcript::json::{self, Fields};
use crate::transcript::lines::Lines;

/// The first record is within this much of the file.
const HEAD_BYTES: u64 = 1 << 20;
/// How far from the end of the first file the backtrack's target is looked for.
const SEARCHED_BYTES: u64 = 64 << 20;
/// A rollout lies under its year, month and day.
const DEPTH_BELOW_SESSIONS: usize = 4;

pub fn earlier_part(transcript: &Transcript) -> Option<EarlierPart> {
    let path = transcript.location.file()?;
    let start = transcript.read(0..transcript.stat.size.min(HEAD_BYTES)).ok()?;
    let first_record = String::from_utf8_lossy(start.split(|byte| *byte == b'\n').next()?);
    let base = json::object::<Fields>(&first_record)?.get("payload").get("history_base");
    let first_undone: u64 = base.get("end_ordinal_exclusive").parse()?;
    let earlier_path = find_rollout(path, &base.get("thread_id").string()?)?;
    let earlier = Transcript::open_file(&earlier_path).ok()?;
    let undone_offset = offset_of_ordinal(&earlier, first_undone).ok()?;
    Some(EarlierPart { transcript: earlier, undone_offset })
}

/// Where the first record with at least this ordinal starts; the end, if there is none.
fn offset_of_ordinal(transcript: &Transcript, ordinal: u64) -> anyhow::Result<u64> {
    let size = transcript.stat.size;
    let mut found = None;
    Lines::at(size.saturating_sub(SEARCHED_BYTES)).read(transcript, size, |line| {
        if found.is_none() && line.bytes.and_then(ordinal_of) >= Some(ordinal) {
            found = Some(line.offset);
        }
        Ok(())
    })?;
    Ok(found.unwrap_or(size))
}

fn ordinal_of(line: &[u8]) -> Option<u64> {
    json::object::<Fields>(&String::from_utf8_lossy(line))?.get("ordinal").parse()
}

/// The other rollout of `thread`: beside `own`, or else under another day.
fn find_rollout(own: &Path, thread: &str) -> Option<PathBuf> {
    let is_wanted = |path: &PathBuf| {
        let name = disk::name_of(path).trim_end_matches(".zst");
        path != own && name.strip_suffix(".jsonl").is_some_and(|stem| stem.ends_with(thread))
    };
    if let Some(beside) = paths_in(own.parent()?).find(is_wanted) {
        return Some(beside);
    }
    let sessions = own.ancestors().nth(DEPTH_BELOW_SESSIONS)?;
    if disk::name_of(sessions) != "sessions" {
        return None;
    }
    let mut level = vec![sessions.to_owned()];
    for _ in 0..DEPTH_BELOW_SESSIONS {
        level = level.iter().flat_map(|folder| paths_in(folder)).collect();
    }
    level.into_iter().find(is_wanted)
}

fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    disk::entries(folder).map(|entry| entry.path())
}
