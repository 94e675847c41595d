//! Recording finished turns, and deciding which of them get a summary.

pub mod adoption;
mod batch;
mod growth;
mod host_envs;
mod job;
pub mod jobs;
mod mode;
mod pass;
mod recorder;
mod runs;
mod selection;
mod shown;
mod worth;
mod writing;

pub use batch::{Batch, WrittenTurn};
pub use host_envs::HostEnvs;
pub use job::Job;
pub use mode::{MissingFiles, Mode};
pub use recorder::Recorder;
pub use worth::settles_something;
