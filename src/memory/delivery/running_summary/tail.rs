//! Reads the turns at a transcript's end, which may not have been recorded yet.

use std::collections::VecDeque;

use anyhow::Result;
use jiff::Timestamp;

use crate::conversation::turn::{Turn, Turns};
use crate::memory::files::document::Document;
use crate::memory::files::record;
use crate::memory::rewound::{self, Rewinds};
use crate::policy::{self, Policy, WIDEST_WINDOW_BYTES};
use crate::providers::{self, Compacted};
use crate::sources::reading;
use crate::store::Store;
use crate::transcript::{Event, Format, Start, Transcript};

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
    let mut from = transcript.stat.size.saturating_sub(TAIL_BYTES);
    if policy::may_start_in_passage(transcript, from, store)? {
        from = transcript.stat.size.saturating_sub(WIDEST_WINDOW_BYTES);
    }
    let mut reader = reading::reader(transcript, &head, Start::Within(from))?;
    let context = head.context_or_stand_in(transcript);
    let undone = rewound::left_behind(transcript, &head, store, &policy.redactor)?;
    let provider = providers::named(head.format.provider);
    let file = transcript.location.file();
    let compacted =
        provider.zip(file).and_then(|(provider, file)| provider.latest_compaction(file));
    let mut builder = TailBuilder {
        policy,
        store,
        project,
        format: head.format,
        turns: Turns::new(head.id_prefix, context, None, &policy.redactor),
        rewinds: Rewinds::default(),
        compacted,
        compacted_offset: None,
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
    rewinds: Rewinds,
    compacted: Option<Compacted>,
    /// Where the last record is that the latest compaction was shown.
    compacted_offset: Option<u64>,
    tail: Tail,
}

impl TailBuilder<'_> {
    fn apply(&mut self, event: Event, written_at: Timestamp) {
        self.rewinds.note(&event, &self.turns);
        if let Some(compacted) = &self.compacted
            && event.id.as_ref() == Some(&compacted.last_record)
        {
            self.compacted_offset = Some(event.offset);
        }
        if let Some(turn) = self.turns.apply(event, written_at)
            && let Some(record) = self.record_of(&turn)
        {
            self.tail.finished.push_back(record);
        }
        if self.tail.finished.len() > MOST_TURNS {
            self.tail.finished.pop_front();
        }
    }

    /// A turn that came before a compaction and was not shown to it had been taken back.
    fn take_back_what_was_not_compacted(&mut self) {
        if let Some(compacted) = &self.compacted
            && let Some(offset) = self.compacted_offset
            && self.turns.is_closed()
            && self.turns.latest().is_some_and(|turn| turn.last_record_at < compacted.at)
        {
            self.rewinds.take_back(offset + 1, &self.turns);
        }
    }

    fn finish(mut self) -> Tail {
        self.take_back_what_was_not_compacted();
        self.tail.undone.append(&mut self.rewinds.turn_ids);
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
