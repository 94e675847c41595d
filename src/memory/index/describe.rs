//! Describes a memory file by its frontmatter, or by its place, name and time where that is broken.

use jiff::Timestamp;

use crate::memory::files::document::Document;
use crate::memory::files::record;
use crate::memory::knowledge::{self, TurnSource, Understood};
use crate::memory::{Memory, Owner};
use crate::protocol::memory::{MemoryEntry, MemoryKind};
use crate::redact::{Redacted, Redactor};
use crate::{clock, disk, text};

/// In characters. A person can write anything in frontmatter.
const LONGEST_FIELD: usize = 200;
/// As many as a turn's own id has.
const ID_DIGITS: usize = 16;

/// What the name of a turn's file says, as in `TIME-ID-some-words`.
#[derive(Default)]
struct NameParts<'a> {
    created_at: Option<Timestamp>,
    id: Option<&'a str>,
}

impl<'a> NameParts<'a> {
    fn parse(stem: &'a str) -> Self {
        let mut parts = stem.split('-');
        match parts.next().and_then(|time| time.parse().ok()) {
            Some(created_at) => Self { created_at: Some(created_at), id: parts.next() },
            None => Self::default(),
        }
    }
}

/// The id of the turn whose file this is, if it still has the name that it was given.
pub fn id_in_name(path: &str) -> Option<&str> {
    NameParts::parse(path.rsplit('/').next()?).id
}

pub fn describe(
    path: &str,
    document: &Document,
    modified_at: Timestamp,
    redactor: &Redactor,
) -> MemoryEntry {
    let owner = Owner::of_path(path);
    let stem = path.rsplit('/').next().unwrap_or(path).trim_end_matches(".md");
    let name = NameParts::parse(stem);
    let stated_time = document.get("created").and_then(|time| time.parse().ok());
    let list = |key: &str| -> Vec<Redacted> {
        document.list(key).iter().map(|item| redactor.redact(item)).collect()
    };
    let common = MemoryEntry {
        path: path.into(),
        project: if owner == Owner::Global { None } else { Some(owner.name().to_owned()) },
        created: stated_time.or(name.created_at).unwrap_or(clock::whole_seconds(modified_at)),
        topics: list("topics"),
        files: list("files"),
        unverified: list("unverified"),
        ..MemoryEntry::default()
    };
    if Owner::is_path_of_note(path) {
        return MemoryEntry {
            id: format!("{}/{stem}", owner.name()),
            kind: MemoryKind::Note,
            title: redactor.preview(stem, LONGEST_FIELD),
            ..common
        };
    }
    let id = name.id.or(document.get("id"));
    let heading = document.body.lines().find_map(|line| line.strip_prefix("# "));
    let title = document.get("title").or(heading).unwrap_or(stem);
    let field = |key: &str| document.get(key).map(|value| text::one_line(value, LONGEST_FIELD));
    MemoryEntry {
        id: id.map_or_else(|| text::hash(path, ID_DIGITS), str::to_owned),
        kind: MemoryKind::Turn,
        title: redactor.preview(title, LONGEST_FIELD),
        provider: field("provider"),
        session: field("session"),
        branch: document.get("branch").map(|branch| redactor.preview(branch, LONGEST_FIELD)),
        summary: field("summary"),
        rewound: record::is_rewound(document),
        changed: if document.has("changed") { Some(list("changed")) } else { None },
        commits: list("commits"),
        ..common
    }
}

pub fn source_of(entry: &MemoryEntry, modified_at: Timestamp) -> TurnSource {
    let path = entry.relative_path().to_owned();
    TurnSource { id: entry.id.clone(), created: entry.created, path, modified_at }
}

/// Reads a turn's file past the index. `None` if it is gone, or the turn was rewound.
pub fn read_turn(memory: &Memory, path: &str) -> Option<Understood> {
    let modified_at = clock::from_system(disk::modified_at(&memory.path(path))?);
    let document = Document::parse(&memory.redactor().redact(&memory.text(path).ok()?));
    let entry = describe(path, &document, modified_at, memory.redactor());
    if entry.rewound {
        None
    } else {
        Some(knowledge::understand(&document, source_of(&entry, modified_at)))
    }
}
