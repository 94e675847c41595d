//! What setup installs for Qwen Code.

use std::path::{Path, PathBuf};

use crate::home;
use crate::providers::provider::Provider;
use crate::setup::json_hooks::{self, TimeoutUnit};
use crate::setup::launcher::Launcher;
use crate::setup::{Offer, Part, Target, allowed_tools, mcp_server};

/// It moves both the settings and the sessions.
pub const HOME_VARIABLE: &str = "QWEN_HOME";
/// It moves the sessions, but not the settings.
pub const RUNTIME_VARIABLE: &str = "QWEN_RUNTIME_DIR";
pub const SETTINGS_FILE: &str = "settings.json";
const EVENTS: &[&str] =
    &["UserPromptSubmit", "PermissionRequest", "Stop", "StopFailure", "SessionEnd"];

pub fn targets(qwen: &dyn Provider, root: &Path, launcher: &Launcher) -> Vec<Target> {
    let commands = qwen.hook_commands(launcher);
    let hooks = json_hooks::for_events(&commands, EVENTS, TimeoutUnit::Seconds);
    vec![Target {
        path: settings_folder(qwen, root).join(SETTINGS_FILE),
        purpose: format!("hooks and the MCP server for {}", qwen.title()),
        parts: vec![Part::Hooks(hooks), Part::JsonServer(mcp_server::entry(launcher))],
    }]
}

pub fn offers(qwen: &dyn Provider, root: &Path) -> Vec<Offer> {
    let path = settings_folder(qwen, root).join(SETTINGS_FILE);
    vec![allowed_tools::offer(path, allowed_tools::json_rules())]
}

fn settings_folder(qwen: &dyn Provider, root: &Path) -> PathBuf {
    if home::path_variable(RUNTIME_VARIABLE).as_deref() != Some(root) {
        return root.to_owned();
    }
    let folder = home::path_variable(HOME_VARIABLE).or_else(|| qwen.usual_root());
    folder.unwrap_or_else(|| root.to_owned())
}
