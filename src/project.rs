//! Which agent a folder belongs to.

use std::path::{Path, PathBuf};

use crate::settings::Settings;
use crate::{disk, home, text};

/// The name that `[agents]` gives the folder, else its project's name and a hash of where that is.
pub fn agent_of(folder: &Path, settings: &Settings) -> String {
    let folder = disk::canonical(folder);
    let identity = identity_of(&folder);
    let covers = |listed: &PathBuf| {
        let listed = disk::canonical(&home::expand_tilde(listed));
        let same_repository = listed.join(".git").exists() && identity_of(&listed) == identity;
        (same_repository || folder.starts_with(&listed)).then(|| listed.components().count())
    };
    let depths = settings
        .projects
        .iter()
        .filter_map(|(name, listed)| Some((listed.iter().filter_map(covers).max()?, name)));
    match depths.max() {
        Some((_, name)) => name.0.clone(),
        None => format!(
            "{}-{}",
            label(&identity),
            text::hash(identity.as_os_str().as_encoded_bytes(), 8)
        ),
    }
}

/// git's common directory, which all worktrees share; outside a repository, the folder itself.
fn identity_of(folder: &Path) -> PathBuf {
    let Some(git) = folder.ancestors().find_map(git_directory) else {
        return folder.to_owned();
    };
    disk::canonical(
        &first_line(&git.join("commondir")).map_or_else(|| git.clone(), |common| git.join(common)),
    )
}

fn git_directory(checkout: &Path) -> Option<PathBuf> {
    let dot_git = checkout.join(".git");
    if dot_git.metadata().ok()?.is_dir() {
        return Some(dot_git);
    }
    Some(checkout.join(first_line(&dot_git)?.strip_prefix("gitdir:")?.trim()))
}

fn first_line(path: &Path) -> Option<String> {
    Some(text::decode(&disk::read_capped(path, 8192).ok()?).lines().next()?.trim().to_owned())
}

/// The branch that is checked out in `folder` now.
pub fn branch_of(folder: &Path) -> Option<String> {
    let head = first_line(&folder.ancestors().find_map(git_directory)?.join("HEAD"))?;
    Some(head.strip_prefix("ref: refs/heads/")?.to_owned())
}

fn label(identity: &Path) -> String {
    let hidden = identity.ends_with(".git") || identity.ends_with(".bare");
    let name = disk::name_of(if hidden { disk::folder_of(identity) } else { identity });
    let safe = |c: char| if c.is_ascii_alphanumeric() || "_.".contains(c) { c } else { '-' };
    let name: String = name.trim_end_matches(".git").chars().map(safe).take(48).collect();
    match name.trim_matches(['-', '.']) {
        "" => "project".to_owned(),
        name => name.to_owned(),
    }
}
