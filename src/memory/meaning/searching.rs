//! Finds the files that mean what a query does.

use anyhow::Result;

use super::model::ModelFolder;
use super::store::{Similar, VectorFile};
use super::worker;
use crate::memory::{Memory, Owner};

pub fn is_on(memory: &Memory) -> bool {
    ModelFolder::of(&memory.home).is_installed()
}

/// The files of `owners` that are at least so similar to `query`, the most similar first.
pub fn similar_to(
    memory: &Memory,
    query: &str,
    owners: &[Owner],
    least: f32,
) -> Result<Vec<Similar>> {
    let vector = worker::vector_of(query)?;
    VectorFile::of(&memory.home).similar_to(&vector, owners, least)
}
