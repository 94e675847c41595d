//! Forgetting a memory, and masking a text wherever it was stored.

mod echoes;
mod forgetting;
mod mask;
mod remnants;
mod stores;

pub use forgetting::{forget, mark_as_forgotten};
pub use stores::{SCRUBBED_NAME_END, scrub, scrub_again};
