//! Black-box tests of the binary. They need no network, no tmux and no agent CLI.

#[path = "../support/mod.rs"]
mod support;

mod admission;
mod agentmux;
mod api;
mod commands;
mod delivery;
mod hidden;
mod history;
mod hooks;
mod mcp;
mod providers;
mod reading;
mod recall;
mod recording;
mod released;
mod secrets;
mod setup;
#[cfg(debug_assertions)]
mod soak;
mod states;
mod structure;
mod subagents;
mod summaries;
mod tasks;
