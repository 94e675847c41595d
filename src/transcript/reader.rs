//! Reads a transcript forwards. Every event that the rest of panewise sees has come through here.

use anyhow::{Result, bail};

use super::bytes::{Transcript, Unreadable};
use super::decoding::Decoding;
use super::event::{Context, Event, Kind};
use super::format::Format;
use super::head::Head;
use super::hidden::{self, Announcements, Guard, HostMessages, Visibility};
use super::lines::{Line, Lines};
use super::passages::Passages;

/// With this many unknown records and no conversation, a transcript is in a newer format.
const UNRECOGNISED_LINES_TO_GIVE_UP: u64 = 2;

#[derive(Clone, Copy)]
pub enum Start {
    Beginning,
    /// At the opener of a turn that is known not to be hidden.
    Turn(u64),
    /// Anywhere. The conversation is taken up at the first prompt after it.
    Within(u64),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    CaughtUp,
    MoreToRead,
}

/// The search for an announced input, ahead of what has been given out.
struct Lookahead {
    awaited_offset: u64,
    lines: Lines,
}

pub struct Reader {
    key: String,
    format: &'static Format,
    lines: Lines,
    decoding: Decoding,
    guard: Guard,
    passages: Passages,
    /// The first line is only the end of one.
    starts_inside_line: bool,
    anchor: Option<u64>,
    lookahead: Option<Lookahead>,
    is_holding_back: bool,
}

impl Reader {
    pub fn new(
        transcript: &Transcript,
        head: &Head,
        start: Start,
        host_messages: &'static HostMessages,
    ) -> Result<Self> {
        let first_offset = transcript.stat.start;
        let offset = match start {
            Start::Turn(offset) => offset,
            // One byte earlier, so that a line which starts exactly there is not taken for a torn one.
            Start::Within(offset) if offset > first_offset => offset - 1,
            Start::Within(_) | Start::Beginning => first_offset,
        };
        let starts_at_turn = match start {
            Start::Turn(_) => true,
            Start::Within(offset) => offset == 0 && first_offset == 0,
            Start::Beginning => first_offset == 0,
        };
        let visibility = if starts_at_turn { Visibility::Visible } else { Visibility::Unsure };
        Ok(Self {
            key: transcript.location.key(),
            format: head.format,
            lines: Lines::at(offset),
            decoding: Decoding::new(head.format, &head.context),
            guard: Guard::new(visibility, host_messages),
            passages: Passages::default(),
            starts_inside_line: !starts_at_turn,
            anchor: transcript.anchor(offset)?,
            lookahead: None,
            is_holding_back: false,
        })
    }

    /// Says that a private passage is open where the reading starts.
    pub fn start_in_private_passage(&mut self) {
        self.passages = Passages::already_open();
    }

    /// Whether a record that was read lately starts inside a private passage.
    pub fn is_private_at(&self, offset: u64) -> bool {
        self.passages.is_open_at(offset)
    }

    /// How far it has read.
    pub fn offset(&self) -> u64 {
        self.lines.scanned()
    }

    pub fn skipped_lines(&self) -> u64 {
        self.decoding.skipped_lines
    }

    /// A newer format must not pass for an empty conversation.
    pub fn check_understood(&self) -> Result<()> {
        let count = self.decoding.unrecognised_lines;
        if count >= UNRECOGNISED_LINES_TO_GIVE_UP && !self.decoding.has_found_conversation {
            bail!(Unreadable(format!(
                "{} is unreadable: it looks like {}, but {count} records are of kinds that this panewise does not know; try a newer one",
                self.key, self.format.name
            )));
        }
        Ok(())
    }

    /// Whether records are being held back until an announced hidden input appears.
    pub fn is_holding_back(&self) -> bool {
        self.is_holding_back
    }

    /// False if the transcript has shrunk or been rewritten since the last read.
    pub fn can_continue(&self, transcript: &Transcript) -> Result<bool> {
        Ok(self.anchor.is_some() && transcript.anchor(self.offset())? == self.anchor)
    }

    /// Reads up to `most_bytes` more. An error ends the reader's use.
    pub fn read(
        &mut self,
        transcript: &Transcript,
        announced: &dyn Announcements,
        most_bytes: u64,
        sink: &mut dyn FnMut(Event),
    ) -> Result<Progress> {
        // The size was taken first, so any hidden input within it has been announced by now.
        let hold_offset = self.hold_offset(transcript, announced)?;
        self.is_holding_back = hold_offset.is_some();
        let end = hold_offset.unwrap_or(u64::MAX).min(transcript.stat.size);
        let step_end = end.min(self.offset().saturating_add(most_bytes));
        let mut lines = self.lines;
        lines.read(transcript, step_end, |line| self.take(line, announced, sink))?;
        self.lines = lines;
        self.anchor = transcript.anchor(self.offset())?;
        Ok(if self.offset() >= end { Progress::CaughtUp } else { Progress::MoreToRead })
    }

    /// Takes a last record that lacks its newline. Only for a transcript that will not be read on.
    pub fn finish(
        &mut self,
        transcript: &Transcript,
        announced: &dyn Announcements,
        sink: &mut dyn FnMut(Event),
    ) -> Result<()> {
        if self.is_holding_back {
            return Ok(());
        }
        let lines = self.lines;
        lines.read_unfinished(transcript, |line| self.take(line, announced, sink))
    }

    fn take(
        &mut self,
        line: Line<'_>,
        announced: &dyn Announcements,
        sink: &mut dyn FnMut(Event),
    ) -> Result<()> {
        if self.starts_inside_line {
            self.starts_inside_line = false;
            return Ok(());
        }
        for mut event in self.decoding.events(line) {
            self.guard.amend(line.bytes.unwrap_or_default(), &mut event);
            if let Some(admitted) = self.guard.admit(event, &self.key, announced)?
                && let Some(admitted) = self.passages.admit(admitted)
            {
                sink(admitted);
            }
        }
        Ok(())
    }

    /// Where reading must stop, if an announced hidden input has not appeared yet.
    fn hold_offset(
        &mut self,
        transcript: &Transcript,
        announced: &dyn Announcements,
    ) -> Result<Option<u64>> {
        let size = transcript.stat.size;
        let Some(awaited_offset) = announced.awaited_from(&self.key, size)? else {
            return Ok(None);
        };
        let mut lines = match self.lookahead.take() {
            Some(lookahead) if lookahead.awaited_offset == awaited_offset => lookahead.lines,
            _ => Lines::at(awaited_offset),
        };
        let mut decoding = Decoding::new(self.format, &Context::default());
        lines.read(transcript, size, |line| {
            for event in decoding.events(line) {
                if let Kind::Input(texts) = &event.kind {
                    announced.claims(&self.key, &hidden::input_hashes(texts), &event)?;
                }
            }
            Ok(())
        })?;
        self.lookahead = Some(Lookahead { awaited_offset, lines });
        announced.awaited_from(&self.key, size)
    }
}
