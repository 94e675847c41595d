//! The BlockWatcher actor, of which each block has one.

mod actor;
mod row;
mod step;
mod telling;

pub use actor::BlockWatcher;
pub use telling::Links;
