//! `demo`: sample sessions, replayed through a real sidecar in a scratch home.

use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::json_flag::Json;
use super::scratch::ScratchHome;
use super::{blocks, board, output};
use crate::client::Client;
use crate::protocol::WaitKind;
use crate::protocol::methods::{AwaitAnswer, SyncWithDisk};
use crate::providers::demo::{Demo, Stage};
use crate::settings::Settings;
use crate::{clock, providers};

/// On the board, the steps come slowly enough to be watched.
const STEP_INTERVAL: Duration = Duration::from_millis(500);

pub fn demo(format: Json) -> Result<()> {
    for provider in providers::ALL {
        if let Some(samples) = provider.demo() {
            return show(provider.name(), samples, format);
        }
    }
    bail!("no CLI has sample sessions")
}

fn show(provider: &str, samples: &dyn Demo, format: Json) -> Result<()> {
    let mut settings = Settings::default();
    settings.model.enabled = false;
    let scratch = ScratchHome::create(provider, &settings)?;
    samples.create_folders(&scratch.root)?;
    // An agent may not answer, so this process cannot stand in for one. `cat` ends with its input.
    let mut agent =
        Command::new("cat").stdin(Stdio::piped()).spawn().context("cannot run `cat`")?;
    let stage = Stage { root: scratch.root.clone(), agent_pid: agent.id() };
    // The replay may be waiting for an answer until the sidecar stops, so it is joined after that.
    let shown = std::thread::scope(|scope| {
        scratch.with_sidecar(|home| {
            let client = Client::connect_to(home.socket())?;
            let mut replay = Replay { samples, stage: &stage, client };
            if !board::is_possible() || format.json {
                return print_last_step(replay, format);
            }
            // Nothing is sent. The sender is dropped when the board closes, which ends the replay.
            let (_board_is_open, board_closed) = mpsc::channel();
            scope.spawn(move || replay.play_slowly(&board_closed));
            board::open(home, board::AfterJump::Stay)
        })
    });
    agent.wait()?;
    shown
}

fn print_last_step(mut replay: Replay, format: Json) -> Result<()> {
    for step in 0..replay.samples.step_count() {
        replay.play_step(step)?;
    }
    blocks::print_list(&replay.client.blocks()?, format)?;
    output::hint("\nThese are samples. `panewise start` does the same for your own agents.");
    Ok(())
}

struct Replay<'a> {
    samples: &'a dyn Demo,
    stage: &'a Stage,
    client: Client,
}

impl Replay<'_> {
    /// Returns once the sidecar has read the step.
    fn play_step(&mut self, step: usize) -> Result<()> {
        self.samples.write_step(self.stage, step, clock::now())?;
        self.client.request(&SyncWithDisk {})?;
        Ok(())
    }

    fn play_slowly(&mut self, stop: &Receiver<()>) -> Result<()> {
        for step in 0..self.samples.step_count() {
            self.play_step(step)?;
            if stop.recv_timeout(STEP_INTERVAL) != Err(RecvTimeoutError::Timeout) {
                return Ok(());
            }
        }
        self.take_answer()
    }

    /// Waits beside the samples' permission dialog, as an agent's hook would.
    fn take_answer(&mut self) -> Result<()> {
        for block in self.client.blocks()? {
            let Some(wait) = block.wait.filter(|wait| wait.kind == WaitKind::Permission) else {
                continue;
            };
            self.client.set_timeout(None)?;
            let request = AwaitAnswer { session: block.id, wait: wait.id, pid: std::process::id() };
            if let Some(decision) = self.client.request(&request)?.decision {
                self.samples.write_answer(self.stage, &decision, clock::now())?;
            }
        }
        Ok(())
    }
}
