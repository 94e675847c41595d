//! Whose turn this is, and whether it may be recorded, shown or sent, and to which account.

use std::path::Path;
use std::sync::Arc;

use crate::redact::Redactor;
use crate::redact::scrubbed::ScrubList;
use crate::settings::Settings;

#[derive(Clone, Default)]
pub struct Policy {
    pub settings: Arc<Settings>,
    pub redactor: Redactor,
}

impl Policy {
    pub fn new(settings: Settings, scrubbed: ScrubList) -> Self {
        let patterns = settings.privacy.redact.iter().map(|pattern| pattern.0.clone()).collect();
        Self { settings: Arc::new(settings), redactor: Redactor::new(patterns, scrubbed) }
    }

    /// The project that a command, a hook or an MCP server serves.
    pub fn project_of_caller(&self, named: Option<&str>, folder: &Path) -> String {
        named.map_or_else(|| crate::project::agent_of(folder, &self.settings), str::to_owned)
    }

    /// Whether a note may be saved for work in `folder`.
    pub fn may_remember_in(&self, folder: &Path) -> Result<(), &'static str> {
        if self.settings.excludes(folder) {
            Err("its folder is in privacy.exclude")
        } else {
            Ok(())
        }
    }

    /// Whether another agent may be told of this block.
    pub fn may_show_to_agents(&self, block: &crate::protocol::Block) -> bool {
        !block.cwd.as_ref().is_some_and(|cwd| self.settings.excludes(cwd))
    }
}
