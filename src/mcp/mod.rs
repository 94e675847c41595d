//! The MCP server on stdio, through which an agent reaches its project's memory and other agents.

mod arguments;
mod instructions;
mod replies;
mod server;
mod tools;

pub use server::serve;
