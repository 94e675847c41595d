//! Giving memory back when a session starts. Composing and splitting are pure; `gather` reads the disk.

pub mod brief;
mod compose;
pub mod fallback;
pub mod gather;
mod room;
pub mod running_summary;
mod source;
mod split;
pub mod spool;
mod startup_files;

pub use compose::{Material, compose};
pub use source::Source;
pub use split::{Delivery, split};
