//! Where Claude Code keeps its sessions: `<root>/projects/<folder>/<session>.jsonl`.

use std::path::PathBuf;

use crate::home;
use crate::providers::shared::file_layout::{ANY, FileLayout};
use crate::providers::shared::session_ids;

pub const CONFIG_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

pub static LAYOUT: FileLayout = FileLayout {
    folders: &["projects", ANY],
    is_transcript: |name| name.ends_with(".jsonl") && !name.starts_with("agent-"),
    session_of: session_ids::from_file_name,
    read_document: None,
};

pub fn usual_root() -> Option<PathBuf> {
    Some(home::user_home()?.join(".claude"))
}
