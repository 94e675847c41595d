//! What panewise needs of a terminal server that shows agents.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, anyhow, bail};

use super::connection::Connection;
use crate::home::Home;
use crate::platform::Process;
use crate::protocol::Place;
use crate::settings::{HostTable, Settings};
use crate::setup::launcher::Launcher;
use crate::setup::{Offer, Target};
use crate::store::Store;

/// One kind of terminal server. It holds no state, so hooks and commands use it without a sidecar.
///
/// A method with a default is for something that only some hosts can do.
pub trait Host: Sync {
    /// The name that messages and `doctor` use.
    fn name(&self) -> &'static str;

    /// Its table in the settings file.
    fn settings_table(&self) -> HostTable;

    // Where a process is. Hooks ask this, so none of it may start a process or wait.

    /// The environment variables that tie a process to one of its panes.
    fn pane_variables(&self) -> &'static [&'static str];

    /// The pane that this process runs in, by its environment.
    fn own_place(&self) -> Option<Place>;

    /// The process of the server that this process runs in, if that is alive.
    fn own_server_process(&self) -> Option<Process> {
        None
    }

    /// Whether the place is spelled as this host spells them. No two hosts may accept the same one.
    fn is_valid_place(&self, place: &Place) -> bool;

    /// Whether the address alone shows the server to be one of this host's.
    fn claims_server(&self, _server: &Path) -> bool {
        false
    }

    // What the sidecar does.

    /// Remembers a server that a hook reported, so that [`Self::find_servers`] includes it.
    fn learn_server(&self, _server: &Path, _store: &Store) -> Result<()> {
        Ok(())
    }

    /// The servers that may be running, and none if the host is switched off. Repeats are ignored.
    /// It is asked every few seconds, so it must start no process.
    fn find_servers(&self, settings: &Settings, store: &Store) -> Vec<FoundServer>;

    /// Prepares to talk to a server that was found. Nothing is sent to it yet.
    fn connect(&self, server: &Path) -> Box<dyn Connection>;

    // What the user does from the board or the command line.

    fn opens_panes(&self) -> bool {
        false
    }

    /// Opens a pane out of view, with no shell. It goes on the server that this process runs in,
    /// else on `former_server`, else on the usual one. A server that does not run is started.
    fn open_pane(&self, _launch: &Launch, _former_server: Option<&Path>) -> Result<OpenedPane> {
        bail!("{} cannot open a pane for another program", self.name())
    }

    /// Brings a pane into view.
    fn go_to(&self, place: &Place) -> Result<Arrival>;

    /// The command that shows a pane's server in a terminal.
    fn attach_command(&self, _place: &Place) -> Option<String> {
        None
    }

    /// What a pane shows now.
    fn look_at(&self, _place: &Place) -> Result<Screen> {
        Err(takes_no_keys(self.name()))
    }

    /// Whether the user who runs this command is at the pane. It is false if that cannot be told.
    fn is_selected(&self, _place: &Place) -> bool {
        false
    }

    /// Types one line into a pane as it is, and does not press Enter.
    fn type_line(&self, _place: &Place, _line: &str) -> Result<()> {
        Err(takes_no_keys(self.name()))
    }

    /// Pastes text, which may have several lines, and does not press Enter.
    fn paste(&self, _place: &Place, _text: &str) -> Result<()> {
        Err(takes_no_keys(self.name()))
    }

    fn press(&self, _place: &Place, _key: Key) -> Result<()> {
        Err(takes_no_keys(self.name()))
    }

    /// Briefly shows a message on the server that this process runs in. Outside one, it does nothing.
    fn show_message(&self, _message: &str) -> Result<()> {
        Ok(())
    }

    // Setup and doctor.

    /// Whether what setup installs makes it start the sidecar.
    fn starts_sidecar(&self) -> bool {
        false
    }

    /// Whether it can be used from here, and it is switched on in the settings.
    fn is_available(&self, _settings: &Settings) -> bool {
        false
    }

    /// What setup keeps in the user's files. Removal asks too, even if the host is not available.
    fn setup_targets(
        &self,
        _home: &Home,
        _launcher: &Launcher,
        _start: SidecarStart,
    ) -> Result<Vec<Target>> {
        Ok(Vec::new())
    }

    /// What an earlier version may have put in the wrong file, and setup takes back.
    fn retired_targets(&self) -> Result<Vec<Target>> {
        Ok(Vec::new())
    }

    /// What setup adds only if the user agrees.
    fn setup_offers(&self, _home: &Home, _launcher: &Launcher) -> Result<Vec<Offer>> {
        Ok(Vec::new())
    }

    /// The variables that say in which folders its servers are, which a service has to be given.
    fn folder_variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// `doctor`'s check of an available host: what was found, or what is wrong and how to mend it.
    fn check(&self, home: &Home, launcher: &Launcher) -> Result<String>;

    /// Brings what setup has written into a server that is running. Returns lines for the user on
    /// what it did, and on what they have left to do.
    fn finish_setup(&self, _home: &Home) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Takes that out of a running server again. An error says what remains.
    fn finish_removal(&self) -> Result<()> {
        Ok(())
    }
}

