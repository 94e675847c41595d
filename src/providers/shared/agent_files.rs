//! Subagents that each have an `agent-<id>.jsonl` and an `agent-<id>.meta.json`.

use std::path::{Path, PathBuf};

use crate::disk;
use crate::transcript::subagent_files::{Kept, SideFile};

pub fn agents_in(folder: &Path, kept: &Kept) -> Vec<SideFile> {
    let agent = |path: PathBuf| {
        let id = disk::name_of(&path).strip_prefix("agent-")?.strip_suffix(".jsonl")?.to_owned();
        // Compaction and prompt suggestions ran as agents in some versions.
        if id.starts_with("acompact") || id.starts_with("aprompt_suggestion") {
            return None;
        }
        SideFile::new(id, kept.clone(), path.clone(), &[path.with_extension("meta.json")])
    };
    disk::entries(folder).filter_map(|entry| agent(entry.path())).collect()
}
