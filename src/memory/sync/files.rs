//! Which files are synced.

use std::{fs, io};

use anyhow::{Context, Result, ensure};

use crate::home::{ERASED_FOLDER, PROJECTS_FOLDER};
use crate::memory::Memory;
use crate::memory::owner::GLOBAL_FOLDER;
use crate::policy::IDENTITY_FOLDER;

const FOLDERS: [&str; 4] = [PROJECTS_FOLDER, GLOBAL_FOLDER, ERASED_FOLDER, IDENTITY_FOLDER];
/// As in `agents/PROJECT/turns/MONTH/more/NAME.md`. It also ends a loop of symlinks.
const MOST_PARTS: usize = 6;
/// What a hosting service puts in a new repository.
const USUAL_FILES: [&str; 5] = ["readme", "license", "gitignore", "gitattributes", "gitkeep"];

/// No hidden file is, so no path of the remote's can lead out of the folder or into a `.git`.
pub fn is_synced(path: &str) -> bool {
    let parts: Vec<&str> = path.split('/').collect();
    let is_wanted = match parts[..] {
        [PROJECTS_FOLDER, _, "dropped", _] | [ERASED_FOLDER | IDENTITY_FOLDER, _, ..] => true,
        [PROJECTS_FOLDER, _, .., name] | [GLOBAL_FOLDER, name] => name.ends_with(".md"),
        _ => false,
    };
    is_wanted && parts.len() <= MOST_PARTS && parts.iter().all(|part| is_plain(part))
}

fn is_plain(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && !name.contains(char::is_control)
}

/// What has been forgotten or scrubbed stays so, whoever deletes the record of it.
pub fn is_permanent(path: &str) -> bool {
    path.split('/').next() == Some(ERASED_FOLDER)
}

/// A slip of the clipboard must not push somebody's conversations to a repository of code.
pub fn check_is_for_memory<'a>(paths: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
    let has_turns = |path: &str| is_synced(path) && path.contains("/turns/");
    let is_usual = |path: &&str| {
        let stem = path.trim_start_matches('.').split('.').next().unwrap_or_default();
        is_synced(path)
            || (!path.contains('/') && USUAL_FILES.contains(&stem.to_lowercase().as_str()))
    };
    let stranger = paths.clone().find(|path| !is_usual(path));
    ensure!(
        stranger.is_none() || paths.clone().any(has_turns),
        "that repository holds other things, such as {}; use an empty, private one",
        stranger.unwrap_or_default().escape_debug()
    );
    Ok(())
}

/// Forgetting leaves folders behind, so one that has none was not emptied on purpose.
pub fn is_lost(memory: &Memory) -> bool {
    ![PROJECTS_FOLDER, GLOBAL_FOLDER].iter().any(|folder| memory.path(folder).exists())
}

/// A folder that cannot be read is an error, since its files would pass for deleted.
pub fn list(memory: &Memory) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    let mut unvisited: Vec<String> = FOLDERS.map(str::to_owned).into();
    while let Some(path) = unvisited.pop() {
        let full = memory.path(&path);
        let failure = || format!("cannot read {}", full.display());
        let metadata = match full.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !full.is_symlink() => continue,
            metadata => metadata.with_context(failure)?,
        };
        if metadata.is_file() && is_synced(&path) {
            paths.push(path);
        } else if metadata.is_dir() && path.split('/').count() < MOST_PARTS {
            for entry in fs::read_dir(&full).with_context(failure)? {
                let name = entry.with_context(failure)?.file_name();
                let name = name.to_str().filter(|name| is_plain(name));
                unvisited.extend(name.map(|name| format!("{path}/{name}")));
            }
        }
    }
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_may_hold_only_what_a_new_repository_does() {
        for (path, is_fit) in
            [("README.md", true), (".gitignore", true), (".bashrc", false), ("readme.d/a", false)]
        {
            assert_eq!(check_is_for_memory([path].into_iter()).is_ok(), is_fit, "{path}");
        }
    }

    #[test]
    fn only_memory_is_synced() {
        for path in
            ["global/a b.md", "agents/p/turns/2026-01/t.md", "agents/p/dropped/f", "erased/turns/t"]
        {
            assert!(is_synced(path), "{path}");
        }
        for path in
            ["README.md", "global/a.md~", "agents/../../a.md", "agents/.git/a.md", "erased//a"]
        {
            assert!(!is_synced(path), "{path}");
        }
    }
}
