//! Events to meaning: turns, the digest, the ending, and the state of a block.

mod digest;
mod fold;
pub mod follow;
pub mod history;
pub mod offline;
mod phase;
#[cfg(test)]
mod properties;
mod question;
mod roster;
mod spec;
mod state;
mod titles;
mod tracker;
pub mod turn;

pub use digest::Digest;
pub use fold::{Conversation, Happening};
pub use question::closing_question;
pub use roster::Member;
pub use spec::{Origin, Saved, Spec};
pub use titles::LONGEST_TITLE;
pub use tracker::{Hint, Secrecy, Tracker};

/// The most characters in a one-line view of a prompt or a question.
pub const PREVIEW: usize = 240;
/// How long an ended block is still listed by `ls --all`.
pub const ENDED_KEPT: std::time::Duration = std::time::Duration::from_secs(7 * 86_400);
