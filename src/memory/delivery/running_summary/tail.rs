//! Reads the turns at a transcript's end, which may not have been recorded yet.

use std::collections::VecDeque;

use anyhow::Result;
use jiff::Timestamp;

use crate::conversation::turn::{Trigger, Turn, Turns};
use crate::memory::files::document::Document;
use crate::memory::files::record;
use crate::policy::Policy;
use crate::sources::reading;
use crate::store::Store;
use crate::transcript::{Event, Format, Head, Kind, Start, Transcript};

/// More turns than a summary has room to list.
pub const MOST_TURNS: usize = 200;
/// As much as a hook has time to read.
const TAIL_BYTES: u64 = 8 << 20;

/// Its turns are in the form of plain records.
#[derive(Default)]
pub struct Tail {
    pub finished: VecDeque<Document>,
    pub in_progress: Option<Document>,
    pub session: Option<String>,
    /// The ids of the turns that the user has taken back.
    pub undone: Vec<String>,
}

pub fn read(
    transcript: &Transcript,
    store: &Store,
    policy: &Policy,
    project: &str,
) -> Result<Tail> {
    let Some(head) = reading::head(transcript, None)? else { return Ok(Tail::default()) };
    let start = Start::Within(transcript.stat.size.saturating_sub(TAIL_BYTES));
    let mut reader = reading::reader(transcript, &head, start)?;
    let context = head.context_or_stand_in(transcript);
    let undone = undone_in_earlier_part(transcript, &head, store, policy)?;
    let mut builder = TailBuilder {
        policy,
        store,
        project,
        format: head.format,
        turns: Turns::new(head.id_prefix, context, None, &policy.redactor),
        prompted: Vec::new(),
        tail: Tail { undone, ..Tail::default() },
    };
    reader.read(transcript, store, u64::MAX, &mut |event| {
        builder.apply(event, transcript.stat.modified);
    })?;
    Ok(builder.finish())
}

struct TailBuilder<'a> {
    policy: &'a Policy,
    store: &'a Store,
    project: &'a str,
    format: &'static Format,
    turns: Turns,
    /// The ids of the turns that a prompt opened, which are what a rewind counts.
    prompted: Vec<String>,
    tail: Tail,
}

impl TailBuilder<'_> {
    fn apply(&mut self, event: Event, written_at: Timestamp) {
        if let Kind::Rewind { prompts } = event.kind {
            let kept = self.prompted.len().saturating_sub(prompts);
            self.tail.undone.extend(self.prompted.drain(kept..));
        }
        if let Some(turn) = self.turns.apply(event, written_at)
            && let Some(record) = self.record_of(&turn)
        {
            self.tail.finished.push_back(record);
        }
        if let Some(latest) = self.turns.latest()
            && latest.trigger == Trigger::Prompt
            && self.prompted.last() != Some(&latest.id)
            && !self.tail.undone.contains(&latest.id)
        {
            self.prompted.push(latest.id.clone());
        }
        if self.tail.finished.len() > MOST_TURNS {
            // The first turn stays, since it holds the goal.
            self.tail.finished.remove(1);
        }
    }

    fn finish(mut self) -> Tail {
        let Some(latest) = self.turns.latest() else { return self.tail };
        self.tail.session.clone_from(&latest.context.session);
        let Some(record) = self.record_of(latest) else { return self.tail };
        if self.turns.is_closed() || self.turns.is_resting() {
            self.tail.finished.push_back(record);
        } else {
            self.tail.in_progress = Some(record);
        }
        self.tail
    }

    /// `None` for a turn that the summary leaves out.
    fn record_of(&self, turn: &Turn) -> Option<Document> {
        if !self.policy.may_retell(turn, self.store) || turn.is_fragment(self.format) {
            return None;
        }
        let redactor = &self.policy.redactor;
        Some(record::plain(turn, self.project, self.format.provider, redactor).into())
    }
}

/// The ids of the turns that were left behind in the transcript that this one goes on from.
fn undone_in_earlier_part(
    transcript: &Transcript,
    head: &Head,
    store: &Store,
    policy: &Policy,
) -> Result<Vec<String>> {
    let Some(earlier) = reading::earlier_part(transcript, head) else { return Ok(Vec::new()) };
    let start = Start::Within(earlier.undone_offset.saturating_sub(1));
    let mut reader = reading::reader(&earlier.transcript, head, start)?;
    let mut turns = Turns::new(head.id_prefix, head.context.clone(), None, &policy.redactor);
    let mut ids = Vec::new();
    reader.read(&earlier.transcript, store, TAIL_BYTES, &mut |event| {
        if let Some(turn) = turns.apply(event, earlier.transcript.stat.modified) {
            ids.push(turn.id);
        }
    })?;
    if let Some(latest) = turns.latest() {
        ids.push(latest.id.clone());
    }
    Ok(ids)
}
