//! The agent CLIs: the one list of them, and look-ups in it.
//!
//! To add a CLI, give it a folder here that implements [`Provider`], and a line in the list.

mod any_command;
pub mod backend;
pub mod demo;
pub mod names;
mod provider;
pub mod redelivery;
pub mod registry;
pub mod screens;
pub mod sessions;
pub mod shared;
pub mod terminal;

use std::sync::LazyLock;

use anyhow::{Result, bail};
pub use provider::{Compacted, EarlierPart, Provider};

use self::backend::Backend;
use self::terminal::Role;
use crate::platform::Process;
use crate::transcript::Format;

pub mod claude;
pub mod codex;
pub mod copilot;
pub mod gemini;
pub mod opencode;
pub mod pi;
pub mod qwen;

/// Every CLI, in the order in which they are shown. Add new ones at the end.
pub static ALL: &[&dyn Provider] = &[
    &claude::Claude,
    &codex::Codex,
    &qwen::Qwen,
    &gemini::Gemini,
    &pi::Pi,
    &copilot::Copilot,
    &opencode::OpenCode,
];

/// What can write titles and summaries.
pub static BACKENDS: &[&dyn Backend] =
    &[DEFAULT_BACKEND, &codex::OneShot, &any_command::AnyCommand];

pub const DEFAULT_BACKEND: &dyn Backend = &claude::OneShot;

pub fn backend_named(name: &str) -> Option<&'static dyn Backend> {
    BACKENDS.iter().copied().find(|backend| backend.about().name == name)
}

pub fn named(name: &str) -> Option<&'static dyn Provider> {
    ALL.iter().copied().find(|provider| provider.name() == name)
}

/// The CLI that runs a hook command, by the command's `--provider`.
pub fn of_hook(flag: Option<&str>) -> Option<&'static dyn Provider> {
    ALL.iter().copied().find(|provider| provider.hook_flag() == flag).or_else(|| named(flag?))
}

/// Every format, in the order in which to try them on a record. Newer CLIs imitate older ones, so
/// the last in the list is asked first.
pub fn formats() -> &'static [&'static Format] {
    static FORMATS: LazyLock<Vec<&Format>> =
        LazyLock::new(|| ALL.iter().rev().flat_map(|provider| provider.formats()).collect());
    &FORMATS
}

/// Hosts' own names for the streams are understood too.
pub fn format_named(name: &str) -> Result<&'static Format> {
    let usual_name = name.trim_end_matches("-json");
    let is_named = |format: &&Format| format.name == usual_name || format.aliases.contains(&name);
    if let Some(format) = formats().iter().copied().find(is_named) {
        return Ok(format);
    }
    let in_order = ALL.iter().flat_map(|provider| provider.formats());
    let names: Vec<&str> = in_order.map(|format| format.name).collect();
    bail!("unknown format `{name}`: expected one of {}", names.join(", "))
}

/// Whether the process is one of the CLI's daemons, or a session that one has started.
pub fn is_under_daemon(provider: &dyn Provider, pid: u32) -> bool {
    let is_daemon =
        |process: Process| provider.role_of(&process.command_line()) == Some(Role::Daemon);
    Process::lineage(pid).into_iter().filter_map(Process::find).any(is_daemon)
}

/// The CLI that a person is working in, if that is what the process is.
pub fn in_terminal(process: Process) -> Option<&'static dyn Provider> {
    let command_line = process.command_line();
    ALL.iter().copied().find(|provider| provider.role_of(&command_line) == Some(Role::Terminal))
}