fn takes_no_keys(host: &str) -> anyhow::Error {
    anyhow!("{host} lets no other program read a pane or type into it")
}

/// This process lacks something that the sidecar may have been given.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct OnlySidecarCan(pub &'static str);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FoundServer {
    /// What a [`Place`] on it has as its `server`. If that is a file, this is its canonical path.
    pub address: PathBuf,
    /// Tells a restarted server from the one that had the address before.
    pub started_at: Option<SystemTime>,
}

/// What a new pane is to run. Anybody on the machine may see it, so it holds no conversation text.
pub struct Launch {
    pub folder: PathBuf,
    /// A program and its arguments.
    pub command: Vec<String>,
    /// The variables to take out of the server's environment, before those in `set` are added.
    pub unset: &'static [&'static str],
    pub set: Vec<(&'static str, PathBuf)>,
}

impl Launch {
    /// Its command, after an `env` that changes the variables.
    pub fn through_env(&self) -> Vec<String> {
        let mut words = vec!["env".to_owned()];
        words.extend(self.unset.iter().flat_map(|name| ["-u".into(), (*name).into()]));
        words.extend(self.set.iter().map(|(name, path)| format!("{name}={}", path.display())));
        words.extend(self.command.iter().cloned());
        words
    }
}

pub struct OpenedPane {
    pub place: Place,
    /// `None` if it has ended already.
    pub process: Option<Process>,
    pub server_process: Option<Process>,
}

#[derive(Clone, Copy)]
pub enum Key {
    Enter,
    Escape,
    /// A letter or a digit.
    Plain(&'static str),
}

/// A pane at one moment.
pub struct Screen {
    /// The process that the pane started, if the host tells.
    pub pid: Option<u32>,
    pub title: String,
    pub text: String,
    /// The same without what is dim or reversed, as hints and the cursor are.
    pub plain_text: String,
    /// Keys would go to the host, as while the user scrolls back, or to other panes too.
    pub diverts_keys: bool,
}

/// What came of going to a pane.
#[derive(Debug, PartialEq, Eq)]
pub enum Arrival {
    InView,
    /// The pane is selected, but this terminal does not show its server.
    NeedsAttach {
        command: String,
    },
}

/// What starts the sidecar once setup is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SidecarStart {
    WithHost,
    ByService,
}

/// The hosts that a server may belong to. One host's client must not be sent to another's socket.
pub fn possible_hosts<'a>(hosts: &[&'a dyn Host], server: &Path) -> Vec<&'a dyn Host> {
    match hosts.iter().find(|host| host.claims_server(server)) {
        Some(host) => vec![*host],
        None => hosts.to_vec(),
    }
}
