//! Sample sessions that a CLI's folder may offer to `panewise demo`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use crate::protocol::Decision;

/// Where the samples are played.
pub struct Stage {
    pub root: PathBuf,
    /// The process that stands in for every agent, so that they all count as running.
    pub agent_pid: u32,
}

/// Writes sessions below an empty root a step at a time, as if their agents ran side by side.
pub trait Demo: Sync {
    /// Makes the folders that the steps write into, so that a sidecar can watch them from its start.
    fn create_folders(&self, root: &Path) -> Result<()>;

    /// How many steps there are.
    fn step_count(&self) -> usize;

    /// Takes each session one step further. Steps are counted from 0, and each is asked for once, in order.
    fn write_step(&self, stage: &Stage, step: usize, now: Timestamp) -> Result<()>;

    /// Lets the session that ends at a permission dialog go on, as the user has decided.
    fn write_answer(&self, stage: &Stage, decision: &Decision, now: Timestamp) -> Result<()>;
}
