//! Where Codex keeps its sessions: `<root>/sessions/<year>/<month>/<day>/rollout-<time>-<id>.jsonl`.

use std::path::Path;

use super::formats::FORMATS;
use crate::disk;
use crate::providers::shared::file_layout::{ANY, FileLayout};
use crate::providers::shared::session_ids::FirstRecord;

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

/// After a backtrack, an underscore and a second id follow the session's.
fn id_in_name(path: &Path) -> Option<String> {
    let ids = disk::name_of(path).get(BEFORE_ID..)?;
    Some(ids.split(['_', '.']).next()?.to_owned())
}
