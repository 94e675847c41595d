//! Whose turn this is, and whether it may be recorded, shown or sent, and to which account.
//!
//! Every reader, recorder, model task, hook and MCP tool asks here, and none decides for itself.

mod forgotten;
mod identity;
mod open_passage;
mod project;
mod provenance;
mod rules;
mod screen;
#[cfg(test)]
mod tests;

pub use forgotten::{ForgottenTurn, ForgottenTurns};
pub use identity::{IDENTITY_FOLDER, Projects};
pub use open_passage::{WIDEST_WINDOW_BYTES, may_start_in_passage};
pub use project::{UNKNOWN_PROJECT, branch_at, branch_of, checkout_of, tops_of};
pub use provenance::{Provenance, project_folder};
pub use rules::{Policy, Refusal};
pub use screen::Screen;
