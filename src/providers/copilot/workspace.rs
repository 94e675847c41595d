//! A session's folder, `<root>/session-state/<session>`, and the `workspace.yaml` in it.

use std::path::{Path, PathBuf};

use crate::providers::names::{SessionName, SessionNames};
use crate::{disk, text};

pub const SESSIONS: &str = "session-state";
pub const TRANSCRIPT: &str = "events.jsonl";
const WORKSPACE_FILE: &str = "workspace.yaml";
const LARGEST_FILE_BYTES: u64 = 256 << 10;

pub fn folder(root: &Path, session: &str) -> PathBuf {
    root.join(SESSIONS).join(session)
}

#[derive(Default)]
pub struct Workspace {
    pub cwd: Option<PathBuf>,
    pub name: Option<SessionName>,
}

impl Workspace {
    /// A file that cannot be read says nothing.
    pub fn read(folder: &Path) -> Self {
        let bytes = disk::read_capped(&folder.join(WORKSPACE_FILE), LARGEST_FILE_BYTES);
        let content = text::decode(&bytes.unwrap_or_default());
        let is_custom = value_of("user_named", &content).is_some_and(|value| value == "true");
        Self {
            cwd: value_of("cwd", &content).map(PathBuf::from),
            name: value_of("name", &content).map(|text| SessionName { text, is_custom }),
        }
    }
}

/// Only a value on one line is read. A longer one is the start of a prompt, which is known anyway.
fn value_of(key: &str, content: &str) -> Option<String> {
    let value = content.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": "))?.trim();
    match value.chars().next()? {
        '"' => serde_json::from_str(value).ok(),
        '\'' => Some(value[1..].strip_suffix('\'')?.replace("''", "'")),
        '|' | '>' => None,
        _ => Some(value.to_owned()),
    }
}

pub struct WorkspaceFiles;

impl SessionNames for WorkspaceFiles {
    fn file(&self, _: &Path, transcript: &Path) -> PathBuf {
        transcript.with_file_name(WORKSPACE_FILE)
    }

    fn name_of(&self, root: &Path, session: &str) -> Option<SessionName> {
        text::check_name("session", session).ok()?;
        Workspace::read(&folder(root, session)).name
    }
}
