//! Records the finished turns of a transcript, each exactly once, for the sidecar and `memory import`.

use anyhow::Result;

use super::batch::Batch;
use super::mode::Mode;
use super::pass::{FinishedTurns, Pass, Remainder};
use super::selection::Selection;
use super::writing::{self, Destination};
use crate::clock;
use crate::memory::{Memory, rewound};
use crate::policy::{Policy, UNKNOWN_PROJECT};
use crate::sources::{Spec, reading};
use crate::store::{Cursor, LedgerUpdate, MovedCursor, Store};
use crate::transcript::Transcript;

pub struct Recorder<'a> {
    pub memory: &'a Memory,
    pub store: &'a Store,
    pub policy: &'a Policy,
    pub spec: &'a Spec,
    pub mode: Mode,
}

impl Recorder<'_> {
    /// Records one batch, from the saved cursor. A transcript that is not there has nothing to record.
    pub fn advance(&self) -> Result<Batch> {
        let Some(transcript) = reading::open_if_there(self.spec.transcript.as_ref())? else {
            return Ok(Batch::default());
        };
        let key = transcript.location.key();
        let saved = self.store.cursor(&key)?;
        let start = match &saved {
            Some(saved) if still_fits(saved, &transcript) => saved.clone(),
            _ => Cursor::default(),
        };
        if start.finished == Some(fingerprint(&transcript)) {
            return Ok(Batch::default());
        }
        let Some(mut pass) = Pass::begin(&transcript, self.spec, self.policy, &start)? else {
            return Ok(Batch::default());
        };
        let finished = pass.read_batch(self.store, self.mode)?;
        let cursor = cursor_after(&pass, &transcript, &start, finished.remainder)?;
        let has_moved = saved.as_ref() != Some(&cursor);
        let cursor = if has_moved { Some(MovedCursor { transcript: key, cursor }) } else { None };
        let rewound = pass.rewound_turns(self.store)?;
        if rewound.is_empty() {
            return self.record(&pass, &finished, cursor);
        }
        // The cursor moves last, so that a crash loses no mark.
        let batch = self.record(&pass, &finished, None)?;
        self.mark(&pass, &rewound)?;
        self.store
            .update_ledger(&LedgerUpdate { cursor, ..LedgerUpdate::default() }, clock::now())?;
        Ok(batch)
    }

    /// Records the whole transcript, batch by batch. The sidecar's cursor is left alone.
    pub fn import(&self, transcript: &Transcript, mut report: impl FnMut(Batch)) -> Result<()> {
        let start = Cursor::default();
        let Some(mut pass) = Pass::begin(transcript, self.spec, self.policy, &start)? else {
            return Ok(());
        };
        loop {
            let finished = pass.read_batch(self.store, self.mode)?;
            report(self.record(&pass, &finished, None)?);
            if finished.remainder != Remainder::Unread {
                return self.mark(&pass, &pass.rewound_turns(self.store)?);
            }
        }
    }

    fn mark(&self, pass: &Pass, turn_ids: &[String]) -> Result<()> {
        rewound::mark(turn_ids, pass.head.context.session.as_deref(), self.memory, self.store)
    }

    fn record(
        &self,
        pass: &Pass,
        finished: &FinishedTurns,
        cursor: Option<MovedCursor>,
    ) -> Result<Batch> {
        let project = pass.project.as_deref().unwrap_or(UNKNOWN_PROJECT);
        let destination = Destination { memory: self.memory, store: self.store, project };
        let selection =
            Selection { policy: self.policy, spec: self.spec, head: &pass.head, mode: self.mode };
        let mut batch = writing::write_batch(&destination, &selection, &finished.turns, cursor)?;
        batch.read_offset = pass.read_offset();
        batch.has_more = finished.remainder == Remainder::Unread;
        Ok(batch)
    }
}

/// A transcript that has shrunk or been rewritten is read again from its beginning.
fn still_fits(cursor: &Cursor, transcript: &Transcript) -> bool {
    matches!(transcript.anchor(cursor.offset), Ok(Some(anchor)) if cursor.anchor == Some(anchor))
}

/// The cursor stays at the latest turn's opener, since even a turn that is over may be continued.
fn cursor_after(
    pass: &Pass,
    transcript: &Transcript,
    start: &Cursor,
    remainder: Remainder,
) -> Result<Cursor> {
    let latest = pass.latest_turn();
    let offset = latest.map_or(start.offset, |turn| turn.offset);
    let is_finished = remainder == Remainder::Nothing;
    Ok(Cursor {
        offset,
        anchor: transcript.anchor(offset.max(transcript.stat.start))?,
        continues: latest.and_then(|turn| turn.continues.clone()),
        finished: if is_finished { Some(fingerprint(transcript)) } else { None },
        agent: pass.project.clone(),
        is_private: pass.is_private_at(offset),
    })
}

/// Changes whenever the transcript does. It is a pair because [`Cursor::finished`] is stored as one.
fn fingerprint(transcript: &Transcript) -> (u64, u64) {
    let stat = transcript.stat;
    (stat.size, stat.identity ^ stat.modified.as_nanosecond() as u64)
}
