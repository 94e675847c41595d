//! Which blocks exist. File events, hooks and what discovery finds all reach their watchers through here.

mod actor;
mod announce;
mod discovery;
mod reconcile;
mod routes;
mod set;

pub use actor::Blocks;
pub use set::{Links, MOST_BLOCKS};
