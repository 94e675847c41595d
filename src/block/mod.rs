//! Following one conversation.

pub mod follow;
pub mod history;
pub mod listing;
pub mod offline;
#[cfg(test)]
mod properties;
pub mod saved;
pub mod tracker;
mod view;

/// How long an ended block is still listed by `ls --all`.
pub const ENDED_KEPT: std::time::Duration = std::time::Duration::from_secs(7 * 86_400);
