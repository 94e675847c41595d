//! What the targets in `fuzz/` run. Each panics if a promise is broken. Only fuzzing and tests compile this.

#![expect(clippy::unwrap_used, reason = "a panic is how a fuzz target reports")]

use std::io::Write;

use jiff::Timestamp;
use tempfile::{NamedTempFile, TempDir};

use crate::conversation::Conversation;
use crate::conversation::turn::Turns;
use crate::home::Home;
use crate::memory::files::document::{self, Document};
use crate::memory::files::summary::Summary;
use crate::memory::files::{layout, record};
use crate::memory::search::dates::{self, Calendar};
use crate::memory::search::recall::{self, Query};
use crate::memory::{Memory, Owner, notes};
use crate::redact::Redactor;
use crate::sources::reading;
use crate::transcript::hidden::NoAnnouncements;
use crate::transcript::{Context, Event, Format, Head, Location, Start};
use crate::{providers, text};

/// Appends `bytes` to a file in pieces, reading after each.
fn events(format: &'static Format, bytes: &[u8], piece_bytes: usize) -> Vec<Event> {
    let mut file = NamedTempFile::new().unwrap();
    let location = Location::File(file.path().to_owned());
    let head = Head::of(format);
    let mut reader =
        reading::reader(&reading::open(&location).unwrap(), &head, Start::Beginning).unwrap();
    let mut events = Vec::new();
    for piece in bytes.chunks(piece_bytes).chain([&b"\n"[..]]) {
        file.write_all(piece).unwrap();
        let transcript = reading::open(&location).unwrap();
        reader
            .read(&transcript, &NoAnnouncements, u64::MAX, &mut |event| events.push(event))
            .unwrap();
    }
    events
}

/// Where the writes of a transcript are cut makes no difference to its events.
pub fn framing(bytes: &[u8]) {
    let format = &providers::ALL[0].formats()[0];
    let piece_bytes = bytes.len() / 4 + usize::from(bytes.first().copied().unwrap_or(0)) % 16 + 1;
    assert_eq!(events(format, bytes, piece_bytes), events(format, bytes, usize::MAX));
}

/// In every format, a digest stays small, and no text of a turn becomes a heading of its file.
pub fn decoders(bytes: &[u8]) {
    for format in providers::formats() {
        decoder(format, bytes);
    }
}

fn decoder(format: &'static Format, bytes: &[u8]) {
    let redactor = Redactor::default();
    let mut conversation = Conversation::default();
    let mut turns = Turns::new(format.provider, Context::default(), None, &redactor);
    for event in events(format, bytes, usize::MAX) {
        conversation.apply(event.clone(), Timestamp::UNIX_EPOCH, &redactor);
        turns.apply(event, Timestamp::UNIX_EPOCH);
    }
    if let Some(digest) = conversation.digest.render() {
        assert!(digest.chars().count() <= 6000 && digest.lines().count() <= 14);
    }
    let Some(turn) = turns.latest() else { return };
    let sealed = record::plain(turn, "project", "provider", &redactor).sealed();
    let document = Document::unedited(sealed.as_bytes()).unwrap();
    for section in document::outline(&document.body).iter().skip(1) {
        assert!(layout::STANDARD_HEADINGS.contains(&section.heading.as_str()));
    }
}

/// Whatever comes before it, a key on a line of its own never survives.
pub fn redactor(bytes: &[u8]) {
    let redactor = Redactor::default();
    let text = String::from_utf8_lossy(bytes);
    let key = format!("ghp_{}", "Zq7xLeak".repeat(5));
    if !text::printable(&text).contains("Zq7xLeak") {
        assert!(!redactor.redact(&format!("{text}\n{key}\n{text}")).contains("Zq7xLeak"));
    }
    assert!(redactor.preview(&text, 240).chars().count() <= 240);
}

/// Any file parses without losing its body, and a repaired summary starts with its title.
pub fn frontmatter(bytes: &[u8]) {
    let content = text::decode(bytes);
    let document = Document::parse(&content);
    assert!(content.ends_with(&document.body));
    for section in document::outline(&document.body) {
        document::section(&document.body, &section.heading);
    }
    if let Ok(summary) = Summary::repair(&content, &Redactor::default()) {
        assert!(summary.markdown.starts_with("# "));
        summary.unverified(&content);
    }
}

struct OneNote {
    memory: Memory,
    _folder: TempDir,
}

impl OneNote {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let memory = Memory::new(&Home::at(folder.path()), &Redactor::default());
        let text = "# a\nparse_config 用户身份 near or 1.2";
        notes::save(&memory, &Owner::Global, "note", text, notes::Author::User).unwrap();
        Self { memory, _folder: folder }
    }
}

/// No question makes a search fail.
pub fn query(bytes: &[u8]) {
    thread_local! {
        static STORED: OneNote = OneNote::new();
    }
    let text = String::from_utf8_lossy(bytes).into_owned();
    let _ = dates::parse_until(&text, &Calendar::system(Timestamp::UNIX_EPOCH));
    let query = Query { text, project: "project".into(), limit: 5, ..Query::default() };
    STORED.with(|stored| recall::search(&stored.memory, &query).unwrap());
}

/// Each file of `tests/fixtures/fuzz` once broke a target.
#[test]
fn what_once_broke_a_target_passes() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/fuzz");
    let found: Vec<_> = crate::disk::entries(folder.as_ref()).collect();
    assert!(!found.is_empty());
    for entry in found {
        let bytes = std::fs::read(entry.path()).unwrap();
        for target in [framing, decoders, redactor, frontmatter, query] {
            target(&bytes);
        }
    }
}
