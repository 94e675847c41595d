//! Where a conversation stands, from its turn records and its transcript's tail, with no model call.

mod session;
mod tail;
mod wording;

pub use session::{RunningSummary, SummaryRequest, of_session};
