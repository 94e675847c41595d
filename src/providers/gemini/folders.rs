//! Where Gemini CLI keeps its sessions: `<root>/tmp/<project>/chats/session-<time>-<short id>.jsonl`.

use super::formats::{FORMATS, document_as_lines};
use crate::providers::shared::file_layout::{ANY, FileLayout};
use crate::providers::shared::session_ids::{self, FirstRecord};

pub static LAYOUT: FileLayout = FileLayout {
    folders: &["tmp", ANY, "chats"],
    is_transcript,
    session_of: |path| FIRST_RECORD.session_of(path),
    read_document: Some(document_as_lines),
};

static FIRST_RECORD: FirstRecord = FirstRecord {
    formats: &FORMATS,
    read_document: document_as_lines,
    id_in_name: session_ids::from_file_name,
};

fn is_transcript(name: &str) -> bool {
    name.starts_with("session-") && (name.ends_with(".jsonl") || name.ends_with(".json"))
}
