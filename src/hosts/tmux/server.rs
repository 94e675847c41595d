//! Talks to one tmux server.

use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustix::fs::OFlags;

use crate::protocol::Block;
use crate::{home, model};

/// A server that is stopped or stuck must not hold up the others.
const PATIENCE: Duration = Duration::from_secs(3);
/// tmux refuses a command line of about 16 KB.
const BATCH_BYTES: usize = 12_000;
const PANE_FORMAT: &str = "#{pid} #{pane_id} #{pane_pid} #{window_id} #{pane_tty} #{?@panewise_state,1,0}#{?@panewise_window_state,1,0} \
    #{&&:#{&&:#{window_active},#{session_attached}},#{||:#{pane_active},#{==:#{window_zoomed_flag},0}}}";

#[derive(Clone, Debug, PartialEq)]
pub struct Pane {
    pub id: String,
    pub pid: u32,
    pub window: String,
    pub tty: PathBuf,
    /// It, or its window, has options of ours, which may be a dead sidecar's.
    pub has_options: bool,
    pub in_view: bool,
}

pub struct Server<'a>(pub &'a Path);

pub fn default_socket() -> PathBuf {
    let folder = home::path_variable("TMUX_TMPDIR").unwrap_or_else(|| "/tmp".into());
    folder.join(format!("tmux-{}/default", rustix::process::getuid().as_raw()))
}

/// The socket of the server that this process runs in. `TMUX` is `socket,pid,session`.
pub fn own_socket() -> Option<PathBuf> {
    Some(
        std::env::var("TMUX")
            .ok()?
            .rsplitn(3, ',')
            .last()
            .filter(|socket| !socket.is_empty())?
            .into(),
    )
}

/// An argument that ends in `;` would end its command.
pub fn argument(text: &str) -> String {
    text.strip_suffix(';').map_or_else(|| text.to_owned(), |start| format!("{start}\\;"))
}

impl Server<'_> {
    pub fn run<S: AsRef<std::ffi::OsStr>>(&self, arguments: &[S]) -> Result<String> {
        let program = model::find_program("tmux", &std::env::var("PATH").unwrap_or_default())
            .context("tmux is not installed")?;
        let mut command = Command::new(program);
        command.arg("-uS").arg(self.0).args(arguments).stdin(Stdio::null()).stderr(Stdio::null());
        // A socket, unlike a pipe, can time out. The client hands it to the server, so killing the client would not close it.
        let (mut output, theirs) = std::os::unix::net::UnixStream::pair()?;
        output.set_read_timeout(Some(PATIENCE))?;
        let mut child = command
            .stdout(std::os::fd::OwnedFd::from(theirs))
            .spawn()
            .context("cannot run tmux")?;
        drop(command);
        let mut printed = Vec::new();
        if output.read_to_end(&mut printed).is_err() {
            let _ = child.kill();
        }
        ensure!(
            child.wait()?.success(),
            "tmux at {} does not answer, or has no such pane",
            self.0.display()
        );
        Ok(String::from_utf8_lossy(&printed).into_owned())
    }

    /// Runs many commands in few invocations, which is about thirty times as fast.
    pub fn run_all(&self, commands: Vec<Vec<String>>) -> Result<()> {
        let mut batch: Vec<String> = Vec::new();
        for command in commands {
            if batch.iter().chain(&command).map(|word| word.len() + 1).sum::<usize>() > BATCH_BYTES
            {
                self.run(&std::mem::take(&mut batch))?;
            }
            batch.extend((!batch.is_empty()).then(|| ";".to_owned()).into_iter().chain(command));
        }
        if batch.is_empty() { Ok(()) } else { self.run(&batch).map(drop) }
    }

    /// The server's pid, which changes when it restarts, and its panes.
    pub fn panes(&self) -> Result<(u32, Vec<Pane>)> {
        let (mut server, mut panes) = (0, Vec::<Pane>::new());
        for line in self.run(&["list-panes", "-a", "-F", PANE_FORMAT])?.lines() {
            let [pid, id, pane_pid, window, tty, options, in_view] =
                line.split(' ').collect::<Vec<_>>()[..]
            else {
                continue;
            };
            server = pid.parse()?;
            // A window that is linked into several sessions is listed for each.
            match panes.iter_mut().find(|known| known.id == id) {
                Some(known) => known.in_view |= in_view == "1",
                None => panes.push(Pane {
                    id: id.into(),
                    pid: pane_pid.parse().unwrap_or(0),
                    window: window.into(),
                    tty: tty.into(),
                    has_options: options != "00",
                    in_view: in_view == "1",
                }),
            }
        }
        Ok((server, panes))
    }
}

impl Pane {
    /// As if its program had rung, so that the user's bell settings in tmux apply.
    pub fn ring(&self) -> std::io::Result<()> {
        let flags = (OFlags::NOCTTY | OFlags::NONBLOCK).bits().cast_signed();
        std::fs::OpenOptions::new()
            .write(true)
            .custom_flags(flags)
            .open(&self.tty)?
            .write_all(b"\x07")
    }
}

fn place_of(block: &Block) -> Result<(&str, Server<'_>)> {
    match (&block.pane, &block.tmux_socket) {
        (Some(pane), Some(socket)) => Ok((pane, Server(socket))),
        _ => bail!("block {} is in no tmux pane that panewise knows", block.id),
    }
}

/// Brings a block's pane into view. Returns the command that attaches to it, if this terminal is not on its server.
pub fn go_to(block: &Block) -> Result<Option<String>> {
    let (pane, server) = place_of(block)?;
    server.run(&["select-window", "-t", pane, ";", "select-pane", "-t", pane])?;
    let is_here = own_socket()
        .is_some_and(|own| crate::disk::canonical(&own) == crate::disk::canonical(server.0));
    // With no client attached there is none to switch.
    let switched = server.run(&["switch-client", "-t", pane]).is_ok();
    Ok((!is_here || !switched).then(|| format!("tmux -S {} attach -t {pane}", server.0.display())))
}

/// Types text into a block's pane, without sending it.
pub fn type_into(block: &Block, text: &str) -> Result<()> {
    let (pane, server) = place_of(block)?;
    server
        .run(&["send-keys", "-t", pane, "-l", "--", &argument(&crate::text::one_line(text, 1000))])
        .map(drop)
}
