//! Where Codex keeps its sessions: `<root>/sessions/<year>/<month>/<day>/rollout-<time>-<id>.jsonl`.

use std::path::Path;

use super::formats::FORMATS;
use crate::disk;
use crate::providers::shared::file_layout::{ANY, FileLayout};
use crate::providers::shared::session_ids::FirstRecord;

pub const CODEX_HOME: &str = "CODEX_HOME";
/// In the user's home.
pub const USUAL_ROOT: &str = ".codex";
const BEFORE_ID: usize = "rollout-2026-03-07T14-00-00-".len();

pub static LAYOUT: FileLayout = FileLayout {
    folders: &["sessions", ANY, ANY, ANY],
    is_transcript: is_rollout,
    session_of: |path| FIRST_RECORD.session_of(path),
    read_document: None,
};

/// Archiving moves a rollout here, under the same name.
pub static ARCHIVE: FileLayout = FileLayout { folders: &["archived_sessions"], ..LAYOUT };

static FIRST_RECORD: FirstRecord =
    FirstRecord { formats: &FORMATS, read_document: |_| None, id_in_name };

fn is_rollout(name: &str) -> bool {
    name.starts_with("rollout-") && (name.ends_with(".jsonl") || name.ends_with(".jsonl.zst"))
}

/// The session's id in a rollout's name. After a backtrack, an underscore and a second id follow it.
pub fn ids_of(path: &Path) -> &str {
    let name = disk::name_of(path);
    let ids = if is_rollout(name) { name.get(BEFORE_ID..) } else { None };
    ids.and_then(|ids| ids.split('.').next()).unwrap_or_default()
}

fn id_in_name(path: &Path) -> Option<String> {
    Some(ids_of(path).split('_').next().filter(|id| !id.is_empty())?.to_owned())
}
