//! When Codex goes back to an earlier prompt it starts a second file, which names the first and how much of it counts.

use std::path::{Path, PathBuf};

use super::folders::ids_of;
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

/// The file that a rollout goes on from.
struct HistoryBase {
    thread: String,
    first_undone: u64,
}

pub fn earlier_part(transcript: &Transcript) -> Option<EarlierPart> {
    let base = history_base(transcript)?;
    let earlier_path = find_rollout(transcript.location.file()?, &base.thread)?;
    let earlier = Transcript::open_file(&earlier_path).ok()?;
    let undone_offset = offset_of_ordinal(&earlier, base.first_undone).ok()?;
    Some(EarlierPart { transcript: earlier, undone_offset })
}

fn history_base(transcript: &Transcript) -> Option<HistoryBase> {
    let start = transcript.read(0..transcript.stat.size.min(HEAD_BYTES)).ok()?;
    let first_record = String::from_utf8_lossy(start.split(|byte| *byte == b'\n').next()?);
    let base = json::object::<Fields>(&first_record)?.get("payload").get("history_base");
    let first_undone = base.get("end_ordinal_exclusive").parse()?;
    Some(HistoryBase { thread: base.get("thread_id").string()?, first_undone })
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

/// The end of the file that the backtrack went into, and all of each file that came between the two.
///
/// A fork names an earlier file too, but is another session, and undoes nothing.
pub fn left_behind(transcript: &Transcript) -> Vec<EarlierPart> {
    let Some(path) = transcript.location.file() else { return Vec::new() };
    let own_ids = ids_of(path);
    let Some((session, _)) = own_ids.split_once('_') else { return Vec::new() };
    let base = earlier_part(transcript);
    // A file that names an earlier one which is gone does not show how much was undone.
    if base.is_none() && history_base(transcript).is_some() {
        return Vec::new();
    }
    let base = base.filter(|part| ids_of_part(part).starts_with(session));
    // The second ids begin with their time, so they sort the files.
    let base_ids = base.as_ref().map(ids_of_part).unwrap_or_default();
    let mut parts = Vec::new();
    for other in rollouts_around(path) {
        let ids = ids_of(&other);
        if ids.starts_with(session) && base_ids < ids && ids < own_ids {
            let whole = |transcript| EarlierPart { transcript, undone_offset: 0 };
            parts.extend(Transcript::open_file(&other).map(whole));
        }
    }
    parts.extend(base);
    parts
}

fn ids_of_part(part: &EarlierPart) -> &str {
    part.transcript.location.file().map(ids_of).unwrap_or_default()
}

/// The other rollout of `thread`: beside `own`, or else under another day.
fn find_rollout(own: &Path, thread: &str) -> Option<PathBuf> {
    let is_wanted = |path: &PathBuf| path != own && ids_of(path).ends_with(thread);
    let beside = paths_in(own.parent()?).find(is_wanted);
    beside.or_else(|| rollouts_around(own).into_iter().find(is_wanted))
}

/// Those of every day, or those beside `own` if it is not filed under a day.
fn rollouts_around(own: &Path) -> Vec<PathBuf> {
    let above = own.ancestors().nth(DEPTH_BELOW_SESSIONS);
    let Some(sessions) = above.filter(|folder| disk::name_of(folder) == "sessions") else {
        return paths_in(disk::folder_of(own)).collect();
    };
    let mut level = vec![sessions.to_owned()];
    for _ in 0..DEPTH_BELOW_SESSIONS {
        level = level.iter().flat_map(|folder| paths_in(folder)).collect();
    }
    level
}

fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    disk::entries(folder).map(|entry| entry.path())
}
