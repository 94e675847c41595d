//! Reads the files that Qwen Code keeps for a session's subagents.

use std::path::{Path, PathBuf};

use crate::disk;
use crate::providers::shared::{agent_files, tools};
use crate::transcript::SubagentNews;
use crate::transcript::json::{self, Fields};
use crate::transcript::subagent_files::{self, FileRole, Reach, SideFile, SubagentFiles};

pub struct QwenSubagents;

impl SubagentFiles for QwenSubagents {
    /// `projects/<slug>/subagents/<session>`, for `projects/<slug>/chats/<session>.jsonl`.
    fn folder(&self, transcript: &Path) -> Option<PathBuf> {
        Some(disk::folder_of(transcript).with_file_name("subagents").join(transcript.file_stem()?))
    }

    fn list(&self, transcript: &Path, _: Reach) -> Vec<SideFile> {
        match self.folder(transcript) {
            Some(folder) => agent_files::subagents_in(&folder, &FileRole::Subagent),
            None => Vec::new(),
        }
    }

    fn describe(&self, file: &SideFile, _: &Path) -> Vec<SubagentNews> {
        let meta = subagent_files::read_text(&agent_files::meta_path(&file.path));
        let meta: Fields = json::object(meta.trim()).unwrap_or_default();
        // The transcript knows a subagent only by its call, so without this link it would be listed twice.
        let Some(call) = meta.get("toolUseId").string() else { return Vec::new() };
        vec![SubagentNews {
            alias: Some(call),
            name: meta.get("description").string(),
            state: tools::run_state(meta.get("status").word()),
            ..file.news()
        }]
    }
}
