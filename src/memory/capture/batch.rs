//! What recording tells its caller.

use std::path::PathBuf;

use crate::memory::Memory;
use crate::memory::files::document::Document;
use crate::memory::files::sections::GOAL_FIELD;
use crate::redact::Redacted;

/// What came of one batch of turns.
#[derive(Default)]
pub struct Batch {
    pub written: Vec<WrittenTurn>,
    /// How many turns had been recorded before.
    pub known: usize,
    /// How many turns the policy kept out of memory.
    pub left_out: usize,
    /// How many summaries were queued.
    pub queued: usize,
    /// The size of the text that those summaries will be made of.
    pub queued_bytes: usize,
    /// How far the transcript has been read.
    pub read_offset: u64,
    /// The transcript may hold more finished turns.
    pub has_more: bool,
}

/// A turn whose file has just been written.
pub struct WrittenTurn {
    /// It is absolute.
    pub path: PathBuf,
    pub id: String,
    pub project: String,
    pub title: Redacted,
    /// `plain` or `model`, as in the file.
    pub summary: String,
    /// What its summary says that the whole session is for.
    pub goal: Option<Redacted>,
}

impl WrittenTurn {
    pub(super) fn new(memory: &Memory, relative_path: &str, document: &Document) -> Self {
        let field = |key| document.get(key).unwrap_or_default();
        Self {
            path: memory.path(relative_path),
            id: field("id").to_owned(),
            project: field("agent").to_owned(),
            title: memory.redactor().redact(field("title")),
            summary: field("summary").to_owned(),
            goal: document.get(GOAL_FIELD).map(|goal| memory.redactor().redact(goal)),
        }
    }
}
