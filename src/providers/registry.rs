//! A CLI's own list of its running processes.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use crate::platform::Process;
use crate::protocol::WaitingFor;
use crate::protocol::{Decision, Request};
use crate::transcript::Location;

pub trait Registry: Sync {
    /// The folder to watch for changes.
    fn folder(&self, root: &Path) -> PathBuf;

    /// Every entry, those of dead processes too. A registry that is not there has none.
    fn read(&self, root: &Path) -> Registrations;

    /// Whether it has an entry for this process, and so knows which session the process has now.
    fn has_process(&self, root: &Path, pid: u32) -> bool {
        self.folder(root).join(format!("{pid}.json")).exists()
    }

    /// Where a session's transcript will appear, if that can be told before it does.
    fn expected_transcript(&self, root: &Path, registration: &Registration) -> Option<Location>;
}

/// A process that runs sessions for all of a CLI's terminals, and tells its clients about them.
pub trait Daemon: Sync {
    /// Gives `tell` every session whenever one changes, until the daemon goes or `tell` says to stop.
    fn follow(
        &self,
        root: &Path,
        tell: &mut dyn FnMut(Vec<Registration>) -> ControlFlow<()>,
    ) -> Result<()>;

    /// Answers the session's pending request, if `is_expected` says that it is the one that the user saw.
    fn answer(
        &self,
        root: &Path,
        session: &str,
        is_expected: &dyn Fn(&Request) -> bool,
        decision: &Decision,
    ) -> Result<()>;

    /// Gives an idle session its next prompt.
    fn send(&self, root: &Path, session: &str, text: &str) -> Result<()>;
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
    /// The process whose terminal shows it. `None` in a container, and while that is not known.
    pub process: Option<Process>,
    /// `None` unless a daemon runs it.
    pub served: Option<Served>,
    /// False for the entry that a killed process left behind.
    pub alive: bool,
    pub cwd: Option<PathBuf>,
    /// The file that it has been written to so far, if its entry says.
    pub transcript: Option<PathBuf>,
    pub headless: Option<bool>,
    /// `None` if all that is known is that the process has the session.
    pub activity: Option<Activity>,
    /// It is busy sending a failed request again, which its transcript does not show.
    pub is_retrying: bool,
    /// When the activity began.
    pub since: Option<Timestamp>,
    /// When the process took up this session.
    pub began: Option<Timestamp>,
}

/// What is known of a session that a daemon runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Served {
    /// As its terminal's title has it. It is not redacted, and is only ever compared.
    pub name: Option<String>,
    pub lifetime: Lifetime,
    /// It ends with this process.
    pub worker: Option<Process>,
    /// The terminal that handed it to the daemon, and that shows it until the user picks another.
    pub handed_over_by: Option<Process>,
    /// Some terminal may be showing it, but not provably.
    pub is_terminal_uncertain: bool,
}

/// How long a session lasts that a daemon runs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Lifetime {
    /// It is meant to go on with no terminal.
    Independent,
    /// It ends when the terminal that showed it does. It may also be an editor's, and have none.
    #[default]
    WithItsTerminal,
    /// A terminal started it, so it has ended if none is left.
    OnlyInTerminal,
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
        Self { process: Some(process), alive: process.is_alive(), ..Self::of_session(session) }
    }

    /// Whether it is known to run now. A container's entry may be one that was left behind.
    pub fn is_running(&self) -> bool {
        self.alive && (self.process.is_some() || self.served.is_some())
    }

    /// The processes whose end changes it.
    pub fn processes(&self) -> impl Iterator<Item = Process> {
        self.process.into_iter().chain(self.served.as_ref().and_then(|served| served.worker))
    }

    /// For a live session of which nothing else is known.
    pub fn of_session(session: String) -> Self {
        Self {
            session,
            process: None,
            served: None,
            alive: true,
            cwd: None,
            transcript: None,
            headless: None,
            activity: None,
            is_retrying: false,
            since: None,
            began: None,
        }
    }
}
