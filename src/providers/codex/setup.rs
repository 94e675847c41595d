//! What setup installs for Codex, and `doctor`'s check that the user has trusted the hooks.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::providers::provider::Provider;
use crate::setup::json_hooks::{self, EventHooks, HandlerPosition, SESSION_START, TimeoutUnit};
use crate::setup::launcher::Launcher;
use crate::setup::list_items::{List, ListItems, Syntax};
use crate::setup::{Offer, Part, Target, mcp_server, text_file};

pub const TRUST_ADVICE: &str = "Codex skips hooks until you trust them: start `codex`, and accept panewise's hooks when it asks.";
const EVENTS: &[&str] = &["UserPromptSubmit", "PermissionRequest", "Stop", SESSION_END];
const SESSION_END: &str = "SessionEnd";
/// Codex allows this hook no more.
const LONGEST_SESSION_END_SECONDS: u64 = 3;
const CONFIG_FILE: &str = "config.toml";
/// What the terminal's title shows when `tui.terminal_title` is not set.
const DEFAULT_TITLE: [&str; 3] = ["activity", "thread-name", "project-name"];
// Each of these items has an older name too.
const ID_ITEM: [&str; 2] = ["thread-id", "session-id"];
const ACTIVITY_ITEM: [&str; 2] = ["activity", "spinner"];
const TITLE_QUESTION: &str =
    "Put each Codex session's id in its terminal title, so that its pane is always known?";

pub fn targets(codex: &dyn Provider, root: &Path, launcher: &Launcher) -> Vec<Target> {
    let commands = codex.hook_commands(launcher);
    let mut hooks = json_hooks::for_events(&commands, EVENTS, TimeoutUnit::Seconds);
    for EventHooks { event, handlers } in &mut hooks {
        for handler in handlers {
            match event.as_str() {
                // Otherwise Codex cuts the middle out of anything over about 10,000 characters.
                SESSION_START => handler["additionalContextLimit"] = 0.into(),
                SESSION_END => handler["timeout"] = LONGEST_SESSION_END_SECONDS.into(),
                _ => {}
            }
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

/// No allow rule is offered, since Codex does not ask before a tool that is marked as read-only.
pub fn offers(root: &Path) -> Vec<Offer> {
    Vec::from_iter(title_offer(&root.join(CONFIG_FILE)))
}

/// The id goes before all but the state, where no long name can push it out of the title.
fn title_offer(config: &Path) -> Option<Offer> {
    let list = List { syntax: Syntax::Toml, table: "tui".into(), name: "terminal_title".into() };
    let own = list.read(&text_file::read_text(config).ok()?).ok()?;
    let shown = own.unwrap_or_else(|| DEFAULT_TITLE.map(String::from).into());
    if shown.iter().any(|item| ID_ITEM.contains(&item.as_str())) {
        return None;
    }
    let starts_with_state =
        shown.first().is_some_and(|item| ACTIVITY_ITEM.contains(&item.as_str()));
    // An empty list is how a user switches the title off.
    let is_suggested = !shown.is_empty();
    let items = ListItems {
        position: Some(usize::from(starts_with_state)),
        assumed: shown,
        ..ListItems::at_end(list, vec![ID_ITEM[0].into()])
    };
    let purpose = "the session's id in Codex's terminal title".into();
    let target = Target { path: config.to_owned(), purpose, parts: vec![Part::Items(items)] };
    Some(Offer { question: TITLE_QUESTION.into(), is_suggested, target })
}

/// Codex skips a hook that the user has not trusted, and says nothing.
pub fn check_trust(target: &Target) -> Result<()> {
    if !matches!(target.parts[..], [Part::Hooks(_)]) {
        return Ok(());
    }
    let config = text_file::read_text(&target.path.with_file_name(CONFIG_FILE))?;
    let config: Config = toml::from_str(&config).unwrap_or_default();
    for position in json_hooks::positions_of_ours(&text_file::read_text(&target.path)?)? {
        let key = state_key(&target.path, &position);
        ensure!(config.trusts(&key), "the hooks are not trusted yet. {TRUST_ADVICE}");
    }
    Ok(())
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
