//! The turns that the user has forgotten.
//!
//! Each is an empty file in the memory folder, named by the turn's id. So the list outlives
//! `state.db`, holds no text, and merges without conflict when two machines share the folder.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::disk::{self, Durability};
use crate::home::Home;

/// It reads the folder at each question, so it is never out of date. The default knows no turn.
#[derive(Clone, Default)]
pub struct ForgottenTurns {
    folder: Option<PathBuf>,
}

impl ForgottenTurns {
    pub fn of(home: &Home) -> Self {
        Self { folder: Some(home.forgotten_folder()) }
    }

    pub fn contains(&self, turn: &str) -> bool {
        self.folder.as_ref().is_some_and(|folder| folder.join(turn).is_file())
    }

    pub fn add(&self, turn: &str) -> Result<()> {
        crate::text::check_name("turn id", turn)?;
        let folder = self.folder.as_ref().context("there is no memory folder")?;
        disk::replace_file(&folder.join(turn), b"", Durability::Flushed)
    }
}
