//! Tells the user, once, that a block which is out of view wants them.

use std::collections::HashMap;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Signal, kill_process_group};

use crate::protocol::{Block, State};
use crate::{home, platform};

/// A queued prompt starts the next turn within this, and then nothing has finished.
const SETTLES: Duration = Duration::from_millis(300);
const LONGEST_RUN: Duration = Duration::from_secs(30);
const MOST_RUNNING: usize = 16;

/// A state, and the prompt that led to it.
type Reason = (State, Option<String>);

#[derive(Default)]
pub struct Attention {
    /// Each block that wants the user: why, and when to say so if that has not been done.
    wanting: HashMap<String, (Reason, Option<Instant>)>,
    /// A copy is held for each command that runs.
    running: Arc<()>,
}

impl Attention {
    /// Without `is_news`, the block was like this before anybody watched.
    pub fn observe(&mut self, block: &Block, is_news: bool) {
        if !block.needs_user() || block.headless {
            self.wanting.remove(&block.id);
        } else if self
            .wanting
            .get(&block.id)
            .is_none_or(|(reason, _)| *reason != (block.state, block.last_prompt.clone()))
        {
            self.wanting.insert(
                block.id.clone(),
                (
                    (block.state, block.last_prompt.clone()),
                    is_news.then(|| Instant::now() + SETTLES),
                ),
            );
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.wanting.values().filter_map(|(_, due)| *due).min()
    }

    pub fn take_due(&mut self, now: Instant) -> Vec<String> {
        self.wanting
            .iter_mut()
            .filter_map(|(id, (_, due))| due.take_if(|due| *due <= now).map(|_| id.clone()))
            .collect()
    }

    /// Runs `notify.command` on a thread of its own, so that a slow one delays nothing.
    pub fn notify(&self, command: &[String], block: &Block) {
        if Arc::strong_count(&self.running) > MOST_RUNNING {
            return tracing::warn!("notify.command is skipped: {MOST_RUNNING} are still running");
        }
        let (command, input, running) =
            (command.to_vec(), serde_json::json!(block).to_string(), Arc::clone(&self.running));
        let _ = std::thread::Builder::new().spawn(move || {
            let _ = run(&command, &input)
                .inspect_err(|error| tracing::warn!("notify.command failed: {error:#}"));
            drop(running);
        });
    }
}

fn run(command: &[String], input: &str) -> Result<()> {
    let Some((program, arguments)) = command.split_first() else { return Ok(()) };
    // A file rather than a pipe, which a command that never reads would leave us stuck on.
    let mut stdin = tempfile::tempfile()?;
    writeln!(stdin, "{input}")?;
    std::io::Seek::rewind(&mut stdin)?;
    let mut command = Command::new(home::expand_tilde(program.as_ref()).into_os_string());
    let mut child = command
        .args(arguments)
        .stdin(stdin)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
        .with_context(|| format!("cannot run {program}"))?;
    let began = Instant::now();
    while child.try_wait()?.is_none() {
        if let Some(group) = platform::pid(child.id()).filter(|_| began.elapsed() > LONGEST_RUN) {
            kill_process_group(group, Signal::KILL)?;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    let status = child.wait()?;
    ensure!(status.success(), "{status}");
    Ok(())
}
