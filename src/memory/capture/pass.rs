//! Reads the finished turns of a transcript, a batch at a time.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;

use super::mode::Mode;
use crate::clock;
use crate::conversation::turn::{Turn, Turns};
use crate::memory::rewound;
use crate::policy::{self, Policy};
use crate::sources::{Spec, reading};
use crate::store::{Cursor, Store};
use crate::transcript::{Head, Kind, Progress, Reader, Start, Transcript};

const READ_STEP_BYTES: u64 = 1 << 20;
/// A batch is written under the memory lock, so it must not be large.
const BATCH_TURNS: usize = 200;
const BATCH_BYTES: u64 = 16 << 20;

/// One reading of a transcript.
pub struct Pass<'a> {
    /// Its `cwd` is the folder that decides the project.
    pub head: Head,
    /// `None` if the session names no folder.
    pub project: Option<String>,
    transcript: &'a Transcript,
    policy: &'a Policy,
    reader: Reader,
    turns: Turns,
    /// It began at the start of the transcript.
    is_from_start: bool,
    has_seen_rewind: bool,
}

pub struct FinishedTurns {
    pub turns: Vec<Turn>,
    pub remainder: Remainder,
}

/// What is left of the transcript after a batch.
#[derive(Clone, Copy, PartialEq)]
pub enum Remainder {
    Unread,
    /// A turn that is still open, or records that the reader holds back.
    Unfinished,
    Nothing,
}

impl<'a> Pass<'a> {
    /// `None` for a transcript that has no record yet, and for a subagent's.
    pub fn begin(
        transcript: &'a Transcript,
        spec: &Spec,
        policy: &'a Policy,
        cursor: &Cursor,
    ) -> Result<Option<Self>> {
        let Some(mut head) = reading::head(transcript, spec.assumed_format())? else {
            return Ok(None);
        };
        if head.context.subagent == Some(true) {
            return Ok(None);
        }
        let first_recorded = head.context.cwd.as_deref();
        let project = policy.project_to_record_in(spec, first_recorded, cursor.agent.as_deref());
        let folder = policy::project_folder(spec, first_recorded).map(Path::to_owned);
        head.context = head.context_or_stand_in(transcript);
        head.context.cwd = folder;

        let start = if cursor.offset == 0 { Start::Beginning } else { Start::Turn(cursor.offset) };
        let mut reader = reading::reader(transcript, &head, start)?;
        if cursor.is_private {
            reader.start_in_private_passage();
        }
        let turns = Turns::new(
            head.id_prefix,
            head.context.clone(),
            cursor.continues.clone(),
            &policy.redactor,
        );
        let is_from_start = cursor.offset == 0;
        Ok(Some(Self {
            head,
            project,
            transcript,
            policy,
            reader,
            turns,
            is_from_start,
            has_seen_rewind: false,
        }))
    }

    pub fn read_offset(&self) -> u64 {
        self.reader.offset()
    }

    pub fn is_private_at(&self, offset: u64) -> bool {
        self.reader.is_private_at(offset)
    }

    /// The last turn that has opened, whether or not it is over.
    pub fn latest_turn(&self) -> Option<&Turn> {
        self.turns.latest()
    }

    /// The ids of the turns that were taken back, if what has been read shows that any were.
    pub fn rewound_turns(&self, store: &Store) -> Result<Vec<String>> {
        let redactor = &self.policy.redactor;
        let mut ids = Vec::new();
        if self.is_from_start {
            ids.extend(rewound::left_behind(self.transcript, &self.head, store, redactor)?);
        }
        if self.has_seen_rewind {
            ids.extend(rewound::within(self.transcript, &self.head, store, redactor)?);
        }
        Ok(ids)
    }

    /// The turns that a fork began with are left to its parent.
    pub fn read_batch(&mut self, store: &Store, mode: Mode) -> Result<FinishedTurns> {
        let mut finished = self.read_turns(store, mode)?;
        finished
            .turns
            .retain(|turn| !self.transcript.is_copy(turn.offset..turn.last_record_offset));
        Ok(finished)
    }

    fn read_turns(&mut self, store: &Store, mode: Mode) -> Result<FinishedTurns> {
        let start_offset = self.reader.offset();
        let mut turns = Vec::new();
        while self.read_step(store, &mut turns)? == Progress::MoreToRead {
            let is_full =
                turns.len() >= BATCH_TURNS || self.reader.offset() - start_offset >= BATCH_BYTES;
            // The cursor moves from opener to opener, so a batch must hold a whole turn.
            if is_full && !turns.is_empty() {
                return Ok(FinishedTurns { turns, remainder: Remainder::Unread });
            }
        }
        self.reader.check_understood()?;
        if matches!(mode, Mode::Import { .. }) {
            self.read_last_line(store, &mut turns)?;
        }
        if !self.is_latest_turn_over(mode, clock::now()) {
            return Ok(FinishedTurns { turns, remainder: Remainder::Unfinished });
        }
        if let Some(latest) = self.turns.latest() {
            turns.push(latest.clone());
        }
        let remainder =
            if self.reader.is_holding_back() { Remainder::Unfinished } else { Remainder::Nothing };
        Ok(FinishedTurns { turns, remainder })
    }

    fn read_step(&mut self, store: &Store, finished: &mut Vec<Turn>) -> Result<Progress> {
        self.reader.read(self.transcript, store, READ_STEP_BYTES, &mut |event| {
            self.has_seen_rewind |= matches!(event.kind, Kind::TakenBack { .. });
            if let Some(turn) = self.turns.apply(event, self.transcript.stat.modified) {
                finished.push(turn);
            }
        })
    }

    /// An import does not come back for a record that lacks its newline.
    fn read_last_line(&mut self, store: &Store, finished: &mut Vec<Turn>) -> Result<()> {
        self.reader.finish(self.transcript, store, &mut |event| {
            self.has_seen_rewind |= matches!(event.kind, Kind::TakenBack { .. });
            if let Some(turn) = self.turns.apply(event, self.transcript.stat.modified) {
                finished.push(turn);
            }
        })
    }

    fn is_latest_turn_over(&self, mode: Mode, now: Timestamp) -> bool {
        if self.turns.is_closed() {
            return true;
        }
        match mode {
            Mode::Live { settled_offset, .. } => {
                self.turns.latest().is_none_or(|turn| turn.last_record_offset < settled_offset)
            }
            Mode::Import { .. } => {
                let quiet_for = clock::elapsed(self.transcript.stat.modified, now);
                self.turns.is_resting() || quiet_for >= self.policy.settings.sweep.stale_after.0
            }
        }
    }
}
