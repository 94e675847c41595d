//! What each method does.

mod answer;
pub mod block;
#[cfg(debug_assertions)]
pub mod fault;
pub mod hook;
pub mod host;
pub mod machines;
pub mod memory;
pub mod sidecar;
pub mod task;

pub use answer::Answer;
pub mod acting;
pub mod waiting_hook;
