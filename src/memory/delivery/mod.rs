//! Giving memory back when a session starts. Composing and splitting are pure; `gather` reads the disk.

mod compose;
pub mod gather;
pub mod running_summary;
mod split;
pub mod spool;

pub use compose::{Material, compose, fallback_message};
pub use split::{Delivery, Limits, split};

/// Why memory is delivered. A resumed or forked session still has its context, and gets none.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Source {
    #[default]
    Startup,
    Clear,
    Compact,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Startup => "startup",
            Self::Clear => "clear",
            Self::Compact => "compact",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Startup, Self::Clear, Self::Compact].into_iter().find(|source| source.name() == name)
    }
}
