//! Runs commands on one tmux server.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};

use crate::hosts::connection::NotRunning;
use crate::program;

/// A server that is stopped or stuck must not hold up the others.
const TIMEOUT: Duration = Duration::from_secs(3);
/// tmux refuses a command line of about 16 KB.
const MAX_BATCH_BYTES: usize = 12_000;

/// What a server says that has no session yet, or none left.
const NO_SESSION: &str = "no current target";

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
        let program =
            find_program().context("tmux is not installed, or not in the sidecar's PATH")?;
        let mut command = Command::new(&program);
        command.arg("-uS").arg(&self.socket).args(arguments);
        let socket = self.socket.display();
        let output = program::run_briefly(command, TIMEOUT).context("cannot run tmux")?;
        let output =
            output.with_context(|| format!("the tmux server at {socket} does not answer"))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let complaint = program::complaint_in(&output);
        if complaint == NO_SESSION {
            bail!(NotRunning);
        }
        bail!("{} failed on the server at {socket}: {complaint}", program.display())
    }

    pub fn is_listening(&self) -> bool {
        // A blocking connect would hang on a stopped server whose backlog is full.
        let connect = || {
            let socket = rustix::net::socket(AddressFamily::UNIX, SocketType::STREAM, None)?;
            rustix::io::ioctl_fionbio(&socket, true)?;
            rustix::net::connect(&socket, &SocketAddrUnix::new(&self.socket)?)
        };
        matches!(connect(), Ok(()) | Err(Errno::AGAIN))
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
