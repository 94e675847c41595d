//! Forgetting a memory, and masking a text wherever it was stored.

mod mask;
mod remnants;
mod stores;

pub use stores::{forget, scrub};
