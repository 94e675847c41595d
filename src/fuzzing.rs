//! What the targets in `fuzz/` run. Each panics if a promise is broken. Only fuzzing and tests compile this.

use std::io::Write;

use crate::conversation::Conversation;
use crate::conversation::turn::Turns;
use crate::memory::files::document::{self, Document};
use crate::memory::files::record;
use crate::memory::files::summary::Summary;
use crate::memory::search::recall::{self, Query};
use crate::memory::{Memory, Owner, notes};
use crate::transcript::hidden::NoAnnouncements;
use crate::transcript::{Event, Format, Head, Location, Reader, Start, Transcript};
use crate::{redact, text};

fn events(format: &'static Format, bytes: &[u8], piece: usize) -> Vec<Event> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let location = Location::File(file.path().to_owned());
    let mut reader = crate::sources::reading::reader(
        &crate::sources::reading::open(&location).unwrap(),
        &Head { format, context: Default::default() },
        Start::Beginning,
    )
    .unwrap();
    let mut events = Vec::new();
    for piece in bytes.chunks(piece).chain([&b"\n"[..]]) {
        file.write_all(piece).unwrap();
        reader
            .read(
                &crate::sources::reading::open(&location).unwrap(),
                &NoAnnouncements,
                u64::MAX,
                &mut |event| events.push(event),
            )
            .unwrap();
    }
    events
}

pub fn framing(bytes: &[u8]) {
    let piece = bytes.len() / 4 + usize::from(bytes.first().copied().unwrap_or(0)) % 16 + 1;
    assert_eq!(
        events(&crate::providers::ALL[0].formats()[0], bytes, piece),
        events(&crate::providers::ALL[0].formats()[0], bytes, usize::MAX)
    );
}

/// No text of a turn may become a heading of its file.
pub fn decoder(format: &str, bytes: &[u8]) {
    let format = crate::providers::format_named(format).unwrap();
    let (mut conversation, mut turns, now) = (
        Conversation::default(),
        Turns::new(format.provider, Default::default(), None, &redact::Redactor::default()),
        Default::default(),
    );
    for event in events(format, bytes, usize::MAX) {
        conversation.apply(event.clone(), now);
        turns.apply(event, now);
    }
    assert!(
        conversation
            .digest
            .render()
            .is_none_or(|digest| digest.chars().count() <= 6000 && digest.lines().count() <= 14)
    );
    if let Some(turn) = turns.latest() {
        let document =
            Document::unedited(record::plain(turn, "agent", "provider").sealed().as_bytes())
                .unwrap();
        assert!(
            document::outline(&document.body)
                .iter()
                .skip(1)
                .all(|section| record::STANDARD_HEADINGS.contains(&section.heading.as_str()))
        );
    }
}

/// Whatever comes before it, a key on a line of its own never survives.
pub fn redactor(bytes: &[u8]) {
    let (text, key) = (String::from_utf8_lossy(bytes), format!("ghp_{}", "Zq7xLeak".repeat(5)));
    assert!(
        text::printable(&text).contains("Zq7xLeak")
            || !redact::redact(&format!("{text}\n{key}\n{text}")).contains("Zq7xLeak")
    );
    assert!(redact::preview(&text, 240).chars().count() <= 240);
}

pub fn frontmatter(bytes: &[u8]) {
    let content = text::decode(bytes);
    let document = Document::parse(&content);
    assert!(content.ends_with(&document.body));
    for section in document::outline(&document.body) {
        document::section(&document.body, &section.heading);
    }
    if let Ok(summary) = Summary::repair(&content) {
        assert!(summary.markdown.starts_with("# "));
        summary.unverified(&content);
    }
}

pub fn query(bytes: &[u8]) {
    thread_local! {
        static STORED: (Memory, tempfile::TempDir) = {
            let folder = tempfile::tempdir().unwrap();
            let memory = Memory::of(&crate::home::Home::at(folder.path()));
            notes::save(&memory, &Owner::Global, "note", "# a\nparse_config 用户身份 near or 1.2", notes::Author::User).unwrap();
            (memory, folder)
        };
    }
    let query = Query {
        text: String::from_utf8_lossy(bytes).into_owned(),
        agent: "agent".into(),
        limit: 5,
        ..Query::default()
    };
    STORED.with(|(memory, _)| recall::search(memory, &query).unwrap());
    let _ = recall::time_limit(&query.text, true, Default::default());
}

/// Each file of `tests/fixtures/fuzz` once broke a target.
#[test]
fn what_once_broke_a_target_passes() {
    let found: Vec<_> =
        crate::disk::entries(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/fuzz").as_ref())
            .collect();
    assert!(!found.is_empty());
    for bytes in found.iter().map(|entry| std::fs::read(entry.path()).unwrap()) {
        [framing, redactor, frontmatter, query].iter().for_each(|target| target(&bytes));
        ["claude", "codex", "qwen", "gemini"].iter().for_each(|format| decoder(format, &bytes));
    }
}
