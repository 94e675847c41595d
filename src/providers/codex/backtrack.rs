//! When Codex goes back to an earlier prompt it starts a second file, which names the first and how much of it counts.

use std::path::{Path, PathBuf};

use crate::disk;
use crate::transcript::json::{self, Fields};
use crate::transcript::lines::Lines;
use crate::transcript::{Format, Head, Location, Transcript};

const HEAD_BYTES: u64 = 1 << 20;
const SEARCHED_BYTES: u64 = 64 << 20;

/// The transcript that another goes on from. What lies from `end` on was undone.
pub struct Base {
    pub transcript: Transcript,
    pub end: u64,
}

impl Base {
    pub fn of(transcript: &Transcript, head: &Head) -> Option<Self> {
        let path = transcript.location.file().filter(|_| head.format == Format::Codex)?;
        let start = transcript.read(0..transcript.stat.size.min(HEAD_BYTES)).ok()?;
        let first = String::from_utf8_lossy(start.split(|byte| *byte == b'\n').next()?);
        let base = json::object::<Fields>(&first)?.get("payload").get("history_base");
        let ordinal: u64 = base.get("end_ordinal_exclusive").parse()?;
        let transcript =
            Transcript::open(&Location::File(find(path, &base.get("thread_id").string()?)?))
                .ok()?;

        let (size, mut end) = (transcript.stat.size, None);
        Lines::at(size.saturating_sub(SEARCHED_BYTES))
            .read(&transcript, size, |(offset, line)| {
                if end.is_none() && line.and_then(ordinal_of) >= Some(ordinal) {
                    end = Some(offset);
                }
                Ok(())
            })
            .ok()?;
        Some(Self { transcript, end: end.unwrap_or(size) })
    }

    /// The part that still counts.
    pub fn kept(mut self) -> Transcript {
        self.transcript.stat.size = self.end;
        self.transcript
    }
}

fn ordinal_of(line: &[u8]) -> Option<u64> {
    json::object::<Fields>(&String::from_utf8_lossy(line))?.get("ordinal").parse()
}

/// Beside `path`, or else under another day.
fn find(path: &Path, thread: &str) -> Option<PathBuf> {
    let within = |folder: &Path| disk::entries(folder).map(|entry| entry.path());
    let is_it = |other: &PathBuf| {
        let name = disk::name_of(other).trim_end_matches(".zst");
        other != path && name.strip_suffix(".jsonl").is_some_and(|stem| stem.ends_with(thread))
    };
    within(path.parent()?).find(is_it).or_else(|| {
        let sessions = path.ancestors().nth(4).filter(|up| disk::name_of(up) == "sessions")?;
        let years = vec![sessions.to_owned()];
        (0..4)
            .fold(years, |folders, _| folders.iter().flat_map(|folder| within(folder)).collect())
            .into_iter()
            .find(is_it)
    })
}
