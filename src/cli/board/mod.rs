//! `board`: the full-screen view.

mod link;
mod state;
#[cfg(test)]
mod tests;
mod view;

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEventKind};
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use self::link::Link;
use self::state::{Action, Board, News};
use crate::clock;
use crate::home::Home;
use crate::hosts::tmux::server;
use crate::protocol::Block;

/// Passing over a block is not looking at it.
const DWELL: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(250);

enum Input {
    Terminal(Event),
    News(News),
    /// A turn of this block was recorded.
    Remembered(String),
    Quit,
}

pub fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// With `popup`, going to a pane closes it.
pub fn board(home: &Home, popup: bool) -> Result<()> {
    ensure!(is_possible(), "the board needs a terminal; `panewise ls` prints the same list");
    let (sender, inputs) = mpsc::channel();
    quit_on_signals(sender.clone())?;
    let link = Link { socket: home.socket(), inputs: sender.clone() };
    link.clone().follow();
    // It also restores the terminal on a panic.
    let mut terminal = ratatui::try_init()?;
    std::thread::spawn(move || {
        while sender.send(event::read().map_or(Input::Quit, Input::Terminal)).is_ok() {}
    });
    let result = run(&mut terminal, &link, &inputs, popup);
    // After a hang-up there is no terminal left to restore.
    if terminal.show_cursor().and_then(|()| ratatui::try_restore()).is_err() {
        std::mem::forget(terminal);
    }
    result
}

fn quit_on_signals(inputs: Sender<Input>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let listen = || {
        io::Result::Ok([
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
            signal(SignalKind::hangup())?,
        ])
    };
    let [mut terminate, mut interrupt, mut hang_up] = runtime.block_on(async { listen() })?;
    std::thread::spawn(move || {
        runtime.block_on(async { tokio::select! { _ = terminate.recv() => (), _ = interrupt.recv() => (), _ = hang_up.recv() => () } });
        inputs.send(Input::Quit)
    });
    Ok(())
}

/// The selected block, and what has been asked on its account.
struct Focus {
    block: Block,
    since: Instant,
    needs_detail: bool,
    was_looked_at: bool,
}

impl Focus {
    /// It is marked as seen only on leaving, so that it does not move away under the cursor.
    fn leave(self, link: &Link) {
        if self.was_looked_at && self.block.unseen {
            let _ = crate::Client::connect_to(&link.socket).and_then(|mut client| {
                client.set_timeout(Some(TICK))?;
                client.call::<Value>("block.seen", json!({"block": self.block.id}))
            });
        }
    }
}

fn run(
    terminal: &mut DefaultTerminal,
    link: &Link,
    inputs: &Receiver<Input>,
    popup: bool,
) -> Result<()> {
    let (mut board, mut focus, mut fetched) = (Board::default(), None::<Focus>, None::<Instant>);
    'board: loop {
        refocus(&mut focus, board.selected(), link);
        if let Some(focus) = &mut focus {
            if fetched.is_none_or(|at| at.elapsed() >= TICK / 2)
                && std::mem::take(&mut focus.needs_detail)
            {
                link.fetch_detail(&focus.block);
                fetched = Some(Instant::now());
            }
            if focus.since.elapsed() >= DWELL && !std::mem::replace(&mut focus.was_looked_at, true)
            {
                link.look_at(&focus.block);
            }
        }
        terminal.draw(|frame| view::draw(frame, &board, clock::now()))?;
        for input in inputs.recv_timeout(TICK).into_iter().chain(inputs.try_iter().take(1000)) {
            match input {
                Input::Terminal(Event::Key(key)) if key.kind == KeyEventKind::Press => {
                    if board.press(key).is_some_and(|action| act(action, &mut board, link, popup)) {
                        break 'board;
                    }
                }
                Input::Terminal(_) => {}
                Input::News(news) => board.hear(news),
                Input::Remembered(block) => focus
                    .iter_mut()
                    .filter(|focus| focus.block.id == block)
                    .for_each(|focus| focus.needs_detail = true),
                Input::Quit => break 'board,
            }
        }
    }
    refocus(&mut focus, None, link);
    Ok(())
}

fn refocus(focus: &mut Option<Focus>, selected: Option<&Block>, link: &Link) {
    focus
        .take_if(|focus| selected.is_none_or(|block| block.id != focus.block.id))
        .into_iter()
        .for_each(|left| left.leave(link));
    match (focus.as_mut(), selected) {
        (Some(focus), Some(block))
            if (focus.block.state, focus.block.last_activity)
                == (block.state, block.last_activity) =>
        {
            focus.needs_detail |= focus.block != *block;
            focus.block = block.clone();
        }
        (_, block) => {
            *focus = block.map(|block| Focus {
                block: block.clone(),
                since: Instant::now(),
                needs_detail: true,
                was_looked_at: false,
            })
        }
    }
}

/// Returns whether the board is to close.
fn act(action: Action, board: &mut Board, link: &Link, popup: bool) -> bool {
    match action {
        Action::Quit => return true,
        Action::Go(block) => match server::go_to(&block) {
            Ok(None) => return popup,
            Ok(Some(attach)) => board.notice = Some(format!("It is on another server: {attach}")),
            Err(error) => board.notice = Some(format!("{error:#}")),
        },
        Action::Rename(block, title) => {
            link.call(true, "block.rename", json!({"block": block, "title": title}))
        }
        Action::Search { agent, query } => link.search(agent, query),
        Action::TypeSuggestion(block) => link.type_suggestion(block),
    }
    false
}
