//! One of the user's files, and what panewise keeps in it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::part::{self, Part};
use super::text_file;
use crate::{disk, home};

#[derive(Clone)]
pub struct Target {
    pub path: PathBuf,
    /// What the parts are for. It follows the file's name in the messages of setup and doctor.
    pub purpose: String,
    pub parts: Vec<Part>,
}

impl Target {
    /// Whether the file has every part, up to date.
    pub fn is_installed(&self) -> Result<bool> {
        if let Some(destination) = part::link_destination(&self.parts) {
            return Ok(self.path.read_link().is_ok_and(|found| found == destination));
        }
        let Some(content) = text_file::read(&self.path)? else { return Ok(false) };
        Ok(part::add_all(&content, &self.parts)? == content)
    }

    /// For `doctor`: what was found, or what is wrong and how to mend it.
    pub fn check(&self) -> Result<String> {
        let path = home::shown(&self.path);
        let purpose = &self.purpose;
        let is_installed = self.is_installed().with_context(|| format!("cannot read {path}"))?;
        ensure!(is_installed, "{path} lacks, or has outdated, {purpose}; run `panewise setup`");
        Ok(format!("{path} has {purpose}"))
    }
}

/// Joins the targets that share a file, also through links. Of two whole contents, the later wins.
pub(super) fn one_for_each_file(targets: &[Target]) -> Vec<Target> {
    let file_of = |target: &Target| file_behind(&target.path, &target.parts);
    let mut joined: Vec<Target> = Vec::new();
    for target in targets {
        match joined.iter_mut().find(|earlier| file_of(earlier) == file_of(target)) {
            None => joined.push(target.clone()),
            Some(earlier) if part::fill_the_file(&target.parts) => *earlier = target.clone(),
            Some(earlier) if target.parts.iter().all(|part| earlier.parts.contains(part)) => {}
            Some(earlier) => {
                earlier.purpose += &format!(", and {}", target.purpose);
                earlier.parts.extend(target.parts.clone());
            }
        }
    }
    joined
}

/// The file that would change if `parts` were put at `path`.
pub(super) fn file_behind(path: &Path, parts: &[Part]) -> PathBuf {
    if part::link_destination(parts).is_some() {
        return path.to_owned();
    }
    disk::canonical(&disk::behind_links(path))
}
