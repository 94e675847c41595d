//! The board's loop: draw, wait for input, and act on it.

use std::ops::ControlFlow;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{Event, KeyEventKind};

use super::focus::Focus;
use super::input::Input;
use super::keys::{self, Action};
use super::requests::Requests;
use super::state::Board;
use super::view;
use crate::cli::reopen;
use crate::home::Home;
use crate::hosts::{self, Arrival};
use crate::protocol::{Block, State};
use crate::{clock, config};

/// Ages and the focus move on without any input.
const REDRAW_INTERVAL: Duration = Duration::from_millis(250);
/// A flood of events must not keep the board from being drawn.
const MAX_INPUTS_PER_FRAME: usize = 1000;

/// What the board does once it has gone to a pane.
#[derive(Clone, Copy, PartialEq)]
pub enum AfterJump {
    Stay,
    /// A pop-up would cover the pane.
    Close,
}

struct EventLoop {
    board: Board,
    focus: Focus,
    requests: Requests,
    after_jump: AfterJump,
}

pub fn run(
    terminal: &mut DefaultTerminal,
    inputs: &Receiver<Input>,
    requests: Requests,
    after_jump: AfterJump,
) -> Result<()> {
    let mut event_loop =
        EventLoop { board: Board::default(), focus: Focus::default(), requests, after_jump };
    loop {
        event_loop.focus.follow(event_loop.board.selected(), &event_loop.requests, Instant::now());
        let selected = event_loop.board.selected().cloned();
        event_loop.board.answering.follow(selected.as_ref(), Instant::now());
        terminal.draw(|frame| view::draw(frame, &event_loop.board, clock::now()))?;
        if event_loop.handle_waiting_inputs(inputs).is_break() {
            event_loop.focus.leave(&event_loop.requests);
            return Ok(());
        }
    }
}

/// Each of these methods returns `Break` if the board is to close.
impl EventLoop {
    fn handle_waiting_inputs(&mut self, inputs: &Receiver<Input>) -> ControlFlow<()> {
        if let Ok(first) = inputs.recv_timeout(REDRAW_INTERVAL) {
            self.handle_input(first)?;
        }
        for input in inputs.try_iter().take(MAX_INPUTS_PER_FRAME) {
            self.handle_input(input)?;
        }
        ControlFlow::Continue(())
    }

    fn handle_input(&mut self, input: Input) -> ControlFlow<()> {
        match input {
            Input::Terminal(Event::Key(key)) if key.kind == KeyEventKind::Press => {
                if let Some(action) = keys::press(&mut self.board, key) {
                    return self.perform(action);
                }
            }
            Input::Terminal(Event::Paste(pasted)) => keys::paste(&mut self.board, &pasted),
            Input::Terminal(_) => {}
            Input::Update(update) => self.board.apply(update),
            Input::TurnRecorded { block_id } => self.focus.refresh_detail(&block_id),
            Input::Arrived(arrival) => return self.arrive(arrival),
            Input::Quit => return ControlFlow::Break(()),
        }
        ControlFlow::Continue(())
    }

    fn perform(&mut self, action: Action) -> ControlFlow<()> {
        match action {
            Action::Quit => return ControlFlow::Break(()),
            Action::ListEnded => self.requests.list_ended(),
            Action::GoTo(block) => return self.go_to(&block),
            Action::Rename { block_id, title } => self.requests.rename(block_id, title),
            Action::SearchMemory { project, query } => self.requests.search_memory(project, query),
            Action::FetchLog { project } => self.requests.fetch_log(project),
            Action::Answer(answer) => self.requests.answer(answer),
            Action::Send(prompt) => self.requests.send(prompt),
            Action::TypeSuggestion { block_id } => self.requests.type_suggestion(block_id),
        }
        ControlFlow::Continue(())
    }

    fn go_to(&mut self, block: &Block) -> ControlFlow<()> {
        if block.state == State::Ended && block.machine.is_none() {
            return self.arrive(resume(block));
        }
        self.requests.go_to(block.clone());
        ControlFlow::Continue(())
    }

    fn arrive(&mut self, arrival: Result<Arrival>) -> ControlFlow<()> {
        match arrival {
            Ok(Arrival::InView) if self.after_jump == AfterJump::Close => {
                return ControlFlow::Break(());
            }
            Ok(Arrival::InView) => {}
            Ok(Arrival::NeedsAttach { command }) => {
                self.board.notice = Some(format!("To go there, run: {command}"));
            }
            Err(error) => self.board.notice = Some(format!("{error:#}")),
        }
        ControlFlow::Continue(())
    }
}

fn resume(block: &Block) -> Result<Arrival> {
    let home = Home::from_env()?;
    let policy = config::load(&home)?;
    let past = reopen::past_session(&home, &policy, &block.id)?;
    let opened = reopen::resume(&home, &policy, &past).context("It cannot be reopened")?;
    hosts::go_to_place(&opened.context("It is open already")?.place)
}
