//! SHIM: the index's free functions, until every caller makes a [`MemoryIndex`].

use anyhow::Result;

use super::memory_index::MemoryIndex;
use crate::memory::Memory;

// SHIM
pub fn with<T>(memory: &Memory, work: impl FnOnce(&MemoryIndex) -> Result<T>) -> Result<T> {
    work(&MemoryIndex::new(memory))
}

// SHIM
pub fn note_changes(memory: &Memory, paths: &[String]) {
    MemoryIndex::new(memory).note_changes(paths);
}
