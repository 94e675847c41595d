//! Finds other programs, and runs those that must be quick. They are never installed.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Duration;
use std::{env, io};

use anyhow::Context;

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

const LONGEST_COMPLAINT: u64 = 300;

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

/// `None` if it was silent for `patience`, and so was killed. Only the start of its stderr is kept.
pub fn run_briefly(mut command: Command, patience: Duration) -> io::Result<Option<Output>> {
    // A client may hand its output to a server, so killing it would not end a read from a pipe. A
    // read from a socket can time out.
    let (mut printed, their_output) = UnixStream::pair()?;
    let (complaints, their_complaints) = UnixStream::pair()?;
    printed.set_read_timeout(Some(patience))?;
    complaints.set_nonblocking(true)?;
    command.stdin(Stdio::null());
    command.stdout(OwnedFd::from(their_output)).stderr(OwnedFd::from(their_complaints));
    let mut child = command.spawn()?;
    // It has copies of their ends, which would keep ours from ever ending.
    drop(command);
    let mut stdout = Vec::new();
    if printed.read_to_end(&mut stdout).is_err() {
        let _ = child.kill();
        child.wait()?;
        return Ok(None);
    }
    let status = child.wait()?;
    let mut stderr = Vec::new();
    let _ = complaints.take(LONGEST_COMPLAINT).read_to_end(&mut stderr);
    Ok(Some(Output { status, stdout, stderr }))
}

/// The first line of a failed program's stderr, or else how it ended.
pub fn complaint_in(output: &Output) -> String {
    let said = String::from_utf8_lossy(&output.stderr);
    said.lines().next().map_or_else(|| output.status.to_string(), str::to_owned)
}

/// git for one repository, whichever other one the environment names, as it does in git's hooks.
pub fn git(git_directory: &Path) -> anyhow::Result<Command> {
    let mut command = Command::new(find_installed("git").context("git is not installed")?);
    for name in ["DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "OBJECT_DIRECTORY", "NAMESPACE"] {
        command.env_remove(format!("GIT_{name}"));
    }
    command.arg("--git-dir").arg(git_directory);
    Ok(command)
}

/// Writing to a pipe would block if the program never read it, so its input is a file.
pub fn input_file(input: &str) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes())?;
    file.rewind()?;
    Ok(file)
}
