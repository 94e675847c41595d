//! `board`: the full-screen view of every block.

mod answering;
mod event_loop;
mod focus;
mod input;
mod keys;
mod requests;
mod state;
mod subscription;
mod terminal;
#[cfg(test)]
mod tests;
mod view;

pub use event_loop::AfterJump;
pub use terminal::{is_possible, open};
