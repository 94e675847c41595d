//! Reads a transcript forwards. Every event that the rest of panewise sees has come through here.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, bail};

use super::bytes::{Transcript, Unreadable};
use super::event::{Context, Event, Kind};
use super::format::{Decoder, Format, Output};
use super::hidden::{self, Announcements, Guard};
use super::json;
use super::lines::{LONGEST_LINE, Line, Lines};

/// A file is given this many lines and bytes to show a known record.
const SNIFF_LINES: usize = 200;
const SNIFF_BYTES: u64 = 2 * LONGEST_LINE;
const SNIFF_STEP: u64 = 16 << 10;

/// What the first records say.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    pub format: Format,
    /// As it was when the session began.
    pub context: Context,
}

impl Head {
    /// A host's stream may name no session, and its records no id. Its turns must still differ from another's.
    pub fn context_or_stand_in(&self, transcript: &Transcript) -> Context {
        self.context.clone().or(Context {
            session: Some(crate::text::hash(transcript.location.key(), 16)),
            ..Context::default()
        })
    }

    /// `None` while there is no whole record yet. The content decides; `assumed` serves if it cannot.
    pub fn read(transcript: &Transcript, assumed: Option<Format>) -> Result<Option<Self>> {
        let mut found: Option<(Self, Decoding)> = None;
        let mut count = 0;
        let mut look = |(offset, bytes): Line<'_>, is_whole: bool| {
            count +=
                usize::from(is_whole && bytes.is_none_or(|bytes| !bytes.trim_ascii().is_empty()));
            if let (None, Some(bytes)) = (&found, bytes) {
                let mut format = None;
                json::records(bytes, |record| {
                    format = format.or(Format::of_record(record));
                    format.is_some()
                });
                found = format.map(|format| {
                    (
                        Self { format, context: Context::default() },
                        Decoding::new(format, &Context::default()),
                    )
                });
            }
            if let Some((head, decoding)) = &mut found {
                for event in decoding.events((offset, bytes)) {
                    if let Kind::Context(context) = event.kind {
                        head.context = std::mem::take(&mut head.context).or(context);
                    }
                }
            }
            count >= SNIFF_LINES
                || found.as_ref().is_some_and(|(head, _)| {
                    head.context.cwd.is_some()
                        || (head.format == Format::Gemini && head.context.session.is_some())
                })
        };
        let (mut lines, mut enough) = (Lines::at(transcript.stat.start), false);
        let end = transcript.stat.size.min(transcript.stat.start + SNIFF_BYTES);
        while !enough && lines.scanned() < end {
            lines.read(transcript, end.min(lines.scanned() + SNIFF_STEP), |line| {
                enough = enough || look(line, true);
                Ok(())
            })?;
        }
        if !enough && let Some((offset, bytes)) = lines.unfinished(transcript)? {
            look((offset, Some(&bytes)), false);
        }
        match (found, assumed) {
            (Some((Self { format, context }, _)), _) => {
                let cwd = context.cwd.or_else(|| format.folder_beside(transcript.location.file()?));
                Ok(Some(Self { format, context: Context { cwd, ..context } }))
            }
            (None, _)
                if count == 0
                    && lines.scanned() == transcript.stat.size
                    && starts_like_json(transcript)? =>
            {
                Ok(None)
            }
            (None, Some(format)) => Ok(Some(Self { format, context: Context::default() })),
            (None, None) => bail!(Unreadable(format!(
                "{} is in no known transcript format",
                transcript.location
            ))),
        }
    }
}

fn starts_like_json(transcript: &Transcript) -> Result<bool> {
    let start = transcript
        .read(transcript.stat.start..transcript.stat.size.min(transcript.stat.start + 16))?;
    Ok(transcript.stat.start > 0
        || start.trim_ascii().first().is_none_or(|byte| b"{\0\xEF".contains(byte)))
}

struct Decoding {
    decoder: Box<dyn Decoder>,
    skipped_lines: u64,
    puzzling_lines: u64,
    has_spoken: bool,
}

impl Decoding {
    fn new(format: Format, head: &Context) -> Self {
        Self {
            decoder: format.decoder(head),
            skipped_lines: 0,
            puzzling_lines: 0,
            has_spoken: false,
        }
    }

    fn events(&mut self, (offset, bytes): Line<'_>) -> Vec<Event> {
        let mut out = Output { offset, ..Output::default() };
        // A line that panics a decoder would otherwise stop its block for good.
        let whole = catch_unwind(AssertUnwindSafe(|| {
            bytes.is_some_and(|bytes| {
                json::records(bytes, |record| self.decoder.decode(record, &mut out))
            })
        }));
        self.skipped_lines += u64::from(!matches!(whole, Ok(true)));
        self.puzzling_lines += u64::from(out.is_puzzled);
        self.has_spoken |= out.events.iter().any(|event| {
            matches!(event.kind, Kind::Input(_) | Kind::Text { .. } | Kind::ToolCall(_))
        });
        out.events
    }
}

