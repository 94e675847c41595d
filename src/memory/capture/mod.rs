//! Recording finished turns, and deciding which of them get a summary.

pub mod adoption;
mod background;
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
mod vetting;
mod worth;
mod writing;

pub use background::Background;
pub use batch::{Batch, WrittenTurn};
pub use host_envs::HostEnvs;
pub use job::Job;
pub use mode::{MissingFiles, Mode};
pub use recorder::Recorder;
