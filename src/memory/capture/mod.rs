//! Recording finished turns, and deciding which of them get a summary.

pub mod recorder;
pub mod scribe;
