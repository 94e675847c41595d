//! Tells a transcript's format, session and folder from its first records.

use anyhow::{Result, bail};

use super::bytes::{Transcript, Unreadable};
use super::decoding::Decoding;
use super::event::{Context, Kind};
use super::format::Format;
use super::json::{self, Fields};
use super::lines::{LONGEST_LINE, Line, Lines};
use crate::text;

/// A transcript is given this many lines and bytes to show a known record.
const MOST_LINES: usize = 200;
const MOST_BYTES: u64 = 2 * LONGEST_LINE;
const STEP_BYTES: u64 = 16 << 10;
/// Enough to get past the blanks that an editor may put before the first record.
const OPENING_BYTES: u64 = 16;
const STAND_IN_SESSION_DIGITS: usize = 16;

#[derive(Clone, Debug)]
pub struct Head {
    pub format: &'static Format,
    /// As it was when the session began.
    pub context: Context,
}

impl Head {
    /// `None` while there is no whole record yet. The first of `formats` that knows a record wins,
    /// and `assumed` serves if none does.
    pub fn read(
        transcript: &Transcript,
        formats: &[&'static Format],
        assumed: Option<&'static Format>,
    ) -> Result<Option<Self>> {
        let mut search = Search { formats, found: None, whole_lines: 0 };
        let mut lines = Lines::at(transcript.stat.start);
        let end = transcript.stat.size.min(transcript.stat.start + MOST_BYTES);
        while !search.is_done() && lines.scanned() < end {
            lines.read(transcript, end.min(lines.scanned() + STEP_BYTES), |line| {
                search.take_whole(line);
                Ok(())
            })?;
        }
        if !search.is_done() {
            lines.read_unfinished(transcript, |line| {
                search.take(line);
                Ok(())
            })?;
        }

        if let Some(found) = search.found {
            return Ok(Some(found.head.with_folder_beside(transcript)));
        }
        let has_no_line = search.whole_lines == 0 && lines.scanned() == transcript.stat.size;
        if has_no_line && starts_like_json(transcript)? {
            return Ok(None);
        }
        let Some(format) = assumed else {
            bail!(Unreadable(format!("{} is in no known transcript format", transcript.location)));
        };
        Ok(Some(Self { format, context: Context::default() }))
    }

    /// A host's stream may name no session, and its records no id. Its turns must still differ from another's.
    pub fn context_or_stand_in(&self, transcript: &Transcript) -> Context {
        let stand_in = text::hash(transcript.location.key(), STAND_IN_SESSION_DIGITS);
        self.context.clone().or(Context { session: Some(stand_in), ..Context::default() })
    }

    fn with_folder_beside(mut self, transcript: &Transcript) -> Self {
        if self.context.cwd.is_none()
            && let Some(folder_beside) = self.format.folder_beside
            && let Some(path) = transcript.location.file()
        {
            self.context.cwd = folder_beside(path);
        }
        self
    }

    /// Whether later records could add nothing.
    fn is_complete(&self) -> bool {
        let has_folder_elsewhere = self.format.folder_beside.is_some();
        self.context.cwd.is_some() || (has_folder_elsewhere && self.context.session.is_some())
    }
}

struct Search<'a> {
    formats: &'a [&'static Format],
    found: Option<Found>,
    /// Those that end in a newline, and are not blank.
    whole_lines: usize,
}

struct Found {
    head: Head,
    decoding: Decoding,
}

impl Search<'_> {
    fn is_done(&self) -> bool {
        let is_complete = self.found.as_ref().is_some_and(|found| found.head.is_complete());
        is_complete || self.whole_lines >= MOST_LINES
    }

    fn take_whole(&mut self, line: Line<'_>) {
        if self.is_done() {
            return;
        }
        if line.bytes.is_none_or(|bytes| !bytes.trim_ascii().is_empty()) {
            self.whole_lines += 1;
        }
        self.take(line);
    }

    fn take(&mut self, line: Line<'_>) {
        if self.found.is_none()
            && let Some(format) = self.format_of(line)
        {
            let context = Context::default();
            let decoding = Decoding::new(format, &context);
            self.found = Some(Found { head: Head { format, context }, decoding });
        }
        let Some(Found { head, decoding }) = &mut self.found else { return };
        for event in decoding.events(line) {
            if let Kind::Context(context) = event.kind {
                head.context = std::mem::take(&mut head.context).or(context);
            }
        }
    }

    fn format_of(&self, line: Line<'_>) -> Option<&'static Format> {
        let mut found = None;
        json::records(line.bytes?, |record| {
            if found.is_none()
                && let Some(fields) = json::object::<Fields>(record)
            {
                found = self.formats.iter().copied().find(|format| (format.recognise)(&fields));
            }
            found.is_some()
        });
        found
    }
}

/// A record that is still being written starts with a brace, a byte order mark, or zeroes.
fn starts_like_json(transcript: &Transcript) -> Result<bool> {
    if transcript.stat.start > 0 {
        return Ok(true);
    }
    let opening = transcript.read(0..transcript.stat.size.min(OPENING_BYTES))?;
    Ok(opening.trim_ascii().first().is_none_or(|byte| b"{\0\xEF".contains(byte)))
}
