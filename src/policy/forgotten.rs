//! The turns that the user has forgotten.
//!
//! Each is a file in the memory folder, named by the turn's id. So the list outlives `state.db`,
//! holds only ids and hashes, and merges without conflict when two machines share the folder.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::disk::{self, Durability};
use crate::home::Home;
use crate::text;

const SESSION_HASH_DIGITS: usize = 16;

/// It reads the folder at each question, so it is never out of date. The default knows no turn.
#[derive(Clone, Default)]
pub struct ForgottenTurns {
    folder: Option<PathBuf>,
}

#[derive(Default)]
pub struct ForgottenTurn<'a> {
    pub id: &'a str,
    /// Tells the turn from another run that is written at the same place in the transcript.
    pub first_alias: Option<&'a str>,
    pub session: Option<&'a str>,
}

impl ForgottenTurns {
    pub fn of(home: &Home) -> Self {
        Self { folder: Some(home.forgotten_folder()) }
    }

    pub fn contains(&self, id: &str) -> bool {
        let is_listed = |folder: &PathBuf| folder.join(id).is_file();
        text::check_name("id", id).is_ok() && self.folder.as_ref().is_some_and(is_listed)
    }

    /// Whether the turn that was forgotten under `id` is known to have begun in another way.
    pub fn began_otherwise(&self, id: &str, first_alias: Option<&str>) -> bool {
        let Some(folder) = &self.folder else { return false };
        let Some(first_alias) = first_alias else { return false };
        let known = fs::read_to_string(folder.join(id)).unwrap_or_default();
        !known.trim().is_empty() && known.trim() != first_alias
    }

    pub fn has_any_of_session(&self, session: &str) -> bool {
        self.folder.as_ref().is_some_and(|folder| session_file(folder, session).is_file())
    }

    pub fn add(&self, turn: &ForgottenTurn) -> Result<()> {
        let folder = self.folder.as_ref().context("there is no memory folder")?;
        // An id that was written by hand names no turn of a transcript, and may be no file's name.
        if text::check_name("id", turn.id).is_err() || self.contains(turn.id) {
            return Ok(());
        }
        if let Some(session) = turn.session {
            disk::replace_file(&session_file(folder, session), b"", Durability::Flushed)?;
        }
        let content = turn.first_alias.unwrap_or_default().as_bytes();
        disk::replace_file(&folder.join(turn.id), content, Durability::Flushed)
    }
}

fn session_file(folder: &Path, session: &str) -> PathBuf {
    folder.join(format!("session-{}", text::hash(session, SESSION_HASH_DIGITS)))
}
