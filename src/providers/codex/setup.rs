//! What setup installs for Codex, and `doctor`'s check that the user has trusted the hooks.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::providers::provider::Provider;
use crate::setup::json_hooks::{self, HandlerPosition, SESSION_START, TimeoutUnit};
use crate::setup::launcher::Launcher;
use crate::setup::{Part, Target, mcp_server, text_file};

pub const TRUST_ADVICE: &str = "Codex skips hooks until you trust them: start `codex`, and accept panewise's hooks when it asks.";
const EVENTS: &[&str] = &["UserPromptSubmit", "PermissionRequest", "Stop"];
const CONFIG_FILE: &str = "config.toml";

pub fn targets(codex: &dyn Provider, root: &Path, launcher: &Launcher) -> Vec<Target> {
    let commands = codex.hook_commands(launcher);
    let mut hooks = json_hooks::for_events(&commands, EVENTS, TimeoutUnit::Seconds);
    for delivering in hooks.iter_mut().filter(|hooks| hooks.event == SESSION_START) {
        for handler in &mut delivering.handlers {
            // Otherwise Codex cuts the middle out of anything over about 10,000 characters.
            handler["additionalContextLimit"] = 0.into();
        }
    }
    vec![
        Target {
            path: root.join("hooks.json"),
            purpose: format!("hooks for {}", codex.title()),
            parts: vec![Part::Hooks(hooks)],
        },
        Target {
            path: root.join(CONFIG_FILE),
            purpose: format!("the MCP server for {}", codex.title()),
            parts: vec![Part::TomlServer(mcp_server::entry(launcher))],
        },
    ]
}

/// Codex skips a hook that the user has not trusted, and says nothing.
pub fn check_trust(target: &Target) -> Result<()> {
    if !matches!(target.parts[..], [Part::Hooks(_)]) {
        return Ok(());
    }
    let config = read_or_empty(&target.path.with_file_name(CONFIG_FILE))?;
    let config: Config = toml::from_str(&config).unwrap_or_default();
    for position in json_hooks::positions_of_ours(&read_or_empty(&target.path)?)? {
        let key = state_key(&target.path, &position);
        ensure!(config.trusts(&key), "the hooks are not trusted yet. {TRUST_ADVICE}");
    }
    Ok(())
}

fn read_or_empty(path: &Path) -> Result<String> {
    let content = text_file::read(path)?.unwrap_or_default();
    Ok(text_file::without_byte_order_mark(&content).to_owned())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    hooks: HooksTable,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HooksTable {
    /// What the user has decided about each hook, by its [`state_key`].
    state: BTreeMap<String, toml::Value>,
}

impl Config {
    fn trusts(&self, key: &str) -> bool {
        let Some(state) = self.hooks.state.get(key) else { return false };
        let is_switched_off = state.get("enabled").and_then(toml::Value::as_bool) == Some(false);
        state.get("trusted_hash").is_some() && !is_switched_off
    }
}

fn state_key(hooks_file: &Path, position: &HandlerPosition) -> String {
    let HandlerPosition { event, group, handler } = position;
    format!("{}:{}:{group}:{handler}", hooks_file.display(), snake_case(event))
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_hook_is_trusted_by_its_position_unless_it_is_switched_off() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("hooks.json");
        let hooks = r#"{"hooks": {"UserPromptSubmit": [
            {"hooks": [{"command": "theirs"}]}, {"hooks": [{"command": "panewise hook event"}]}
        ]}}"#;
        fs::write(&path, hooks).unwrap();
        let target = Target { path, purpose: String::new(), parts: vec![Part::Hooks(Vec::new())] };
        for (position, state, expected) in [
            ("1:0", "trusted_hash = 'a'", true),
            ("0:0", "trusted_hash = 'a'", false),
            ("1:0", "trusted_hash = 'a'\nenabled = false", false),
            ("1:0", "enabled = true", false),
        ] {
            let key = format!("{}:user_prompt_submit:{position}", target.path.display());
            let config = format!("[hooks.state.'{key}']\n{state}\n");
            fs::write(root.path().join(CONFIG_FILE), config).unwrap();
            assert_eq!(check_trust(&target).is_ok(), expected, "{position} {state}");
        }
    }
}
