//! What a shell command does, as far as its text makes that plain. Nothing here runs it.

mod effects;
mod syntax;

pub use effects::{Effects, PATCH_HEADERS};
