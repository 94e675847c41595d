//! What a folder's place says of its project: its repository, its checkout, and the id that a new one gets.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::settings::Settings;
use crate::{disk, home, text};

/// Where the turns of a session that names no folder are filed.
pub const UNKNOWN_PROJECT: &str = "unknown";
const HASH_DIGITS: usize = 8;
const LONGEST_LABEL: usize = 48;
/// git's pointer files are one short line.
const LARGEST_POINTER_FILE: u64 = 8192;

/// Its repository's name and a hash of where that is. Version 0.1 knew no other id.
pub(super) fn id_by_place(identity: &Path) -> String {
    id_by_place_and(identity, "")
}

/// For a project whose place has been another's.
pub(super) fn id_by_place_and(identity: &Path, distinction: &str) -> String {
    let hashed = [identity.as_os_str().as_encoded_bytes(), distinction.as_bytes()].concat();
    format!("{}-{}", label(identity), text::hash(hashed, HASH_DIGITS))
}

/// The name that `[agents]` gives. Of the listed folders that hold `folder` or are the same repository, the deepest wins.
pub(super) fn name_in_settings<'a>(
    folder: &Path,
    identity: &Path,
    settings: &'a Settings,
) -> Option<&'a str> {
    let mut deepest = None;
    let mut deepest_depth = 0;
    for (name, listed_folders) in &settings.projects {
        for listed in listed_folders {
            let listed = disk::canonical(&home::expand_tilde(listed));
            let is_same_repository =
                listed.join(".git").exists() && identity_of(&listed) == identity;
            let depth = listed.components().count();
            if (is_same_repository || folder.starts_with(&listed)) && depth >= deepest_depth {
                deepest = Some(name.0.as_str());
                deepest_depth = depth;
            }
        }
    }
    deepest
}

/// git's common directory, which all worktrees share; outside a repository, the folder itself.
pub(super) fn identity_of(folder: &Path) -> PathBuf {
    let Some(git) = folder.ancestors().find_map(git_directory) else {
        return folder.to_owned();
    };
    match first_line(&git.join("commondir")) {
        Some(common) => disk::canonical(&git.join(common)),
        None => disk::canonical(&git),
    }
}

/// In a worktree, `.git` is a file that points to the directory.
fn git_directory(checkout: &Path) -> Option<PathBuf> {
    let dot_git = checkout.join(".git");
    if dot_git.metadata().ok()?.is_dir() {
        return Some(dot_git);
    }
    Some(checkout.join(first_line(&dot_git)?.strip_prefix("gitdir:")?.trim()))
}

fn first_line(path: &Path) -> Option<String> {
    let content = text::decode(&disk::read_capped(path, LARGEST_POINTER_FILE).ok()?);
    Some(content.lines().next()?.trim().to_owned())
}

/// The top of the checkout or worktree that holds `folder`.
pub fn checkout_of(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().find(|ancestor| git_directory(ancestor).is_some()).map(Path::to_owned)
}

/// What the paths of work in `folders` are relative to: the top of the first one's checkout, else that
/// folder itself, and the tops of the same repository's other worktrees. The deepest comes first.
pub fn tops_of(folders: &[PathBuf]) -> Vec<PathBuf> {
    let Some((first, others)) = folders.split_first() else { return Vec::new() };
    let mut tops = vec![checkout_of(first).unwrap_or_else(|| first.clone())];
    for top in others.iter().filter_map(|folder| checkout_of(folder)) {
        if !tops.contains(&top) && identity_of(&top) == identity_of(first) {
            tops.push(top);
        }
    }
    tops.sort_by_key(|top| std::cmp::Reverse(top.components().count()));
    tops
}

/// The branch that is checked out in `folder` now.
pub fn branch_of(folder: &Path) -> Option<String> {
    branch_in(&head_file(folder)?)
}

/// The branch that was checked out in `folder` then. It is known only if none has been since.
pub fn branch_at(folder: &Path, then: Timestamp) -> Option<String> {
    let head = head_file(folder)?;
    let switched_at = Timestamp::try_from(disk::modified_at(&head)?).ok()?;
    if switched_at <= then { branch_in(&head) } else { None }
}

fn head_file(folder: &Path) -> Option<PathBuf> {
    Some(folder.ancestors().find_map(git_directory)?.join("HEAD"))
}

fn branch_in(head: &Path) -> Option<String> {
    Some(first_line(head)?.strip_prefix("ref: refs/heads/")?.to_owned())
}

/// The name that people know it by, made safe for a file name.
fn label(identity: &Path) -> String {
    let characters = disk::name_of(known_as(identity)).trim_end_matches(".git").chars();
    let name: String = characters.map(safe_in_name).take(LONGEST_LABEL).collect();
    match name.trim_matches(['-', '.']) {
        "" => "project".to_owned(),
        name => name.to_owned(),
    }
}

/// The checkout that holds git's directory, if one does.
pub(super) fn known_as(identity: &Path) -> &Path {
    let is_inside_checkout = identity.ends_with(".git") || identity.ends_with(".bare");
    if is_inside_checkout { disk::folder_of(identity) } else { identity }
}

fn safe_in_name(character: char) -> char {
    if character.is_ascii_alphanumeric() || "_.".contains(character) { character } else { '-' }
}
