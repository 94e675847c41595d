//! Runs commands on one tmux server.

use std::ffi::OsStr;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::program;

/// A server that is stopped or stuck must not hold up the others.
const TIMEOUT: Duration = Duration::from_secs(3);
/// tmux refuses a command line of about 16 KB.
const MAX_BATCH_BYTES: usize = 12_000;

pub struct Server {
    socket: PathBuf,
}

pub fn find_program() -> Option<PathBuf> {
    program::find_installed("tmux")
}

/// Escapes a final `;`, which would end the command.
pub fn escape_argument(text: &str) -> String {
    match text.strip_suffix(';') {
        Some(start) => format!("{start}\\;"),
        None => text.to_owned(),
    }
}

/// Escapes text that tmux expands as a format, so that it comes out as it is.
pub fn escape_format(text: &str) -> String {
    text.replace('#', "##")
}

impl Server {
    pub fn at(socket: impl Into<PathBuf>) -> Self {
        Self { socket: socket.into() }
    }

    /// Returns what tmux printed.
    pub fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
        let program = find_program().context("tmux is not installed")?;
        // The client hands its output to the server, so killing the client would not end a read
        // from a pipe. A read from a socket can time out.
        let (mut our_end, their_end) = UnixStream::pair()?;
        our_end.set_read_timeout(Some(TIMEOUT))?;
        // The `Command` must not outlive this statement, or its copy of `their_end` stays open.
        let mut child = Command::new(program)
            .arg("-uS")
            .arg(&self.socket)
            .args(arguments)
            .stdin(Stdio::null())
            .stdout(OwnedFd::from(their_end))
            .stderr(Stdio::null())
            .spawn()
            .context("cannot run tmux")?;
        let mut printed = Vec::new();
        if our_end.read_to_end(&mut printed).is_err() {
            let _ = child.kill();
        }
        ensure!(
            child.wait()?.success(),
            "tmux at {} does not answer, or has no such pane",
            self.socket.display()
        );
        Ok(String::from_utf8_lossy(&printed).into_owned())
    }

    /// Runs many commands in few processes, which is about thirty times as fast as one each.
    pub fn run_all(&self, commands: Vec<Vec<String>>) -> Result<()> {
        let mut batch: Vec<String> = Vec::new();
        for command in commands {
            if byte_count(&batch) + byte_count(&command) > MAX_BATCH_BYTES {
                self.run(&batch)?;
                batch.clear();
            }
            if !batch.is_empty() {
                batch.push(";".into());
            }
            batch.extend(command);
        }
        if !batch.is_empty() {
            self.run(&batch)?;
        }
        Ok(())
    }
}

fn byte_count(words: &[String]) -> usize {
    words.iter().map(|word| word.len() + 1).sum()
}
