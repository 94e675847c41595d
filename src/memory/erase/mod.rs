//! Forgetting a memory, and masking a text wherever it was stored.

mod mask;
mod stores;

pub use stores::{add_to_scrub_list, forget, scrub};
