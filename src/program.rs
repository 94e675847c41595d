//! Finds other programs. They are looked for, and never installed.

use std::path::{Path, PathBuf};
use std::{env, io};

use crate::home;

/// A service or a key binding has a bare PATH, which lacks these.
const INSTALL_FOLDERS: &[&str] = &[
    "~/.local/bin",
    "~/.npm-global/bin",
    "~/.bun/bin",
    "~/.volta/bin",
    "/opt/homebrew/bin",
    "/usr/local/bin",
];

/// This program. If an upgrade has replaced or removed its file, the one that is installed now.
pub fn own() -> io::Result<PathBuf> {
    let running = env::current_exe()?;
    // This is how Linux names a file that has been replaced.
    let path = running.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map(PathBuf::from);
    let path = path.unwrap_or(running);
    Ok(if path.exists() { path } else { find_installed("panewise").unwrap_or(path) })
}

/// A program by its path, or by its name on this process's PATH and in the usual install folders.
pub fn find_installed(command: &str) -> Option<PathBuf> {
    find(command, &env::var("PATH").unwrap_or_default())
}

/// The same, with `search_path` in place of this process's PATH.
pub fn find(command: &str, search_path: &str) -> Option<PathBuf> {
    if command.contains('/') {
        let path = std::path::absolute(home::expand_tilde(Path::new(command))).ok()?;
        return which::which(path).ok();
    }
    let named = env::split_paths(search_path);
    let usual = INSTALL_FOLDERS.iter().map(PathBuf::from);
    // A relative folder would let the working folder decide what runs.
    let folders = named
        .chain(usual)
        .map(|folder| home::expand_tilde(&folder))
        .filter(|folder| folder.is_absolute());
    which::which_in(command, env::join_paths(folders).ok(), "/").ok()
}
