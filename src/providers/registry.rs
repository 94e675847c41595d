//! A CLI's own list of its running processes.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::platform::Process;
use crate::protocol::WaitingFor;
use crate::transcript::Location;

pub trait Registry: Sync {
    /// The folder to watch for changes.
    fn folder(&self, root: &Path) -> PathBuf;

    /// Every entry, those of dead processes too. A registry that is not there has none.
    fn read(&self, root: &Path) -> Registrations;

    /// Whether it has an entry for this process, and so knows which session the process has now.
    fn has_process(&self, root: &Path, pid: u32) -> bool;

    /// Where a session's transcript will appear, if that can be told before it does.
    fn expected_transcript(&self, root: &Path, registration: &Registration) -> Option<Location>;
}

#[derive(Default)]
pub struct Registrations {
    pub entries: Vec<Registration>,
    /// Processes whose entry was caught half written.
    pub unreadable_pids: Vec<u32>,
}

/// What is known of the process that has a session.
#[derive(Clone, Debug, PartialEq)]
pub struct Registration {
    pub session: String,
    pub process: Process,
    /// False for the entry that a killed process left behind.
    pub alive: bool,
    pub cwd: Option<PathBuf>,
    pub headless: Option<bool>,
    /// `None` if all that is known is that the process has the session.
    pub activity: Option<Activity>,
    /// When the activity began.
    pub since: Option<Timestamp>,
    /// When the process took up this session.
    pub began: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity {
    Busy,
    Waiting(WaitingFor),
    Idle,
    /// It is idle, but a command that it started is still running.
    Shell,
}

impl Activity {
    pub fn is_between_turns(self) -> bool {
        matches!(self, Self::Idle | Self::Shell)
    }
}

impl Registration {
    /// For a process that has said nothing, but has the session's transcript open.
    pub fn of_writer(session: String, process: Process) -> Self {
        Self {
            session,
            process,
            alive: process.is_alive(),
            cwd: None,
            headless: None,
            activity: None,
            since: None,
            began: None,
        }
    }
}
