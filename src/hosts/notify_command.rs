//! Runs the user's `notify.command`, with a block as JSON on its standard input.

use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Signal, kill_process_group};

use crate::protocol::Block;
use crate::{home, platform};

// Together these keep a command that hangs from piling up.
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_RUNNING: usize = 16;

const EXIT_POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct NotifyCommands {
    running: Vec<JoinHandle<Result<()>>>,
    /// Why the last one to end failed.
    failure: Option<String>,
}

impl NotifyCommands {
    /// Runs `command` on a thread of its own, so that a slow one delays nothing.
    pub fn start(&mut self, command: &[String], block: &Block) {
        let Some((program, arguments)) = command.split_first() else { return };
        self.reap();
        if self.running.len() >= MAX_RUNNING {
            self.failure =
                Some(format!("notify.command is skipped: {MAX_RUNNING} are still running"));
            return;
        }
        let program = program.clone();
        let arguments = arguments.to_vec();
        let block = block.clone();
        let spawned = std::thread::Builder::new().spawn(move || run(&program, &arguments, &block));
        match spawned {
            Ok(thread) => self.running.push(thread),
            Err(error) => self.failure = Some(format!("notify.command failed: {error}")),
        }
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
                    outcome.err().map(|error| format!("notify.command failed: {error:#}"));
            }
        }
    }
}

fn run(program: &str, arguments: &[String], block: &Block) -> Result<()> {
    let mut child = Command::new(home::expand_tilde(program.as_ref()).into_os_string())
        .args(arguments)
        .stdin(input_file(block)?)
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

/// Writing to a pipe would block if the command never read it, so the input is a file.
fn input_file(block: &Block) -> Result<File> {
    let json = serde_json::to_value(block)?.to_string();
    let mut file = tempfile::tempfile()?;
    writeln!(file, "{json}")?;
    file.rewind()?;
    Ok(file)
}
