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
