//! `board`: the full-screen view of every block.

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

// SHIM: use `open`.
#[allow(clippy::fn_params_excessive_bools, reason = "its callers have yet to move to `open`")]
pub fn board(home: &crate::home::Home, popup: bool) -> anyhow::Result<()> {
    open(home, if popup { AfterJump::Close } else { AfterJump::Stay })
}
