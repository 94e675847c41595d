//! A file that setup leaves as it is: why, and what the user can do by hand.

use std::path::{Path, PathBuf};

use rustix::fs::Access;

use super::part::{self, Part};
use crate::{disk, home};

pub struct Refusal {
    pub path: PathBuf,
    pub cause: Cause,
    /// A sentence, and below it any lines to copy.
    by_hand: String,
}

pub enum Cause {
    /// The user or their package manager has meant it so, which is no failure of setup.
    ReadOnly,
    Failed(anyhow::Error),
}

impl Refusal {
    pub(super) fn to_add(path: &Path, cause: Cause, parts: &[Part]) -> Self {
        let by_hand = match part::link_destination(parts) {
            Some(destination) => format!("Make it a link to {}.", destination.display()),
            None => format!("Add this to it by hand:\n{}", alone(parts)),
        };
        Self { path: path.to_owned(), cause, by_hand }
    }

    pub(super) fn to_remove(path: &Path, cause: Cause, parts: &[Part]) -> Self {
        let by_hand = if part::fill_the_file(parts) {
            "Delete it by hand.".to_owned()
        } else {
            format!("Take this out of it by hand:\n{}", alone(parts))
        };
        Self { path: path.to_owned(), cause, by_hand }
    }

    pub fn reason(&self) -> String {
        let cause = match &self.cause {
            Cause::Failed(error) => format!("{error:#}"),
            Cause::ReadOnly if self.path.is_symlink() => {
                format!("it links to {}, which is read-only", disk::canonical(&self.path).display())
            }
            Cause::ReadOnly => "it is read-only".to_owned(),
        };
        format!("{} is left untouched: {cause}", home::shown(&self.path))
    }

    pub fn by_hand(&self) -> &str {
        &self.by_hand
    }
}

/// The parts as a file of their own, which holds nothing of the user's and so no secret.
fn alone(parts: &[Part]) -> String {
    part::add_all("", parts).unwrap_or_default()
}

/// Whether the file behind any links is read-only, or the folder in which it would be replaced.
pub fn is_read_only(path: &Path) -> bool {
    let file = disk::behind_links(path);
    let folder = file.ancestors().skip(1).find(|folder| folder.exists());
    denies_writing(&file) || folder.is_some_and(denies_writing)
}

/// The mode is looked at too, since root may write anywhere.
pub(super) fn denies_writing(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| {
        found.permissions().readonly() || rustix::fs::access(path, Access::WRITE_OK).is_err()
    })
}
