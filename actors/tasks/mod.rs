//! Each model task from end to end: gather its material, rule it out if code can, ask Admission,
//! and keep the result.

mod automatic;
mod context;
mod names;
mod notes;
mod project_summary;
mod suggestion;
mod title;
mod turn_summary;

pub use context::{Asked, Tasks};
pub use project_summary::ProjectLinks;
pub use title::TitleFrom;
pub use turn_summary::Summaries;
