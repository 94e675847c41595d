//! Keeps a project the same through renames, moves and clones, and keeps unrelated ones apart.
//!
//! Two projects that are joined by mistake cannot be told apart again, so every rule needs evidence.

mod lineage;
mod projects;
mod recognition;
mod shared;
mod sighting;

pub use projects::{Projects, Trace};
pub use shared::IDENTITY_FOLDER;
