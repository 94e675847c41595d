//! Events to meaning: turns, the digest, titles and subagents. It is pure, with no store and no clock.

mod checkpoints;
mod digest;
pub mod effort;
mod fold;
pub mod identity;
mod loops;
mod offsets;
mod open_calls;
pub mod phase;
mod progress;
mod question;
mod recent_turns;
pub mod request;
mod roster;
mod shells;
pub mod titles;
mod tool_run;
pub mod turn;
mod usage;

pub use digest::{Digest, PREVIEW_CHARS};
pub use fold::{Conversation, TaskTrigger};
pub use offsets::{EndOfWait, Offsets, moves_conversation};
pub use question::closing_question;
pub use recent_turns::Basis;
pub use roster::{Member, Roster};
pub use usage::Meter;
