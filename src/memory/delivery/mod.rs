//! Giving memory back when a session starts. Composing and splitting are pure; `gather` reads the disk.

mod compose;
pub mod gather;
pub mod running_summary;
mod source;
mod split;
pub mod spool;

pub use compose::{Material, compose, fallback_message};
pub use source::Source;
pub use split::{Delivery, Limits, split};
