//! The socket API: JSON-RPC 2.0, one object a line.

mod methods;
mod server;
pub mod sidecar;