#[derive(Clone, Copy)]
pub enum Start {
    Beginning,
    /// At the opener of a turn that is known not to be hidden.
    Turn(u64),
    /// Anywhere. The conversation is taken up at the first prompt after it.
    Within(u64),
}

pub struct Reader {
    key: String,
    format: Format,
    lines: Lines,
    decoding: Decoding,
    guard: Guard,
    /// The first line is only the end of one.
    starts_inside_line: bool,
    anchor: Option<u64>,
    /// How far ahead has been searched for an announced input.
    lookahead: Option<(u64, Lines)>,
    held_back: bool,
}

impl Reader {
    pub fn new(transcript: &Transcript, head: &Head, start: Start) -> Result<Self> {
        let first = transcript.stat.start;
        let (offset, at_turn) = match start {
            Start::Turn(offset) => (offset, true),
            // One byte earlier, so that a line which starts exactly there is not taken for a torn one.
            Start::Within(offset) if offset > first => (offset - 1, false),
            Start::Within(_) | Start::Beginning => (first, first == 0),
        };
        Ok(Self {
            key: transcript.location.key(),
            format: head.format,
            lines: Lines::at(offset),
            decoding: Decoding::new(head.format, &head.context),
            guard: Guard::new(at_turn),
            starts_inside_line: !at_turn,
            anchor: transcript.anchor(offset)?,
            lookahead: None,
            held_back: false,
        })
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
        let (count, format) = (self.decoding.puzzling_lines, self.format.name());
        if count >= 2 && !self.decoding.has_spoken {
            bail!(Unreadable(format!(
                "{} is unreadable: it looks like {format}, but {count} records are of kinds that this panewise does not know; try a newer one",
                self.key
            )));
        }
        Ok(())
    }

    /// Whether records are being held back until an announced hidden input appears.
    pub fn is_holding_back(&self) -> bool {
        self.held_back
    }

    /// False if the transcript has shrunk or been rewritten since the last read.
    pub fn can_continue(&self, transcript: &Transcript) -> Result<bool> {
        Ok(self.anchor.is_some() && transcript.anchor(self.offset())? == self.anchor)
    }

    /// Reads up to `budget` more bytes, and returns whether that was all. An error ends the reader's use.
    pub fn read(
        &mut self,
        transcript: &Transcript,
        announced: &dyn Announcements,
        budget: u64,
        sink: &mut dyn FnMut(Event),
    ) -> Result<bool> {
        // The size was taken first, so any hidden input within it has been announced by now.
        let hold = self.hold(transcript, announced)?;
        self.held_back = hold.is_some();
        let end = hold.unwrap_or(u64::MAX).min(transcript.stat.size);
        let mut lines = self.lines;
        lines.read(transcript, end.min(self.offset().saturating_add(budget)), |line| {
            self.take(line, announced, sink)
        })?;
        self.lines = lines;
        self.anchor = transcript.anchor(self.offset())?;
        Ok(self.offset() >= end)
    }

    /// Takes a last record that lacks its newline. Only for a transcript that will not be read on.
    pub fn finish(
        &mut self,
        transcript: &Transcript,
        announced: &dyn Announcements,
        sink: &mut dyn FnMut(Event),
    ) -> Result<()> {
        match self.lines.unfinished(transcript)? {
            Some((offset, bytes)) if !self.held_back => {
                self.take((offset, Some(&bytes)), announced, sink)
            }
            _ => Ok(()),
        }
    }

    fn take(
        &mut self,
        line: Line<'_>,
        announced: &dyn Announcements,
        sink: &mut dyn FnMut(Event),
    ) -> Result<()> {
        if !std::mem::take(&mut self.starts_inside_line) {
            for event in self.decoding.events(line) {
                self.guard.admit(event, &self.key, announced)?.map(&mut *sink);
            }
        }
        Ok(())
    }

    /// Where reading must stop, if an announced hidden input has not appeared yet.
    fn hold(
        &mut self,
        transcript: &Transcript,
        announced: &dyn Announcements,
    ) -> Result<Option<u64>> {
        let Some(from) = announced.awaited_from(&self.key, transcript.stat.size)? else {
            return Ok(None);
        };
        let resumed = self.lookahead.take().filter(|(awaited, _)| *awaited == from);
        let mut lines = resumed.map_or(Lines::at(from), |(_, lines)| lines);
        let mut decoding = Decoding::new(self.format, &Context::default());
        lines.read(transcript, transcript.stat.size, |line| {
            for event in decoding.events(line) {
                if let Kind::Input(texts) = &event.kind {
                    announced.claims(&self.key, &hidden::input_hashes(texts), &event)?;
                }
            }
            Ok(())
        })?;
        self.lookahead = Some((from, lines));
        announced.awaited_from(&self.key, transcript.stat.size)
    }
}
