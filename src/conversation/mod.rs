//! Events to meaning: turns, the digest, the ending, and the state of a block.

mod digest;
mod fold;
pub mod phase;
mod question;
mod roster;
pub mod state;
pub mod titles;
pub mod turn;

pub use digest::Digest;
pub use fold::{Conversation, Happening};
pub use question::closing_question;
pub use roster::Member;
pub use titles::LONGEST_TITLE;

/// The most characters in a one-line view of a prompt or a question.
pub const PREVIEW: usize = 240;
