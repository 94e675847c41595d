//! Recording finished turns, and deciding which of them get a summary.

mod batch;
mod host_envs;
mod job;
pub mod jobs;
mod mode;
mod pass;
mod recorder;
mod selection;
mod writing;

pub use batch::{Batch, WrittenTurn};
pub use host_envs::HostEnvs;
pub use job::{Job, settles_something};
pub use mode::Mode;
pub use recorder::Recorder;
