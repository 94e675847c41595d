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
    pub provider_shown: ProviderShown,
    /// Turn ids are made from this. It is the provider that the first known record looked like, so
    /// that nothing which is learned later changes an id.
    pub id_prefix: &'static str,
}

/// Whether a record has shown which CLI wrote the transcript. If none has, the format is a guess.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProviderShown {
    Yes,
    NotYet,
    /// All the records that are looked at have been written.
    Never,
}

impl Head {
    /// For a transcript that is known to be in `format`.
    pub fn of(format: &'static Format) -> Self {
        Self {
            format,
            context: Context::default(),
            provider_shown: ProviderShown::Yes,
            id_prefix: format.provider,
        }
    }

    /// The CLI that wrote it, unless that is a guess.
    pub fn shown_provider(&self) -> Option<&'static str> {
        if self.provider_shown == ProviderShown::Yes { Some(self.format.provider) } else { None }
    }

    /// `None` while there is no whole record yet. The first of `formats` that knows a record wins,
    /// and `assumed` serves if none does, or if no record shows which CLI wrote the stream.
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

        let is_full = search.whole_lines >= MOST_LINES || end < transcript.stat.size;
        let unshown = if is_full { ProviderShown::Never } else { ProviderShown::NotYet };
        if let Some(Found { mut head, .. }) = search.found {
            if head.shown_provider().is_none() {
                head.provider_shown = unshown;
                head.format = assumed.filter(|format| format.is_stream()).unwrap_or(head.format);
            }
            return Ok(Some(head.with_folder_beside(transcript)));
        }
        let has_no_line = search.whole_lines == 0 && lines.scanned() == transcript.stat.size;
        if has_no_line && starts_like_json(transcript)? {
            return Ok(None);
        }
        let Some(format) = assumed else {
            bail!(Unreadable(format!("{} is in no known transcript format", transcript.location)));
        };
        Ok(Some(Self { provider_shown: unshown, ..Self::of(format) }))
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
        if self.shown_provider().is_none() {
            return false;
        }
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
        if self.found.as_ref().is_none_or(|found| found.head.shown_provider().is_none())
            && let Some(recognised) = self.recognise(line)
        {
            self.note(recognised);
        }
        let Some(Found { head, decoding }) = &mut self.found else { return };
        for event in decoding.events(line) {
            if let Kind::Context(context) = event.kind {
                head.context = std::mem::take(&mut head.context).or(context);
            }
        }
    }

    fn note(&mut self, Recognised { format, provider_shown }: Recognised) {
        let decoding = || Decoding::new(format, &Context::default());
        let Some(found) = &mut self.found else {
            let head = Head { provider_shown, ..Head::of(format) };
            self.found = Some(Found { head, decoding: decoding() });
            return;
        };
        found.head.provider_shown = provider_shown;
        if provider_shown == ProviderShown::Yes && format.provider != found.head.format.provider {
            found.head.format = format;
            found.decoding = decoding();
        }
    }

    fn recognise(&self, line: Line<'_>) -> Option<Recognised> {
        let mut found = None;
        json::records(line.bytes?, |record| {
            if found.is_none()
                && let Some(fields) = json::object::<Fields>(record)
            {
                found = Recognised::among(self.formats, &fields);
            }
            found.is_some()
        });
        found
    }
}

#[derive(Clone, Copy)]
struct Recognised {
    format: &'static Format,
    provider_shown: ProviderShown,
}

impl Recognised {
    fn among(formats: &[&'static Format], record: &Fields) -> Option<Self> {
        let format = formats.iter().copied().find(|format| (format.recognise)(record))?;
        let is_shown = (format.shows_provider)(record);
        let provider_shown = if is_shown { ProviderShown::Yes } else { ProviderShown::NotYet };
        Some(Self { format, provider_shown })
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
