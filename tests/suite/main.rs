//! Black-box tests of the binary. They need no network, no tmux and no agent CLI.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

#[path = "../support/mod.rs"]
mod support;

mod accounts;
mod admission;
mod agentmux;
mod answering;
mod api;
mod api_page;
mod backends;
mod brief;
mod commands;
mod delivery;
mod dotfiles;
mod events;
mod following;
mod hidden;
mod history;
mod hook_order;
mod hooks;
mod host_problems;
mod identity;
mod index_keeping;
mod keeping;
mod knowledge;
mod limits;
mod locks;
mod machines;
#[cfg(all(target_os = "linux", debug_assertions))]
mod macos;
mod mcp;
mod meaning;
mod more_providers;
mod opencode;
mod outcomes;
mod panes;
mod privacy;
mod providers;
mod reading;
mod recall;
mod recording;
mod released;
mod restore;
mod scale;
mod scrub;
mod secrets;
mod setup;
#[cfg(all(target_os = "linux", debug_assertions))]
mod soak;
mod states;
mod structure;
mod subagents;
mod summaries;
mod sync;
mod tasks;
mod titles;
mod vitals;
