//! Tests with real programs: tmux, and the agents' CLIs against a mock API.
//!
//! They are ignored unless asked for, and run only inside `isolate`; `.ci/run` shows how.

#[path = "../support/mod.rs"]
mod support;

mod board;
mod claude;
mod codex;
mod memory;
mod rig;
mod tmux;
