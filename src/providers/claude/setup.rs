//! What setup installs for Claude Code.

use std::path::{Path, PathBuf};

use crate::providers::provider::Provider;
use crate::setup::json_hooks::{self, TimeoutUnit};
use crate::setup::launcher::Launcher;
use crate::setup::{Offer, Part, Target, allowed_tools, mcp_server};

const SETTINGS_FILE: &str = "settings.json";
const EVENTS: &[&str] = &["UserPromptSubmit", "Stop", "StopFailure", "SessionEnd"];

pub fn targets(claude: &dyn Provider, root: &Path, launcher: &Launcher) -> Vec<Target> {
    let commands = claude.hook_commands(launcher);
    let mut hooks = json_hooks::for_events(&commands, EVENTS, TimeoutUnit::Seconds);
    hooks.push(json_hooks::that_waits(&commands, "PermissionRequest"));
    let mut server = mcp_server::entry(launcher);
    server["type"] = "stdio".into();
    vec![
        Target {
            path: root.join(SETTINGS_FILE),
            purpose: format!("hooks for {}", claude.title()),
            parts: vec![Part::Hooks(hooks)],
        },
        Target {
            path: servers_file(claude, root),
            purpose: format!("the MCP server for {}", claude.title()),
            parts: vec![Part::JsonServer(server)],
        },
    ]
}

pub fn offers(root: &Path) -> Vec<Offer> {
    vec![allowed_tools::offer(root.join(SETTINGS_FILE), allowed_tools::json_rules())]
}

/// `.claude.json` lies beside the usual root, but inside one that the environment names.
fn servers_file(claude: &dyn Provider, root: &Path) -> PathBuf {
    let is_usual = claude.usual_root().as_deref() == Some(root);
    let is_named = claude.root_from_env().as_deref() == Some(root);
    if is_usual && !is_named { root.with_extension("json") } else { root.join(".claude.json") }
}
