//! What setup adds only if the user agrees, and which of that they have declined.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;

use super::target::Target;
use super::text_file;
use crate::disk::{self, Durability};
use crate::home::Home;

pub struct Offer {
    /// Offers with the same question share one answer.
    pub question: String,
    /// Whether an empty answer, or `--yes`, takes it.
    pub is_suggested: bool,
    /// It may be in the same file as another target.
    pub target: Target,
}

/// The questions that the user has said no to. A later `setup --yes` must not overrule that.
pub fn load_declined(home: &Home) -> Result<BTreeSet<String>> {
    let content = text_file::read(&home.declined_offers())?.unwrap_or_default();
    Ok(content.lines().map(str::to_owned).collect())
}

pub fn save_declined(home: &Home, questions: &BTreeSet<String>) -> Result<()> {
    let path = home.declined_offers();
    if questions.is_empty() {
        // There may be no file.
        let _ = fs::remove_file(path);
        return Ok(());
    }
    let content: String = questions.iter().flat_map(|question| [question, "\n"]).collect();
    disk::replace_file(&path, content.as_bytes(), Durability::Flushed)
}
