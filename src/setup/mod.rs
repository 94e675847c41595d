//! Adds panewise to the user's files, and takes exactly that back.
//!
//! A CLI or a host says what it needs as [`Target`]s, each a file and the [`Part`]s to keep in it.
//! What is optional is an [`Offer`]. A [`Plan`] works out the changes, and records how to undo them.

pub mod allowed_tools;
mod change;
pub mod hook_commands;
mod json;
pub mod json_hooks;
pub mod kdl_lines;
pub mod launcher;
pub mod list_items;
pub mod marked_lines;
pub mod mcp_server;
pub mod offer;
mod part;
mod plan;
pub mod refusal;
pub mod service;
pub mod service_manager;
mod target;
pub mod text_file;
mod toml_file;
mod undo;

pub use change::Change;
pub use offer::Offer;
pub use part::Part;
pub use plan::{Direction, Plan};
pub use refusal::Refusal;
pub use target::Target;
