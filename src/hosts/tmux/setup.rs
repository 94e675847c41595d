//! What setup installs for tmux: the snippet, and the lines in the user's config that load it.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::server::escape_format;
use crate::home::{self, Home};
use crate::hosts::host::SidecarStart;
use crate::setup::launcher::Launcher;
use crate::setup::{Part, Target};

const SNIPPET: &str = include_str!("../../../config/panewise.tmux");

pub fn snippet_path(home: &Home) -> PathBuf {
    home.config_file.with_file_name("panewise.tmux")
}

/// The formats and the key bindings, in a file that is wholly ours.
pub fn snippet(home: &Home, launcher: &Launcher) -> Target {
    let content = SNIPPET.replace("\"panewise ", &format!("\"{} ", launch_command(launcher)));
    Target {
        path: snippet_path(home),
        purpose: "pane borders, window badges and keys for tmux".into(),
        parts: vec![Part::Whole(content)],
    }
}

pub fn user_config(home: &Home, launcher: &Launcher, start: SidecarStart) -> Result<Target> {
    let snippet = escape_quoted(&snippet_path(home).to_string_lossy());
    let mut lines = format!("source-file -q \"{snippet}\"\n");
    let mut purpose = String::from("load the snippet");
    if start == SidecarStart::WithHost {
        let program = launch_command(launcher);
        lines += &format!("run-shell -b \"{program} start >/dev/null 2>&1 || true\"\n");
        purpose += ", and start the sidecar with tmux";
    }
    Ok(Target { path: user_config_path()?, purpose, parts: vec![Part::Lines(lines)] })
}

/// tmux reads all of its files, so our lines go into the one that it reads last.
fn user_config_path() -> Result<PathBuf> {
    let user_home = home::user_home().context("HOME is not set")?;
    let candidates = [
        user_home.join(".config/tmux/tmux.conf"),
        home::xdg_folder("XDG_CONFIG_HOME", ".config")?.join("tmux/tmux.conf"),
    ];
    let existing = candidates.into_iter().find(|path| path.exists());
    Ok(existing.unwrap_or_else(|| user_home.join(".tmux.conf")))
}

/// tmux expands formats in a shell command before it runs it.
fn launch_command(launcher: &Launcher) -> String {
    escape_format(&escape_quoted(&launcher.shell()))
}

/// Escapes text for the inside of a double-quoted tmux string.
fn escape_quoted(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$")
}
