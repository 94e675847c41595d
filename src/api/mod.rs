//! The socket API: JSON-RPC 2.0, one object a line.

pub mod client;
mod methods;
mod server;
pub mod sidecar;
