//! The small model tasks: their prompts and checks, the policies that admit them, and the CLI runner.

mod breaker;
mod budget;
pub mod checks;
pub mod prompts;
mod queue;

pub mod runner;

pub use crate::providers::backend::{Account, Failure, Login, LoginState, Reply, Trouble};
pub use breaker::Breaker;
pub use budget::Budget;
pub use queue::{Key, Lane, Queue, Ticket};
pub use runner::find_program;

use crate::protocol::Purpose;
use crate::settings::{Tasks, When};

/// The setting that governs a purpose.
pub fn when(purpose: Purpose, tasks: &Tasks) -> When {
    match purpose {
        Purpose::Title | Purpose::RecoveredTitle => tasks.title,
        Purpose::SubagentName | Purpose::DispatchName => tasks.names,
        Purpose::Suggestion => tasks.suggestion,
        Purpose::Narration => tasks.narration,
        Purpose::ContinuedNote => tasks.continued_note,
        Purpose::Scribe => tasks.scribe,
        Purpose::AgentSummary | Purpose::Unknown => When::OnDemand,
    }
}
