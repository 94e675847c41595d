//! Memory: markdown files that a person can read and edit, and an index derived from them.

pub mod capture;
mod combining;
pub mod delivery;
pub mod erase;
pub mod files;
mod folder;
pub mod index;
pub mod knowledge;
pub mod meaning;
pub mod merging;
pub mod note_text;
pub mod notes;
mod owner;
mod rewound;
pub mod search;
pub mod sync;
mod writer;

pub use folder::{LARGEST_FILE, Memory};
pub use owner::Owner;
pub use writer::Writer;
