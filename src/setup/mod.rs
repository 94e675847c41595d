//! Adds panewise to the user's files, and takes exactly that back.
//!
//! A CLI or a host says what it needs as [`Target`]s, each a file and the [`Part`]s to keep in it.
//! A [`Plan`] works out the changes, and records how to undo them.

mod change;
pub mod hook_commands;
mod json;
pub mod json_hooks;
pub mod launcher;
mod marked_lines;
pub mod mcp_server;
mod part;
mod plan;
pub mod service;
mod target;
pub mod text_file;
mod undo;

pub use change::Change;
pub use part::Part;
pub use plan::{Direction, Plan};
pub use target::Target;
