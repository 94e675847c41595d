//! Runs commands on one tmux server.

use std::ffi::OsStr;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};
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
const LONGEST_COMPLAINT: u64 = 300;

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
        // The client hands its output to the server, so killing the client would not end a read
        // from a pipe. A read from a socket can time out.
        let (mut our_end, their_end) = UnixStream::pair()?;
        our_end.set_read_timeout(Some(TIMEOUT))?;
        let (complaints, their_complaints) = UnixStream::pair()?;
        // The `Command` must not outlive this statement, or its copy of `their_end` stays open.
        let mut child = Command::new(&program)
            .arg("-uS")
            .arg(&self.socket)
            .args(arguments)
            .stdin(Stdio::null())
            .stdout(OwnedFd::from(their_end))
            .stderr(OwnedFd::from(their_complaints))
            .spawn()
            .context("cannot run tmux")?;
        let mut printed = Vec::new();
        let socket = self.socket.display();
        if our_end.read_to_end(&mut printed).is_err() {
            let _ = child.kill();
            child.wait()?;
            bail!("the tmux server at {socket} does not answer");
        }
        let status = child.wait()?;
        if status.success() {
            return Ok(String::from_utf8_lossy(&printed).into_owned());
        }
        let complaint = first_line_of(complaints).unwrap_or_else(|| status.to_string());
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

/// The program has ended, so all that it said is there.
fn first_line_of(stream: UnixStream) -> Option<String> {
    stream.set_nonblocking(true).ok()?;
    let mut said = Vec::new();
    let _ = stream.take(LONGEST_COMPLAINT).read_to_end(&mut said);
    String::from_utf8_lossy(&said).lines().next().map(str::to_owned)
}

fn byte_count(words: &[String]) -> usize {
    words.iter().map(|word| word.len() + 1).sum()
}
