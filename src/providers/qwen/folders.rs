//! Where Qwen Code keeps its sessions: `<root>/projects/<folder>/chats/<session>.jsonl`.

use crate::providers::shared::file_layout::{ANY, FileLayout};
use crate::providers::shared::session_ids;

pub static LAYOUT: FileLayout = FileLayout {
    folders: &["projects", ANY, "chats"],
    is_transcript: |name| name.ends_with(".jsonl"),
    session_of: session_ids::from_file_name,
    read_document: None,
};
