//! What the sidecar asks of one running server of a host.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustix::fs::OFlags;

use crate::protocol::Block;

/// It lasts for as long as its server's address is found, which may span restarts of the server.
///
/// All servers are served in turn by one thread, so every method must give up within seconds.
pub trait Connection {
    /// Every pane, or `None` if the host has no way to list them. Each update starts with this, and
    /// leaves the server out if it fails.
    fn list_panes(&mut self) -> Result<Option<Vec<Pane>>>;

    /// Makes the server show this, and nothing that it was shown before. Most updates change
    /// nothing, so it should send only what differs.
    fn show(&mut self, overview: &Overview<'_>) -> Result<()>;

    /// Rings the bell of a pane in the latest list.
    fn ring_bell(&self, pane: &str) -> Result<()>;

    /// Takes back all that [`Self::show`] put there. It is the last call.
    fn clear(&mut self) -> Result<()>;
}

/// A socket often outlives its server. Unlike any other error of a connection, this is no problem.
#[derive(Debug, thiserror::Error)]
#[error("no server with panes is running there")]
pub struct NotRunning;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pane {
    pub id: String,
    /// The process that the pane started, if the host tells.
    pub pid: Option<u32>,
    /// Whether it is on somebody's screen.
    pub in_view: bool,
    /// What its program has set. It is empty if that cannot be told.
    pub title: String,
    /// Its terminal's device, whose times show when something was written to it.
    pub terminal: Option<PathBuf>,
}

/// All that a server may show.
pub struct Overview<'a> {
    /// Every live block, on any server or none, with those that need the user first.
    pub blocks: Vec<ShownBlock<'a>>,
    /// How many agents wait for the user.
    pub waiting: usize,
    /// A few words on what is wrong with the sidecar.
    pub alert: Option<&'static str>,
}

pub struct ShownBlock<'a> {
    pub block: &'a Block,
    /// The id of its pane, if that is in this server's latest list.
    pub pane: Option<&'a str>,
}

/// It rings as if the pane's program had, so that the user's bell settings in the host apply.
pub fn ring(terminal: &Path) -> Result<()> {
    let flags = (OFlags::NOCTTY | OFlags::NONBLOCK).bits().cast_signed();
    let mut terminal = OpenOptions::new().write(true).custom_flags(flags).open(terminal)?;
    Ok(terminal.write_all(b"\x07")?)
}
