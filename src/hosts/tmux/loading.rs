//! Puts the snippet into a tmux server that is running, and takes it out again.

use std::path::Path;

use anyhow::Result;

use super::server::{Server, escape_argument};
use super::{keys, sockets};

/// Each option that the snippet adds to, and the name of the format that it adds.
const FORMATS: [(&str, &str); 4] = [
    ("pane-border-format", "@panewise_format_pane"),
    ("window-status-format", "@panewise_format_window"),
    ("window-status-current-format", "@panewise_format_window"),
    ("status-right", "@panewise_format_status"),
];
/// Each option that the snippet may replace, and where it keeps the value from before.
const REPLACED: [(&str, &str); 2] = [
    ("pane-border-status", "@panewise_was_border_status"),
    ("status-right-length", "@panewise_was_right_length"),
];
const STATE_FORMAT: &str = "@panewise_format_state";
/// The hooks that load the snippet again after a theme. The index keeps them apart from the user's.
pub const RELOAD_HOOKS: [&str; 2] = ["session-created[73]", "client-attached[73]"];

/// The server that this process runs in, else the default one, if it is running.
pub fn running_server() -> Option<Server> {
    let server = Server::at(sockets::own_socket().unwrap_or_else(sockets::default_socket));
    if server.is_listening() { Some(server) } else { None }
}

/// Loads it in place of any earlier version.
pub fn load(server: &Server, snippet: &Path) -> Result<()> {
    server.run_all(commands_to_unload(server)?)?;
    server.run(&["source-file", &snippet.to_string_lossy()])?;
    Ok(())
}

pub fn unload(server: &Server) -> Result<()> {
    let mut commands = commands_to_unload(server)?;
    commands.extend(RELOAD_HOOKS.map(|hook| command(&["set-hook", "-gu", hook])));
    server.run_all(commands)
}

fn commands_to_unload(server: &Server) -> Result<Vec<Vec<String>>> {
    let mut commands = vec![unset(STATE_FORMAT)];
    for (option, format) in FORMATS {
        let ours = format!("#{{E:{format}}}");
        let value = value_of(server, option)?;
        if let Some(theirs) = value.strip_prefix(&ours).or_else(|| value.strip_suffix(&ours)) {
            commands.push(set(option, theirs));
        }
        commands.push(unset(format));
    }
    for (option, saved_in) in REPLACED {
        let saved = value_of(server, saved_in)?;
        if !saved.is_empty() {
            commands.extend([set(option, &saved), unset(saved_in)]);
        }
    }
    for line in server.run(&["list-keys", "-N", "-P", "", "-T", "prefix"])?.lines() {
        if let Some((key, note)) = line.trim_start().split_once(' ')
            && keys::is_our_note(note)
        {
            commands.push(command(&["unbind-key", "-T", "prefix", key]));
        }
    }
    Ok(commands)
}

fn value_of(server: &Server, option: &str) -> Result<String> {
    let printed = server.run(&["show-options", "-gqv", option])?;
    Ok(printed.strip_suffix('\n').unwrap_or(&printed).to_owned())
}

fn set(option: &str, value: &str) -> Vec<String> {
    command(&["set-option", "-g", option, value])
}

fn unset(option: &str) -> Vec<String> {
    command(&["set-option", "-gqu", option])
}

fn command(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| escape_argument(word)).collect()
}
