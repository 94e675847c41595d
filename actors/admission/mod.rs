//! The only place where a model CLI is started: slots, queue, generations, budget and back-off.

mod actor;
mod attempt;

pub use actor::{Admission, Links};
