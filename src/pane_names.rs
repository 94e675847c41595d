//! The names that panewise has given to panes, for hosts that keep one name for the user and for it.
//!
//! A name that is not listed here is the user's. Only hashes are kept, and they outlast a restart.

use std::collections::VecDeque;
use std::path::PathBuf;

use anyhow::Result;

use crate::disk::{self, Durability};
use crate::home::Home;
use crate::text;

const MOST_NAMES: usize = 4096;
const HASH_DIGITS: usize = 16;

/// Oldest first.
pub struct PaneNames {
    file: Option<PathBuf>,
    hashes: VecDeque<String>,
}

impl PaneNames {
    /// Without its file, every name is taken to be the user's.
    pub fn load() -> Self {
        let file = Home::from_env().ok().map(|home| home.derived("pane-names"));
        let content = file.as_ref().and_then(|file| std::fs::read_to_string(file).ok());
        Self { file, hashes: content.unwrap_or_default().lines().map(str::to_owned).collect() }
    }

    pub fn is_ours(&self, pane: &str, name: &str) -> bool {
        self.hashes.contains(&hash_of(pane, name))
    }

    /// It is called before the name is given, so that no crash can make that look like the user's.
    pub fn add(&mut self, pane: &str, name: &str) -> Result<()> {
        let hash = hash_of(pane, name);
        // Another server's connection may have added to the file.
        *self = Self::load();
        self.hashes.retain(|known| *known != hash);
        self.hashes.push_back(hash);
        self.hashes.drain(..self.hashes.len().saturating_sub(MOST_NAMES));
        let Some(file) = &self.file else { return Ok(()) };
        let content: String = self.hashes.iter().flat_map(|hash| [hash, "\n"]).collect();
        disk::replace_file(file, content.as_bytes(), Durability::Unflushed)
    }
}

fn hash_of(pane: &str, name: &str) -> String {
    text::hash(format!("{pane}\n{name}"), HASH_DIGITS)
}
