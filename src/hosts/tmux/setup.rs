//! What setup installs for tmux: the snippet, and the lines in the user's config that load it.

use std::path::PathBuf;

use anyhow::Result;

use super::config_files::{self, ConfigFiles};
use super::keys::{ACTIONS, Binding};
use super::loading;
use super::server::escape_format;
use crate::home::{self, Home};
use crate::hosts::host::SidecarStart;
use crate::setup::launcher::Launcher;
use crate::setup::{Offer, Part, Target};

const SNIPPET: &str = include_str!("../../../config/panewise.tmux");

/// A key for each of [`ACTIONS`].
type Keys = [&'static str; ACTIONS.len()];

pub fn snippet_path(home: &Home) -> PathBuf {
    home.config_file.with_file_name("panewise.tmux")
}

/// The formats and the key bindings, in a file that is wholly ours.
pub fn snippet(home: &Home, launcher: &Launcher) -> Target {
    snippet_with(home, launcher, chosen_keys(home))
}

fn snippet_with(home: &Home, launcher: &Launcher, keys: Keys) -> Target {
    let mut content = SNIPPET.to_owned();
    for (action, key) in ACTIONS.iter().zip(keys) {
        content = action.rebind(&content, key);
    }
    let content = content.replace("\"panewise ", &format!("\"{} ", launch_command(launcher)));
    Target {
        path: snippet_path(home),
        purpose: format!(
            "pane borders, window badges and the keys {} for tmux",
            keys.join(" and ")
        ),
        parts: vec![Part::Whole(content)],
    }
}

/// The installed snippet is what remembers them.
fn chosen_keys(home: &Home) -> Keys {
    let installed = bindings_in(&config_files::read_or_empty(&snippet_path(home)));
    ACTIONS.map(|action| action.key_in(&installed))
}

/// Offers a free key for each of ours that the user has bound to something else.
pub fn other_keys(home: &Home, launcher: &Launcher) -> Result<Option<Offer>> {
    let bindings = users_bindings()?;
    let mut keys = chosen_keys(home);
    let mut sentences = Vec::new();
    for (action, key) in ACTIONS.iter().zip(&mut keys) {
        if action.is_displaced(key, &bindings)
            && let Some(free) = action.free_key(&bindings)
        {
            let purpose = action.purpose;
            sentences
                .push(format!("Prefix {key} is taken in tmux. Use prefix {free} to {purpose}?"));
            *key = free;
        }
    }
    if sentences.is_empty() {
        return Ok(None);
    }
    let target = snippet_with(home, launcher, keys);
    Ok(Some(Offer { question: sentences.join(" "), is_suggested: true, target }))
}

/// Those in the user's files, and in a running server, which also has those of plugins.
fn users_bindings() -> Result<Vec<Binding>> {
    let commands = ConfigFiles::find()?.commands()?;
    let mut bindings: Vec<_> = commands.iter().filter_map(|words| Binding::parse(words)).collect();
    if let Some(server) = loading::running_server() {
        bindings.extend(bindings_in(&server.run(&["list-keys"]).unwrap_or_default()));
    }
    Ok(bindings)
}

fn bindings_in(text: &str) -> Vec<Binding> {
    config_files::commands_in(text).iter().filter_map(|words| Binding::parse(words)).collect()
}

pub fn user_config(home: &Home, launcher: &Launcher, start: SidecarStart) -> Result<Target> {
    let files = ConfigFiles::find()?;
    let snippet = escape_quoted(&snippet_path(home).to_string_lossy());
    let load = format!("source-file -q \"{snippet}\"");
    let mut lines = format!("{load}\n");
    if files.framework.is_some() {
        // Its theme is applied after this file, and replaces the formats.
        for hook in loading::RELOAD_HOOKS {
            lines += &format!("set-hook -g {hook} \"{}\"\n", escape_quoted(&load));
        }
    }
    let mut purpose = String::from("load the snippet");
    if start == SidecarStart::WithHost {
        let program = launch_command(launcher);
        lines += &format!("run-shell -b \"{program} start >/dev/null 2>&1 || true\"\n");
        purpose += ", and start the sidecar with tmux";
    }
    Ok(Target { path: files.own, purpose, parts: vec![Part::Lines(lines)] })
}

/// Version 0.1 put its lines in a framework's main file, which broke it.
pub fn retired() -> Result<Vec<Target>> {
    let Some(path) = ConfigFiles::find()?.framework else { return Ok(Vec::new()) };
    let purpose = "lines that belong in the .local file".into();
    Ok(vec![Target { path, purpose, parts: vec![Part::Lines(String::new())] }])
}

/// Loads the snippet into a running server, and says which keys there are.
pub fn finish(home: &Home) -> Result<Vec<String>> {
    let snippet = snippet_path(home);
    let mut lines = Vec::new();
    if let Some(server) = loading::running_server() {
        lines.push(match loading::load(&server, &snippet) {
            Ok(()) => "The running tmux has loaded the snippet.".into(),
            Err(error) => format!(
                "The running tmux lacks the snippet: {error:#}\nTo load it: tmux source-file {}",
                home::shown(&snippet)
            ),
        });
    }
    let bindings = users_bindings()?;
    for (action, key) in ACTIONS.iter().zip(chosen_keys(home)) {
        lines.extend(action.advice(key, &bindings));
    }
    Ok(lines)
}

/// tmux expands formats in a shell command before it runs it.
fn launch_command(launcher: &Launcher) -> String {
    escape_format(&escape_quoted(&launcher.shell()))
}

/// Escapes text for the inside of a double-quoted tmux string.
fn escape_quoted(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$")
}
