//! `run`, `start` and `stop`.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use rustix::process::{Signal, kill_process};
use tokio_util::sync::CancellationToken;

use super::output;
use crate::api::sidecar;
use crate::home::Home;
use crate::hosts;
use crate::settings::{InForce, Settings};
use crate::{logging, platform};

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Args, Default)]
pub struct Start {
    /// Read the settings from this file instead of the usual one
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    start: Start,
    /// Leave the terminal's session, and log only to the file
    #[arg(long, hide = true)]
    detached: bool,
}

pub fn run(mut home: Home, arguments: Run) -> Result<()> {
    if let Some(file) = arguments.start.config {
        ensure!(file.exists(), "{} does not exist", file.display());
        home.config_file = std::path::absolute(file)?;
    }
    let settings = crate::config::load(&home)?;
    let claim = sidecar::claim(&home)?;
    if arguments.detached {
        rustix::process::setsid()?;
        std::env::set_current_dir("/")?;
    }
    logging::start(&settings.settings.log, home.log_file(), !arguments.detached)?;
    // A panic's message may quote a conversation, so only its place is logged.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(at = panic.location().map(ToString::to_string), "panicked")
    }));
    let (settings, stop) = (InForce::new(settings), CancellationToken::new());
    // The scope ends when the hosts have been cleared.
    std::thread::scope(|scope| {
        let host = || {
            hosts::serve(&home, &settings)
                .unwrap_or_else(|error| tracing::warn!("hosts are not served: {error:#}"))
        };
        sidecar::run(&home, &claim, settings.clone(), &stop, || drop(scope.spawn(host)))
    })
}

/// Whether a sidecar's version is before this program's.
pub fn is_older(version: &str) -> bool {
    let numbers = |version: &str| {
        version.split(['.', '-']).map_while(|part| part.parse().ok()).collect::<Vec<u64>>()
    };
    numbers(version) < numbers(env!("CARGO_PKG_VERSION"))
}

pub fn start(home: &Home, arguments: &Start) -> Result<()> {
    let answering = || super::sidecar(home).ok().flatten().map(|mut client| client.status());
    match answering().transpose()? {
        Some(status) if is_older(&status.version) => stop(home)?,
        Some(status) => {
            return output::line(&format!("panewise is already running (pid {})", status.pid));
        }
        None => {}
    }
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(["run", "--detached"])
        .args(arguments.config.iter().flat_map(|file| ["--config".into(), file.clone()]));
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot start the sidecar")?;
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        if let Some(Ok(status)) = answering() {
            // Another `start` may have won the race, in which case ours is about to give up.
            if status.pid != child.id() {
                child.wait()?;
            }
            return output::line(&format!("panewise is running (pid {})", status.pid));
        }
        if child.try_wait()?.is_some() && sidecar::holder(home).is_none() {
            let said = child.wait_with_output()?.stderr;
            bail!(
                "the sidecar did not start: {}",
                String::from_utf8_lossy(&said).trim().trim_start_matches("panewise: ")
            );
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    bail!("the sidecar does not answer; see `panewise logs`, or end it with `panewise stop`")
}

pub fn stop(home: &Home) -> Result<()> {
    let Some(pid) = sidecar::holder(home) else { return output::line("panewise is not running") };
    for signal in [Signal::TERM, Signal::KILL] {
        let process = platform::pid(pid).context("the lock names no process")?;
        kill_process(process, signal).with_context(|| format!("cannot signal pid {pid}"))?;
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            if sidecar::holder(home) != Some(pid) {
                return output::line(&format!("panewise has stopped (pid {pid})"));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
    bail!("pid {pid} does not end")
}
