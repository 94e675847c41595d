//! Tests with real programs: tmux, and the agents' CLIs against a mock API.
//!
//! They are ignored unless asked for, and run only inside `isolate`; `.ci/run` shows how.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

#[path = "../support/mod.rs"]
mod support;

mod answering;
mod backends;
mod board;
mod claude;
mod cli;
mod codex;
mod delivery;
mod dotfiles;
mod machines;
mod memory;
mod no_host;
mod opencode;
mod panes;
mod restore;
mod rig;
mod sshd;
mod tmux;
mod vitals;
mod zellij;
