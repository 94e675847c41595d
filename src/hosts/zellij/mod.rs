//! Zellij, from version 0.44 on. A place's server is a session's socket, and its pane is `terminal_N`.

mod connection;
mod host;
mod listing;
mod naming;
mod opening;
mod processes;
mod session;
mod setup;
mod sockets;

pub use host::Zellij;
