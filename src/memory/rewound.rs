//! Finds the turns that the user has taken back, and marks their files.

use anyhow::Result;

use super::Memory;
use super::files::document::Document;
use super::files::record;
use super::files::redacted::RedactedDocument;
use super::index::MemoryIndex;
use crate::conversation::turn::Turns;
use crate::disk::Durability;
use crate::providers;
use crate::redact::Redactor;
use crate::sources::reading;
use crate::store::Store;
use crate::transcript::{Event, Head, Kind, Start, Transcript};

/// Follows a reading of turns, and gathers the ids of those that a rewind takes back.
#[derive(Default)]
pub struct Rewinds {
    /// Oldest first.
    standing: Vec<StandingTurn>,
    pub turn_ids: Vec<String>,
}

struct StandingTurn {
    offset: u64,
    id: String,
}

impl Rewinds {
    /// `turns` has been given every event before this one.
    pub fn note(&mut self, event: &Event, turns: &Turns) {
        self.note_latest(turns);
        if let Kind::TakenBack { from_offset } = event.kind {
            self.take_back(from_offset, turns);
        }
    }

    pub fn take_back(&mut self, from_offset: u64, turns: &Turns) {
        self.note_latest(turns);
        let kept = self.standing.partition_point(|turn| turn.offset < from_offset);
        self.turn_ids.extend(self.standing.drain(kept..).map(|turn| turn.id));
    }

    fn note_latest(&mut self, turns: &Turns) {
        if let Some(latest) = turns.latest()
            && self.standing.last().is_none_or(|known| known.id != latest.id)
            && self.turn_ids.last() != Some(&latest.id)
        {
            self.standing.push(StandingTurn { offset: latest.offset, id: latest.id.clone() });
        }
    }
}

/// The ids of the turns that were left behind in other transcripts when this one was started.
pub fn left_behind(
    transcript: &Transcript,
    head: &Head,
    store: &Store,
    redactor: &Redactor,
) -> Result<Vec<String>> {
    let Some(provider) = providers::named(head.format.provider) else { return Ok(Vec::new()) };
    let mut ids = Vec::new();
    for part in provider.left_behind(transcript) {
        let start = Start::Within(part.undone_offset.saturating_sub(1));
        let (mut rewinds, turns) = read(&part.transcript, head, start, store, redactor)?;
        rewinds.take_back(0, &turns);
        ids.append(&mut rewinds.turn_ids);
    }
    Ok(ids)
}

/// The ids of the turns that were taken back within a transcript. All of it is read, since only
/// that shows how far back a rewind goes.
pub fn within(
    transcript: &Transcript,
    head: &Head,
    store: &Store,
    redactor: &Redactor,
) -> Result<Vec<String>> {
    let (rewinds, _) = read(transcript, head, Start::Beginning, store, redactor)?;
    Ok(rewinds.turn_ids)
}

/// Marks the files of those of `turn_ids` that were recorded in `session`. A fork has copies of
/// another session's turns, and taking back a copy leaves the original as it is.
pub fn mark(
    turn_ids: &[String],
    session: Option<&str>,
    memory: &Memory,
    store: &Store,
) -> Result<()> {
    if turn_ids.is_empty() {
        return Ok(());
    }
    let writer = memory.writer()?;
    let mut marked_paths = Vec::new();
    for id in turn_ids {
        let Some(path) = store.ledger_entry(id)?.and_then(|entry| entry.path) else { continue };
        let Ok(bytes) = memory.bytes(&path) else { continue };
        let Ok(content) = str::from_utf8(&bytes) else { continue };
        let document = Document::parse(content);
        if record::is_rewound(&document) || document.get("session") != session {
            continue;
        }
        if let Some(unedited) = RedactedDocument::unedited(&bytes) {
            writer.save(&path, &record::rewound(unedited), Durability::Flushed)?;
        } else {
            writer.save_amended(&path, record::rewound_as_edited(content).as_bytes())?;
        }
        marked_paths.push(path);
    }
    MemoryIndex::new(memory).note_changes(&marked_paths);
    Ok(())
}

fn read(
    transcript: &Transcript,
    head: &Head,
    start: Start,
    store: &Store,
    redactor: &Redactor,
) -> Result<(Rewinds, Turns)> {
    let context = head.context_or_stand_in(transcript);
    let mut turns = Turns::new(head.id_prefix, context, None, redactor);
    let mut rewinds = Rewinds::default();
    reading::reader(transcript, head, start)?.read(transcript, store, u64::MAX, &mut |event| {
        rewinds.note(&event, &turns);
        turns.apply(event, transcript.stat.modified);
    })?;
    Ok((rewinds, turns))
}
