//! One file's change, which is shown first and then made.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use similar::{ChangeTag, TextDiff};

use super::{refusal, text_file};
use crate::disk;
use crate::disk::Durability;
use crate::redact::{Redacted, Redactor};

pub struct Change {
    pub path: PathBuf,
    pub purpose: String,
    pub(super) action: Action,
}

pub(super) enum Action {
    /// `old` is `None` for a new file.
    Write {
        old: Option<String>,
        new: String,
    },
    Delete {
        old: String,
    },
    CreateLink {
        destination: PathBuf,
    },
    DeleteLink,
}

impl Change {
    pub fn verb(&self) -> &'static str {
        match self.action {
            Action::Write { old: None, .. } | Action::CreateLink { .. } => "Create",
            Action::Write { old: Some(_), .. } => "Change",
            Action::Delete { .. } | Action::DeleteLink => "Delete",
        }
    }

    /// The lines that go, with `-`, and those that come, with `+`. Settings files hold API keys, so
    /// the lines are redacted, and those that stay are left out.
    pub fn diff(&self, redactor: &Redactor) -> Vec<Redacted> {
        let lines = match &self.action {
            Action::Write { old, new } => changed_lines(old.as_deref().unwrap_or_default(), new),
            Action::Delete { old } => changed_lines(old, ""),
            Action::CreateLink { .. } | Action::DeleteLink => Vec::new(),
        };
        lines.iter().map(|line| redactor.redact(line)).collect()
    }

    /// Whether it would change something that is read-only.
    pub(super) fn is_barred(&self) -> bool {
        match self.action {
            Action::DeleteLink => refusal::denies_writing(disk::folder_of(&self.path)),
            _ => refusal::is_read_only(&self.path),
        }
    }

    pub(super) fn apply(&self) -> Result<()> {
        let path = &self.path;
        let cannot_remove = || format!("cannot remove {}", path.display());
        match &self.action {
            Action::Write { old, new } => {
                ensure_unchanged(path, old.as_deref())?;
                disk::replace_file(path, new.as_bytes(), Durability::Flushed)
            }
            Action::Delete { old } => {
                ensure_unchanged(path, Some(old))?;
                // A link at this path is the user's own. Setup only made the file behind it.
                fs::remove_file(disk::behind_links(path)).with_context(cannot_remove)
            }
            Action::CreateLink { destination } => {
                disk::create_private_dir(disk::folder_of(path))?;
                std::os::unix::fs::symlink(destination, path)
                    .with_context(|| format!("cannot link {}", path.display()))
            }
            Action::DeleteLink => fs::remove_file(path).with_context(cannot_remove),
        }
    }
}

/// An agent may save its settings at any time, and what it saved must not be overwritten.
fn ensure_unchanged(path: &Path, expected: Option<&str>) -> Result<()> {
    let is_unchanged = text_file::read(path)?.as_deref() == expected;
    ensure!(is_unchanged, "{} has changed meanwhile; run setup again", path.display());
    Ok(())
}

fn changed_lines(old: &str, new: &str) -> Vec<String> {
    let old_lines: Vec<&str> = old.lines().collect();
    let new_lines: Vec<&str> = new.lines().collect();
    let diff = TextDiff::from_slices(&old_lines, &new_lines);
    let mut lines = Vec::new();
    for change in diff.iter_all_changes() {
        match change.tag() {
            ChangeTag::Delete => lines.push(format!("- {}", change.value())),
            ChangeTag::Insert => lines.push(format!("+ {}", change.value())),
            ChangeTag::Equal => {}
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_has_the_changed_lines_in_the_order_of_the_file() {
        let lines = changed_lines("a\nb\nc\nd", "a\nnew\nb\nd\n");
        assert_eq!(lines, ["+ new", "- c"]);
    }

    #[test]
    fn a_key_on_a_changed_line_is_not_shown() {
        let key = "Zx81hQw7Lp03mVt5Rk29";
        let old = Some(format!("{{\n  \"apiKey\": \"{key}\"\n}}"));
        let new = format!("{{\n  \"apiKey\": \"{key}\",\n  \"hooks\": {{}}\n}}");
        let action = Action::Write { old, new };
        let change = Change { path: PathBuf::new(), purpose: String::new(), action };
        let shown = Redacted::join(&change.diff(&Redactor::default()), "\n");
        assert_eq!(shown.matches("apiKey").count(), 2, "{shown}");
        assert!(!shown.contains(key), "{shown}");
    }
}
