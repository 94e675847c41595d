//! Which blocks exist. File events, hooks and what discovery finds all reach their watchers through here.

mod actor;
mod announce;
mod deaths;
mod discovery;
mod quiet;
mod reconcile;
mod routes;
mod served;
mod set;
mod shown;
mod tally;

pub use actor::Blocks;
pub use set::{Links, MOST_BLOCKS};
