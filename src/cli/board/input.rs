//! All that can wake the board, gathered from several threads into one channel.

use std::sync::mpsc::Sender;

use anyhow::Result;
use ratatui::crossterm::event::{self, Event};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::state::Update;
use crate::hosts::Arrival;

pub enum Input {
    Terminal(Event),
    Update(Update),
    TurnRecorded {
        block_id: String,
    },
    /// What came of going to a pane.
    Arrived(Result<Arrival>),
    Quit,
}

/// Turns a signal into an ordinary quit, so that the terminal is restored.
pub fn quit_on_signals(inputs: Sender<Input>) -> Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    std::thread::spawn(move || {
        for _ in signals.forever() {
            let _ = inputs.send(Input::Quit);
        }
    });
    Ok(())
}

pub fn forward_terminal_events(inputs: Sender<Input>) {
    std::thread::spawn(move || {
        while let Ok(event) = event::read() {
            if inputs.send(Input::Terminal(event)).is_err() {
                return;
            }
        }
        let _ = inputs.send(Input::Quit);
    });
}
