//! Takes over the terminal for the board, and gives it back however the board ends.

use std::io::{self, IsTerminal};
use std::sync::mpsc;

use anyhow::{Result, ensure};
use ratatui::crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::execute;

use super::event_loop::{self, AfterJump};
use super::requests::Requests;
use super::{input, subscription};
use crate::home::Home;

pub fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Shows the board until the user leaves it.
pub fn open(home: &Home, after_jump: AfterJump) -> Result<()> {
    ensure!(is_possible(), "the board needs a terminal; `panewise ls` prints the same list");
    let (sender, inputs) = mpsc::channel();
    input::quit_on_signals(sender.clone())?;
    subscription::start(home.socket(), sender.clone());
    let requests = Requests::new(home.socket(), sender.clone());
    // This also arranges for the terminal to be restored on a panic.
    let mut terminal = ratatui::try_init()?;
    // Otherwise the letters of a paste would be keys, and a `y` among them an answer.
    let _ = execute!(io::stdout(), EnableBracketedPaste);
    input::forward_terminal_events(sender);

    let result = event_loop::run(&mut terminal, &inputs, requests, after_jump);

    let _ = execute!(io::stdout(), DisableBracketedPaste);
    if terminal.show_cursor().is_err() || ratatui::try_restore().is_err() {
        // After a hang-up there is no terminal, and dropping this would try to write to it again.
        std::mem::forget(terminal);
    }
    result
}
