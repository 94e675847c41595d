//! Vectors of what each turn and note means, so that it can be found in other words than its own.
//!
//! All of it is off until the user installs the model. Only short-lived processes load that: the
//! others start a [`worker`].

mod catching_up;
pub mod model;
mod pieces;
mod searching;
mod store;
mod vector;
pub mod worker;

pub use catching_up::{Backlog, Progress, RightToEmbed, erase_outdated, is_behind, right_to_embed};
pub use searching::{is_on, similar_to};
pub use store::{Similar, VectorFile};
