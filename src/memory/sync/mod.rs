//! Keeps the memory folder in step with the user's own git remote.
//!
//! git only stores and carries. It never touches the folder, so its settings cannot change a file,
//! and a sync that is cut short leaves no merge half done.

mod files;
mod plan;
mod repository;
mod round;

pub use repository::Repository;
pub use round::{Report, Syncing};
