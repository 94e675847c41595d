//! The socket API: JSON-RPC 2.0, one object a line. `docs/api.md` describes it.

mod allowance;
mod caller;
mod connection;
mod dispatch;
mod json_rpc;
mod listener;
mod methods;
pub mod sidecar;
