//! What setup installs for Gemini CLI.

use std::path::Path;

use crate::providers::provider::Provider;
use crate::setup::json_hooks::{self, TimeoutUnit};
use crate::setup::launcher::Launcher;
use crate::setup::{Part, Target, mcp_server};

const EVENTS: &[&str] = &["BeforeAgent", "Notification", "AfterAgent", "SessionEnd"];

pub fn targets(gemini: &dyn Provider, root: &Path, launcher: &Launcher) -> Vec<Target> {
    let commands = gemini.hook_commands(launcher);
    let hooks = json_hooks::for_events(&commands, EVENTS, TimeoutUnit::Milliseconds);
    vec![Target {
        path: root.join("settings.json"),
        purpose: format!("hooks and the MCP server for {}", gemini.title()),
        parts: vec![Part::Hooks(hooks), Part::JsonServer(mcp_server::entry(launcher))],
    }]
}
