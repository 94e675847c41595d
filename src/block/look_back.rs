//! Takes up a transcript from its end, reading no more of it than is needed.

use std::path::Path;

use anyhow::Result;

use crate::conversation::{Conversation, Meter};
use crate::policy::{self, Policy, Screen, WIDEST_WINDOW_BYTES};
use crate::sources::reading;
use crate::store::Store;
use crate::transcript::{Head, Progress, Reader, Start, Transcript};

const FIRST_WINDOW_BYTES: u64 = 1 << 20;
const WINDOW_GROWTH: u64 = 4;
/// How far into a transcript its first prompt is looked for. One with images can be this long.
const LONGEST_OPENING_BYTES: u64 = 32 << 20;
const OPENING_STEP_BYTES: u64 = 32 << 10;
/// How long a chain of transcripts, each going on from another, is followed back.
const EARLIER_PARTS_FOLLOWED: usize = 8;

/// What is being looked for.
#[derive(Clone, Copy)]
pub enum Goal {
    FullDigest,
    LastPrompt,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Afterwards {
    /// The reader will go on, so a last line with no newline may still be being written.
    ReadOn,
    Stop,
}

#[derive(Clone, Copy)]
pub struct LookBack<'a> {
    pub goal: Goal,
    pub afterwards: Afterwards,
    pub first_window_bytes: u64,
    /// The folder that a host gave for the session.
    pub given_folder: Option<&'a Path>,
    pub store: &'a Store,
    pub policy: &'a Policy,
}

pub struct Tail {
    pub conversation: Conversation,
    pub reader: Reader,
    pub screen: Screen,
    /// The window reached the transcript's first byte.
    pub is_whole: bool,
}

impl<'a> LookBack<'a> {
    /// For a transcript that is read once.
    pub fn once(goal: Goal, store: &'a Store, policy: &'a Policy) -> Self {
        let first_window_bytes = FIRST_WINDOW_BYTES;
        Self {
            goal,
            afterwards: Afterwards::Stop,
            first_window_bytes,
            given_folder: None,
            store,
            policy,
        }
    }

    /// Widens a window from the end until it holds enough. Each window is decoded forwards, since only
    /// what came before a record says whether it is hidden, a copy, or an answer.
    pub fn read(&self, transcript: &Transcript, head: &Head) -> Result<Tail> {
        self.widen(transcript, head, EARLIER_PARTS_FOLLOWED)
    }

    fn widen(&self, transcript: &Transcript, head: &Head, parts_left: usize) -> Result<Tail> {
        let mut window = self.first_window_bytes;
        loop {
            let from = transcript.stat.size.saturating_sub(window);
            let tail = self.read_from(from, transcript, head, parts_left)?;
            let cannot_widen = from <= transcript.stat.start || window >= WIDEST_WINDOW_BYTES;
            if !cannot_widen && !self.is_reached(&tail.conversation) {
                window = (window * WINDOW_GROWTH).min(WIDEST_WINDOW_BYTES);
            } else if !cannot_widen && policy::may_start_in_passage(transcript, from, self.store)? {
                window = WIDEST_WINDOW_BYTES;
            } else {
                tail.reader.check_understood()?;
                return Ok(tail);
            }
        }
    }

    fn read_from(
        &self,
        from: u64,
        transcript: &Transcript,
        head: &Head,
        parts_left: usize,
    ) -> Result<Tail> {
        let is_whole = from == 0;
        let mut conversation = Conversation::starting_with(head.context.clone());
        if is_whole && transcript.stat.start == 0 {
            conversation.meter = Meter::from_the_start();
        }
        if is_whole
            && parts_left > 0
            && let Some(earlier) = reading::earlier_part(transcript, head)
            && let undone = (earlier.undone_offset..earlier.transcript.stat.size)
            && let Ok(before) = self.widen(&earlier.into_kept(), head, parts_left - 1)
        {
            conversation.go_on_from(before.conversation, undone);
        }
        let mut reader = reading::reader(transcript, head, Start::Within(from))?;
        let mut screen = Screen::new(transcript, head, self.given_folder, self.policy);
        let written_at = transcript.stat.modified;
        // What was written before anybody watched starts no task, so the triggers are not kept.
        let mut fold = |event| {
            screen.fold(&mut conversation, event, written_at, self.policy, self.store);
        };
        reader.read(transcript, self.store, u64::MAX, &mut fold)?;
        if self.afterwards == Afterwards::Stop {
            reader.finish(transcript, self.store, &mut fold)?;
        }
        Ok(Tail { conversation, reader, screen, is_whole })
    }

    /// The conversation up to its first prompt, for a transcript whose tail does not reach that far.
    pub fn opening(&self, transcript: &Transcript, head: &Head) -> Result<Conversation> {
        let mut conversation = Conversation::starting_with(head.context.clone());
        let mut reader = reading::reader(transcript, head, Start::Beginning)?;
        let mut screen = Screen::new(transcript, head, self.given_folder, self.policy);
        let written_at = transcript.stat.modified;
        let end = transcript.stat.start + LONGEST_OPENING_BYTES;
        while conversation.titles.first_prompt.is_none() && reader.offset() < end {
            let progress =
                reader.read(transcript, self.store, OPENING_STEP_BYTES, &mut |event| {
                    screen.fold(&mut conversation, event, written_at, self.policy, self.store);
                })?;
            if progress == Progress::CaughtUp {
                break;
            }
        }
        Ok(conversation)
    }

    fn is_reached(&self, conversation: &Conversation) -> bool {
        match self.goal {
            Goal::FullDigest => conversation.digest.is_full(),
            Goal::LastPrompt => conversation.last_prompt.is_some(),
        }
    }
}
