//! Lists subagents that each have an `agent-<id>.jsonl` and an `agent-<id>.meta.json`.

use std::path::{Path, PathBuf};

use crate::disk;
use crate::transcript::subagent_files::{FileRole, SideFile};

/// Some versions ran compaction and prompt suggestions as subagents, which the user never sees.
const INTERNAL_ID_PREFIXES: [&str; 2] = ["acompact", "aprompt_suggestion"];

const PREFIX: &str = "agent-";

/// Whether a file is a subagent's, by its name alone.
pub fn is_agent_file(path: &Path) -> bool {
    disk::name_of(path).starts_with(PREFIX)
}

pub fn subagents_in(folder: &Path, role: &FileRole) -> Vec<SideFile> {
    disk::entries(folder).filter_map(|entry| subagent_file(entry.path(), role)).collect()
}

/// The file that describes the subagent whose transcript is at `path`.
pub fn meta_path(path: &Path) -> PathBuf {
    path.with_extension("meta.json")
}

fn subagent_file(path: PathBuf, role: &FileRole) -> Option<SideFile> {
    let id = disk::name_of(&path).strip_prefix(PREFIX)?.strip_suffix(".jsonl")?.to_owned();
    if INTERNAL_ID_PREFIXES.iter().any(|prefix| id.starts_with(prefix)) {
        return None;
    }
    let companions = [meta_path(&path)];
    SideFile::new(id, role.clone(), path, &companions)
}
