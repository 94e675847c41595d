//! Keeps the index current with the memory files, so that a search need not check them.

mod actor;
mod watch;

pub use actor::{IndexKeeper, Links};
