//! Finds the turns that the user has taken back.

use anyhow::Result;

use crate::conversation::turn::Turns;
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
