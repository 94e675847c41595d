//! `demo`: sample sessions, replayed through a real sidecar in a scratch home.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Result, bail};

use super::json_flag::Json;
use super::scratch::ScratchHome;
use super::{blocks, board, output};
use crate::client::Client;
use crate::home::Home;
use crate::protocol::methods::SyncWithDisk;
use crate::providers::demo::Demo;
use crate::settings::Model;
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
    let scratch = ScratchHome::create(provider, Model { enabled: false, ..Model::default() })?;
    samples.create_folders(&scratch.root)?;
    scratch.with_sidecar(|home| {
        let client = Client::connect_to(home.socket())?;
        let replay = Replay { samples, root: &scratch.root, client };
        if board::is_possible() && !format.json {
            show_on_board(home, replay)
        } else {
            print_last_step(replay, format)
        }
    })
}

fn show_on_board(home: &Home, mut replay: Replay) -> Result<()> {
    std::thread::scope(|scope| {
        // Nothing is sent. The sender is dropped when the board closes, which ends the replay.
        let (_board_is_open, board_closed) = mpsc::channel();
        scope.spawn(move || replay.play_slowly(&board_closed));
        board::open(home, board::AfterJump::Stay)
    })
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
    root: &'a Path,
    client: Client,
}

impl Replay<'_> {
    /// Returns once the sidecar has read the step.
    fn play_step(&mut self, step: usize) -> Result<()> {
        self.samples.write_step(self.root, step, clock::now())?;
        self.client.request(&SyncWithDisk {})?;
        Ok(())
    }

    fn play_slowly(&mut self, stop: &Receiver<()>) -> Result<()> {
        for step in 0..self.samples.step_count() {
            self.play_step(step)?;
            if stop.recv_timeout(STEP_INTERVAL) != Err(RecvTimeoutError::Timeout) {
                break;
            }
        }
        Ok(())
    }
}
