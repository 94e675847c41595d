//! What a new session is told of its project's past and present, with no model call.

mod loading;
mod others;
mod wording;

pub use loading::load;
pub use others::working_in;
pub use wording::{Brief, Viewpoint};
