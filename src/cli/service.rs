//! `run`, `start` and `stop`: the life of the sidecar's process.

use std::panic::PanicHookInfo;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use rustix::io::Errno;
use rustix::process::{Signal, kill_process};
use semver::Version;
use tokio_util::sync::CancellationToken;

use super::output;
use crate::api::sidecar::{self, Sidecar};
use crate::client::Client;
use crate::disk::{self, Durability};
use crate::home::Home;
use crate::logging::Destination;
use crate::protocol::Status;
use crate::settings::InForce;
use crate::{config, hosts, logging, platform};

/// How long a new sidecar has to answer.
const START_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a service has to take the home's lock.
const CLAIM_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a sidecar has to end after each signal.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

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
    let policy = config::load(&home)?;
    if !arguments.detached {
        end_if_started_by_setup(&home)?;
    }
    let claim = sidecar::claim(&home)?;
    if arguments.detached {
        leave_terminal()?;
    }

    let destination =
        if arguments.detached { Destination::File } else { Destination::FileAndStderr };
    let log = logging::start(
        &policy.settings.log,
        policy.redactor.clone(),
        home.log_file(),
        destination,
    )?;
    std::panic::set_hook(Box::new(log_panic));
    let policy = InForce::new(policy);

    // The scope waits for the hosts' thread, which clears the panes once the sidecar has stopped.
    thread::scope(|scope| {
        let stop = CancellationToken::new();
        Sidecar { claim: &claim, policy: policy.clone(), log: Some(log), stop }.run(|| {
            scope.spawn(|| hosts::serve(&home, &policy));
        })
    })
}

/// The sidecar must outlive the terminal that started it, and must not keep that one's folder in use.
fn leave_terminal() -> Result<()> {
    rustix::process::setsid()?;
    std::env::set_current_dir("/")?;
    Ok(())
}

/// A panic's message may quote a conversation, so only its place is logged.
fn log_panic(panic: &PanicHookInfo<'_>) {
    tracing::error!(at = panic.location().map(ToString::to_string), "panicked");
}

/// Whether a sidecar's version is before this program's.
pub fn is_older(version: &str) -> bool {
    is_before(version, env!("CARGO_PKG_VERSION"))
}

/// What cannot be read as a version is before every version.
fn is_before(version: &str, other: &str) -> bool {
    match (Version::parse(version), Version::parse(other)) {
        (Ok(version), Ok(other)) => version.cmp_precedence(&other).is_lt(),
        (Err(_), Ok(_)) => true,
        (_, Err(_)) => false,
    }
}

/// Scripts run `setup` and then start a sidecar in their own way, so the one from setup gives way.
fn end_if_started_by_setup(home: &Home) -> Result<()> {
    let noted = std::fs::read_to_string(home.started_by_setup()).unwrap_or_default();
    if sidecar::holder(home).is_some_and(|pid| pid.to_string() == noted) {
        end(home)?;
    }
    Ok(())
}

pub fn start_for_setup(home: &Home) -> Result<()> {
    let before = sidecar::holder(home);
    start(home, &Start::default())?;
    match sidecar::holder(home) {
        Some(pid) if before != Some(pid) => disk::replace_file(
            &home.started_by_setup(),
            pid.to_string().as_bytes(),
            Durability::Unflushed,
        ),
        _ => Ok(()),
    }
}

pub fn start(home: &Home, arguments: &Start) -> Result<()> {
    if arguments.config.is_some() {
        end_if_started_by_setup(home)?;
    }
    if let Some(status) = running_status(home)? {
        if !is_older(&status.version) {
            return output::line(&format!("panewise is already running (pid {})", status.pid));
        }
        stop(home)?;
    }
    let child = spawn_detached(arguments)?;
    let pid = wait_until_running(home, child)?;
    output::line(&format!("panewise is running (pid {pid})"))
}

/// A socket that cannot be connected to counts as no sidecar. If it cannot be listened on either, the
/// new sidecar says why.
fn running_status(home: &Home) -> Result<Option<Status>> {
    let Ok(Some(mut client)) = Client::if_running(home) else { return Ok(None) };
    Ok(Some(client.status()?))
}

fn spawn_detached(arguments: &Start) -> Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["run", "--detached"]);
    if let Some(file) = &arguments.config {
        command.arg("--config").arg(file);
    }
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    command.spawn().context("cannot start the sidecar")
}

/// Returns the pid of the sidecar that answers, which need not be `child`.
fn wait_until_running(home: &Home, mut child: Child) -> Result<u32> {
    let deadline = Instant::now() + START_TIMEOUT;
    while Instant::now() < deadline {
        if let Ok(Some(status)) = running_status(home) {
            // Another `start` may have won the race, in which case our child is about to give up.
            if status.pid != child.id() {
                child.wait()?;
            }
            return Ok(status.pid);
        }
        if child.try_wait()?.is_some() && sidecar::holder(home).is_none() {
            let stderr = child.wait_with_output()?.stderr;
            let message = String::from_utf8_lossy(&stderr);
            bail!("the sidecar did not start: {}", message.trim().trim_start_matches("panewise: "));
        }
        thread::sleep(POLL_INTERVAL);
    }
    bail!("the sidecar does not answer; see `panewise logs`, or end it with `panewise stop`")
}

pub fn runs_current_version(home: &Home) -> bool {
    matches!(running_status(home), Ok(Some(status)) if !is_older(&status.version))
}

/// Waits for a sidecar that a service manager has been told to start.
pub fn starts_in_time(home: &Home) -> bool {
    happens_within(CLAIM_TIMEOUT, || sidecar::holder(home).is_some())
        && happens_within(START_TIMEOUT, || matches!(running_status(home), Ok(Some(_))))
}

pub fn stop(home: &Home) -> Result<()> {
    match end(home)? {
        Some(pid) => output::line(&format!("panewise has stopped (pid {pid})")),
        None => output::line("panewise is not running"),
    }
}

/// Returns the pid of the sidecar, if there was one.
pub fn end(home: &Home) -> Result<Option<u32>> {
    let Some(pid) = sidecar::holder(home) else { return Ok(None) };
    let process = platform::pid(pid).context("the lock names no process")?;
    for signal in [Signal::TERM, Signal::KILL] {
        match kill_process(process, signal) {
            // The child of a sidecar that has died may hold its lock for a moment longer.
            Ok(()) | Err(Errno::SRCH) => {}
            Err(error) => return Err(error).context(format!("cannot signal pid {pid}")),
        }
        if happens_within(STOP_TIMEOUT, || sidecar::holder(home) != Some(pid)) {
            return Ok(Some(pid));
        }
    }
    bail!("pid {pid} does not end")
}

fn happens_within(timeout: Duration, has_happened: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + timeout;
    while Instant::now() < deadline {
        if has_happened() {
            return true;
        }
        thread::sleep(POLL_INTERVAL);
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_compared_by_their_precedence() {
        for (version, other, expected) in [
            ("0.9.0", "0.10.0", true),
            ("0.10.0", "0.9.0", false),
            ("0.2.0", "0.2.0", false),
            ("0.2.0-rc.1", "0.2.0", true),
            ("0.2.0+a", "0.2.0+b", false),
            ("", "0.1.0", true),
        ] {
            assert_eq!(is_before(version, other), expected, "{version} before {other}");
        }
    }
}
