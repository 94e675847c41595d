//! Keeps a link to each machine in the settings, and a mirror of its blocks.

mod actor;
mod bridge;
mod link;

pub use actor::{Links, Machines};
