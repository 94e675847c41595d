pub mod decoder;
pub mod registry;
pub mod subagents;
mod typed;
