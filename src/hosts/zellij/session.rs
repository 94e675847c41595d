//! Runs commands on one Zellij session.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::sockets;
use crate::hosts::connection::NotRunning;
use crate::{disk, program};

/// A server that is stopped or stuck must not hold up the others.
const TIMEOUT: Duration = Duration::from_secs(3);
/// Zellij may take a client for one that has just left. It then finds no session, or prints nothing.
const ATTEMPTS: usize = 4;
const NO_SESSION: [&str; 2] = ["There is no active session", "' not found"];
const PAUSE_BETWEEN_ATTEMPTS: Duration = Duration::from_millis(50);
/// It is in every pane, and makes Zellij refuse to start a session.
pub const INSIDE_VARIABLE: &str = "ZELLIJ";
pub const PANE_NUMBER_VARIABLE: &str = "ZELLIJ_PANE_ID";

pub struct Session {
    pub socket: PathBuf,
}

pub fn find_program() -> Option<PathBuf> {
    // `cargo install` is a usual way to get it.
    program::find_installed("zellij").or_else(|| program::find_installed("~/.cargo/bin/zellij"))
}

/// Runs Zellij as if from no pane, and returns what it printed. `root` says where its sockets are.
pub fn run(root: Option<&Path>, arguments: &[&str]) -> Result<String> {
    let program =
        find_program().context("Zellij is not installed, or not in the sidecar's PATH")?;
    let mut command = Command::new(program);
    command.args(arguments).envs(root.map(|root| (sockets::FOLDER_VARIABLE, root)));
    for name in [INSIDE_VARIABLE, sockets::SESSION_VARIABLE, PANE_NUMBER_VARIABLE] {
        command.env_remove(name);
    }
    let output = program::run_briefly(command, TIMEOUT).context("cannot run Zellij")?;
    let output = output.context("Zellij does not answer")?;
    if !output.status.success() {
        bail!("Zellij failed: {}", program::complaint_in(&output));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Session {
    pub fn at(socket: &Path) -> Self {
        Self { socket: socket.to_owned() }
    }

    pub fn name(&self) -> &str {
        disk::name_of(&self.socket)
    }

    pub fn act(&self, action: &[&str]) -> Result<String> {
        let session = format!("--session={}", self.name());
        let arguments = [&[&session, "action"], action].concat();
        let attempt = || run(Some(sockets::root_of(&self.socket)), &arguments);
        // Then the action has not been sent, so it is safe to send it.
        let found_none = |error: &anyhow::Error| {
            NO_SESSION.iter().any(|words| error.to_string().contains(words)) && self.socket.exists()
        };
        let mut outcome = attempt();
        for _ in 1..ATTEMPTS {
            if outcome.as_ref().is_err_and(found_none) {
                std::thread::sleep(PAUSE_BETWEEN_ATTEMPTS);
                outcome = attempt();
            }
        }
        match outcome {
            // The client removes a socket whose server has gone.
            Err(_) if !self.socket.exists() => bail!(NotRunning),
            outcome => outcome.with_context(|| format!("in the session {}", self.name())),
        }
    }

    /// For an action that changes nothing and always prints something.
    pub fn read(&self, action: &[&str]) -> Result<String> {
        for _ in 0..ATTEMPTS {
            let printed = self.act(action)?;
            if !printed.trim().is_empty() {
                return Ok(printed);
            }
            std::thread::sleep(PAUSE_BETWEEN_ATTEMPTS);
        }
        bail!("the Zellij session {} answers with nothing", self.name())
    }

    pub fn act_on(&self, pane: &str, action: &str, text: &str) -> Result<()> {
        self.act(&[action, "--pane-id", pane, "--", text]).map(drop)
    }

    pub fn attach_command(&self) -> String {
        format!("zellij attach {}", shlex::try_quote(self.name()).unwrap_or_default())
    }
}
