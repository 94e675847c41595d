//! Runs the programs that notify the user, and keeps the reason if one fails.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Signal, kill_process_group};

use crate::{home, platform};

// Together these keep a command that hangs from piling up.
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_RUNNING: usize = 16;

const EXIT_POLL_INTERVAL: Duration = Duration::from_millis(50);

pub struct Invocation {
    pub program: String,
    pub arguments: Vec<String>,
    /// Its standard input.
    pub input: String,
}

pub struct NotifyCommands {
    /// The setting that asks for them, which a failure names.
    setting: &'static str,
    running: Vec<JoinHandle<Result<()>>>,
    /// Why the last one to end failed.
    failure: Option<String>,
}

impl NotifyCommands {
    pub fn of(setting: &'static str) -> Self {
        Self { setting, running: Vec::new(), failure: None }
    }

    /// Each runs on a thread of its own, so that a slow one delays nothing.
    pub fn start(&mut self, invocation: Invocation) {
        self.reap();
        if self.running.len() >= MAX_RUNNING {
            let setting = self.setting;
            self.failure = Some(format!("{setting} is skipped: {MAX_RUNNING} are still running"));
            return;
        }
        match std::thread::Builder::new().spawn(move || run(&invocation)) {
            Ok(thread) => self.running.push(thread),
            Err(error) => self.fail(&error.to_string()),
        }
    }

    pub fn fail(&mut self, reason: &str) {
        self.failure = Some(format!("{} failed: {reason}", self.setting));
    }

    pub fn failure(&mut self) -> Option<String> {
        self.reap();
        self.failure.clone()
    }

    pub fn forget_failure(&mut self) {
        self.reap();
        self.failure = None;
    }

    fn reap(&mut self) {
        for thread in self.running.extract_if(.., |thread| thread.is_finished()) {
            if let Ok(outcome) = thread.join() {
                self.failure =
                    outcome.err().map(|error| format!("{} failed: {error:#}", self.setting));
            }
        }
    }
}

fn run(Invocation { program, arguments, input }: &Invocation) -> Result<()> {
    let mut child = Command::new(home::expand_tilde(program.as_ref()).into_os_string())
        .args(arguments)
        .stdin(crate::program::input_file(input)?)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
        .with_context(|| format!("cannot run {program}"))?;
    let started_at = Instant::now();
    while child.try_wait()?.is_none() {
        if started_at.elapsed() > TIMEOUT
            && let Some(group) = platform::pid(child.id())
        {
            kill_process_group(group, Signal::KILL)?;
        }
        std::thread::sleep(EXIT_POLL_INTERVAL);
    }
    let status = child.wait()?;
    ensure!(status.success(), "{status}");
    Ok(())
}
