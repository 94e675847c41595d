//! What setup installs for Claude Code.

use std::path::{Path, PathBuf};

use crate::providers::provider::Provider;
use crate::setup::json_hooks::{self, TimeoutUnit};
use crate::setup::launcher::Launcher;
use crate::setup::{Part, Target, mcp_server};

const EVENTS: &[&str] =
    &["UserPromptSubmit", "PermissionRequest", "Stop", "StopFailure", "SessionEnd"];

pub fn targets(claude: &dyn Provider, root: &Path, launcher: &Launcher) -> Vec<Target> {
    let commands = claude.hook_commands(launcher);
    let hooks = json_hooks::for_events(&commands, EVENTS, TimeoutUnit::Seconds);
    let mut server = mcp_server::entry(launcher);
    server["type"] = "stdio".into();
    vec![
        Target {
            path: root.join("settings.json"),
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

/// `.claude.json` lies beside the usual root, but inside one that the environment names.
fn servers_file(claude: &dyn Provider, root: &Path) -> PathBuf {
    let is_usual = claude.usual_root().as_deref() == Some(root);
    let is_named = claude.root_from_env().as_deref() == Some(root);
    if is_usual && !is_named { root.with_extension("json") } else { root.join(".claude.json") }
}
