//! What setup installs for Gemini CLI.

use std::path::Path;

use crate::providers::provider::Provider;
use crate::setup::json_hooks::{self, TimeoutUnit};
use crate::setup::launcher::Launcher;
use crate::setup::mcp_server::{READ_ONLY_TOOLS, SERVER_NAME};
use crate::setup::{Offer, Part, Target, allowed_tools, mcp_server};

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

/// The rules have the lowest priority, so that any of the user's own win.
pub fn offers(root: &Path) -> Vec<Offer> {
    let mut rules = String::from("# `panewise setup --remove` deletes this file.\n");
    for tool in READ_ONLY_TOOLS {
        rules += &format!(
            "\n[[rule]]\nmcpName = \"{SERVER_NAME}\"\ntoolName = \"{tool}\"\n\
             decision = \"allow\"\npriority = 0\n"
        );
    }
    vec![allowed_tools::offer(root.join("policies/panewise.toml"), Part::Whole(rules))]
}
