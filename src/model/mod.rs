//! The small model tasks: their prompts and checks, the rules that admit them, and the CLI runner.

mod accounts;
mod breaker;
mod budget;
pub mod checks;
mod process;
pub mod prompts;
pub mod purposes;
mod queue;
mod rejections;
mod result;
pub mod runner;

pub use accounts::Accounts;
pub use budget::Budget;
pub use prompts::Prompt;
pub use purposes::Lane;
pub use queue::{Key, Queue, Request, Ticket};
pub use rejections::Rejections;
pub use result::TaskResult;
pub use runner::find_program;
