//! One file's change: shown first, then made.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::disk;

pub struct Change {
    pub path: PathBuf,
    pub purpose: String,
    pub old: Option<String>,
    /// `None` removes the file.
    pub new: Option<String>,
    /// It is a symlink to this.
    pub link: Option<PathBuf>,
}

impl Change {
    pub fn verb(&self) -> &'static str {
        match (&self.old, &self.new) {
            (None, _) => "Create",
            (_, None) => "Delete",
            _ => "Change",
        }
    }

    /// The lines that go, with `-`, and those that come, with `+`.
    pub fn differences(&self) -> Vec<String> {
        let only_in = |text: &Option<String>, other: &Option<String>, sign: char| {
            let mut counts: HashMap<&str, usize> = HashMap::new();
            other
                .iter()
                .flat_map(|other| other.lines())
                .for_each(|line| *counts.entry(line.trim_end_matches(',')).or_default() += 1);
            let is_extra = |line: &&str| {
                counts
                    .get_mut(line.trim_end_matches(','))
                    .filter(|count| **count > 0)
                    .map(|count| *count -= 1)
                    .is_none()
            };
            text.iter()
                .flat_map(|text| text.lines())
                .filter(is_extra)
                .map(|line| format!("{sign} {line}"))
                .collect::<Vec<_>>()
        };
        [only_in(&self.old, &self.new, '-'), only_in(&self.new, &self.old, '+')].concat()
    }

    pub fn apply(&self) -> Result<()> {
        let path = &self.path;
        // An agent may have saved its settings while the question was on the screen.
        ensure!(
            self.link.is_some() || super::read(path)? == self.old,
            "{} has changed meanwhile; run setup again",
            path.display()
        );
        match (&self.new, &self.link) {
            (None, _) => fs::remove_file(if self.link.is_some() {
                path.clone()
            } else {
                disk::behind_links(path)
            })
            .with_context(|| format!("cannot remove {}", path.display())),
            (Some(_), Some(to)) => {
                disk::create_private_dir(disk::folder_of(path))?;
                std::os::unix::fs::symlink(to, path)
                    .with_context(|| format!("cannot link {}", path.display()))
            }
            (Some(new), None) => disk::write_atomically(path, new.as_bytes()),
        }
    }
}
