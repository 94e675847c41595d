//! What shows blocks and what hands memory back: tmux, hooks, MCP, and the setup of each.

pub mod hook;
pub mod mcp;
mod mcp_tools;
pub mod setup;
pub mod tmux;
