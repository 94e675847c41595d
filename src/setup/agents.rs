//! What each agent CLI needs: its hooks, and the MCP server.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table};

use super::launcher::{self, Launcher};
use super::{Part, Target};
use crate::home;
use crate::providers::Provider;
use crate::settings::Settings;

const TIMEOUT_SECONDS: u64 = 5;

/// The files of each agent CLI that is installed or has been used, with its provider.
pub fn targets(settings: &Settings, launcher: &Launcher) -> Vec<(&'static dyn Provider, Target)> {
    let mut targets = Vec::new();
    for provider in crate::providers::ALL.iter().copied() {
        let roots = crate::sources::SourceTable::of_provider(provider).roots(settings);
        let is_installed = launcher::on_path(provider.name()).is_some();
        for (_, root) in roots
            .iter()
            .enumerate()
            .filter(|(number, root)| root.is_dir() || (*number == 0 && is_installed))
        {
            targets.extend(
                of_root(provider, root, launcher).into_iter().map(|target| (provider, target)),
            );
        }
    }
    targets
}

fn of_root(provider: &dyn Provider, root: &Path, launcher: &Launcher) -> Vec<Target> {
    let target = |path: PathBuf, what: &str, parts| Target {
        path,
        purpose: format!("{what} for {}", provider.title()),
        parts,
    };
    let mut server = json!({"command": launcher.program, "args": ["mcp"]});
    if !launcher.env.is_empty() {
        server["env"] = launcher.env.iter().cloned().collect();
    }
    let hooks = |events: &[&str], handler: Value| hooks(provider, launcher, events, &handler);
    let in_seconds = json!({"type": "command", "timeout": TIMEOUT_SECONDS});
    let (settings, both) = (root.join("settings.json"), "hooks and the MCP server");
    match provider.name() {
        "codex" => {
            let mut hooks = hooks(&["UserPromptSubmit", "PermissionRequest", "Stop"], in_seconds);
            if let Part::Hooks(events) = &mut hooks {
                // Otherwise Codex cuts the middle out of anything over about 10,000 characters.
                events[0]
                    .1
                    .iter_mut()
                    .for_each(|session_start| session_start["additionalContextLimit"] = 0.into());
            }
            vec![
                target(root.join("hooks.json"), "hooks", vec![hooks]),
                target(root.join("config.toml"), "the MCP server", vec![Part::TomlServer(server)]),
            ]
        }
        "qwen" => {
            // `QWEN_RUNTIME_DIR` moves the sessions, but not the settings.
            let moved = home::path_variable("QWEN_RUNTIME_DIR")
                .filter(|runtime| runtime == root)
                .and(home::path_variable("QWEN_HOME").or(provider.usual_root()));
            let parts = vec![
                hooks(&["UserPromptSubmit", "PermissionRequest", "Stop", "SessionEnd"], in_seconds),
                Part::JsonServer(server),
            ];
            vec![target(moved.map_or(settings, |home| home.join("settings.json")), both, parts)]
        }
        "gemini" => {
            let in_milliseconds = json!({"type": "command", "timeout": TIMEOUT_SECONDS * 1000});
            vec![target(
                settings,
                both,
                vec![
                    hooks(
                        &["BeforeAgent", "Notification", "AfterAgent", "SessionEnd"],
                        in_milliseconds,
                    ),
                    Part::JsonServer(server),
                ],
            )]
        }
        _ => {
            server["type"] = "stdio".into();
            // With its default folder, Claude Code keeps this file beside the folder rather than in it.
            let is_default = provider.usual_root().as_deref() == Some(root)
                && provider.root_from_env().as_deref() != Some(root);
            vec![
                target(
                    settings,
                    "hooks",
                    vec![hooks(
                        &[
                            "UserPromptSubmit",
                            "PermissionRequest",
                            "Stop",
                            "StopFailure",
                            "SessionEnd",
                        ],
                        in_seconds,
                    )],
                ),
                target(
                    if is_default {
                        root.with_extension("json")
                    } else {
                        root.join(".claude.json")
                    },
                    "the MCP server",
                    vec![Part::JsonServer(server)],
                ),
            ]
        }
    }
}

fn hooks(provider: &dyn Provider, launcher: &Launcher, events: &[&str], handler: &Value) -> Part {
    let named = if provider.name() == crate::providers::ALL[0].name() {
        String::new()
    } else {
        format!(" --provider {}", provider.name())
    };
    let run = |arguments: &str| {
        let mut handler = handler.clone();
        handler["command"] = format!("{} hook {arguments}{named}", launcher.shell()).into();
        handler
    };
    let parts = (1..=provider.delivery_limits().parts)
        .map(|part| run(&format!("session-start --part {part}")))
        .collect();
    Part::Hooks(
        [("SessionStart".to_owned(), parts)]
            .into_iter()
            .chain(events.iter().map(|event| ((*event).to_owned(), vec![run("event")])))
            .collect(),
    )
}

/// Codex skips a hook until the user has trusted it, and says nothing.
pub fn check_trust(provider: &dyn Provider, target: &Target) -> Result<()> {
    let ([Part::Hooks(_)], Some(advice)) = (&target.parts[..], provider.advice_after_setup())
    else {
        return Ok(());
    };
    let read = |path: &Path| super::read(path).map(Option::unwrap_or_default);
    let config: toml::Table = read(&target.path.with_file_name("config.toml"))?
        .trim_start_matches(super::BOM)
        .parse()
        .unwrap_or_default();
    let state = config.get("hooks").and_then(|hooks| hooks.get("state"));
    let is_trusted = |(event, group, handler): &(String, usize, usize)| {
        let event: String = event
            .chars()
            .flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase()))
            .skip(1)
            .collect();
        let entry = state.and_then(|state| {
            state.get(format!("{}:{event}:{group}:{handler}", target.path.display()))
        });
        entry.is_some_and(|entry| {
            entry.get("trusted_hash").is_some() && entry.get("enabled") != Some(&false.into())
        })
    };
    anyhow::ensure!(
        super::json::places_of_ours(&read(&target.path)?)?.iter().all(is_trusted),
        "the hooks are not trusted yet. {advice}"
    );
    Ok(())
}

/// Sets `[mcp_servers.panewise]`, or with `None` takes it out.
pub fn toml_server(text: &str, server: Option<&Value>) -> Result<String> {
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        anyhow!("it is not valid TOML: {}", error.message())
    })?;
    let Some(server) = server else {
        let removed = document
            .get_mut("mcp_servers")
            .and_then(Item::as_table_like_mut)
            .and_then(|servers| servers.remove("panewise"));
        return Ok(removed.map_or_else(|| text.to_owned(), |_| document.to_string()));
    };
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document
        .entry("mcp_servers")
        .or_insert(implicit.into())
        .as_table_like_mut()
        .context("`mcp_servers` is not a table")?;
    let word = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    if servers.get("panewise").and_then(|known| known.get("command")?.as_str())
        == server["command"].as_str()
    {
        return Ok(text.to_owned());
    }
    let mut table = Table::new();
    table["command"] = word(&server["command"]).into();
    table["args"] = Array::from_iter(["mcp"]).into();
    if let Some(env) = server["env"].as_object() {
        table["env"] =
            InlineTable::from_iter(env.iter().map(|(name, value)| (name, word(value)))).into();
    }
    servers.insert("panewise", table.into());
    Ok(document.to_string())
}
