//! What each key does to the board.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::state::{Board, Mode};
use crate::protocol::Block;

const PAGE_ROWS: isize = 10;

pub struct KeyHelp {
    pub keys: &'static str,
    pub effect: &'static str,
}

pub const HELP: [KeyHelp; 10] = [
    KeyHelp { keys: "Enter", effect: "Go to the pane" },
    KeyHelp { keys: "j k ↓ ↑", effect: "Move" },
    KeyHelp { keys: "g G", effect: "First, last" },
    KeyHelp { keys: "/", effect: "Filter the list" },
    KeyHelp { keys: "m", effect: "Search this project's memory" },
    KeyHelp { keys: "r", effect: "Rename; an empty name clears it" },
    KeyHelp { keys: "s", effect: "Type the suggestion, unsent" },
    KeyHelp { keys: "e", effect: "Ended blocks too; Enter resumes" },
    KeyHelp { keys: "?", effect: "These keys" },
    KeyHelp { keys: "q Esc", effect: "Quit" },
];

/// What a key asks of the world outside the board.
pub enum Action {
    Quit,
    ListEnded,
    GoTo(Box<Block>),
    Rename { block_id: String, title: String },
    SearchMemory { project: String, query: String },
    TypeSuggestion { block_id: String },
}

pub fn press(board: &mut Board, key: KeyEvent) -> Option<Action> {
    board.notice = None;
    if key.code == KeyCode::Char('c') && has_control(key) {
        return Some(Action::Quit);
    }
    match (board.mode, key.code) {
        (Mode::Browse | Mode::Filter, KeyCode::Down) => board.move_selection(1),
        (Mode::Browse | Mode::Filter, KeyCode::Up) => board.move_selection(-1),
        (Mode::Browse, code) => return browse(board, code),
        (Mode::Help | Mode::Results, _) => board.mode = Mode::Browse,
        (Mode::Filter | Mode::Rename | Mode::Search, KeyCode::Enter) => return submit(board),
        (Mode::Filter | Mode::Rename | Mode::Search, _) => edit_line(board, key),
    }
    None
}

fn browse(board: &mut Board, code: KeyCode) -> Option<Action> {
    match code {
        KeyCode::Esc if !board.filter.is_empty() => board.filter.clear(),
        KeyCode::Esc | KeyCode::Char('q') => return Some(Action::Quit),
        KeyCode::Char('j') => board.move_selection(1),
        KeyCode::Char('k') => board.move_selection(-1),
        KeyCode::PageDown => board.move_selection(PAGE_ROWS),
        KeyCode::PageUp => board.move_selection(-PAGE_ROWS),
        KeyCode::Home | KeyCode::Char('g') => board.chosen_id = None,
        KeyCode::End | KeyCode::Char('G') => board.move_selection(isize::MAX),
        KeyCode::Char('?') => board.mode = Mode::Help,
        KeyCode::Char('e') if board.shows_ended => board.hide_ended(),
        KeyCode::Char('e') => return Some(Action::ListEnded),
        KeyCode::Char('/') => board.mode = Mode::Filter,
        _ => return act_on_selected(board, code),
    }
    None
}

fn act_on_selected(board: &mut Board, code: KeyCode) -> Option<Action> {
    let block = board.selected()?.clone();
    match code {
        KeyCode::Enter => return Some(Action::GoTo(Box::new(block))),
        KeyCode::Char('s') => return Some(Action::TypeSuggestion { block_id: block.id }),
        KeyCode::Char('r') => {
            start_typing(board, Mode::Rename, block.id, block.title.unwrap_or_default());
        }
        KeyCode::Char('m') => start_typing(board, Mode::Search, block.id, String::new()),
        _ => {}
    }
    None
}

fn start_typing(board: &mut Board, mode: Mode, block_id: String, initial_text: String) {
    board.mode = mode;
    board.typed = initial_text;
    // The order of the list may change while the user types, and the selection must not.
    board.chosen_id = Some(block_id);
}

fn edit_line(board: &mut Board, key: KeyEvent) {
    let line = if board.mode == Mode::Filter { &mut board.filter } else { &mut board.typed };
    match key.code {
        KeyCode::Char('u') if has_control(key) => line.clear(),
        KeyCode::Char(character) if !has_control(key) => line.push(character),
        KeyCode::Backspace => {
            line.pop();
        }
        KeyCode::Esc => {
            line.clear();
            board.mode = Mode::Browse;
        }
        _ => {}
    }
}

fn submit(board: &mut Board) -> Option<Action> {
    let mode = board.mode;
    board.mode = Mode::Browse;
    match mode {
        Mode::Rename => {
            let block_id = board.chosen()?.id.clone();
            Some(Action::Rename { block_id, title: board.typed.clone() })
        }
        Mode::Search => {
            let project = board.chosen()?.agent.clone()?;
            board.mode = Mode::Results;
            board.hits = None;
            Some(Action::SearchMemory { project, query: board.typed.clone() })
        }
        _ => None,
    }
}

fn has_control(key: KeyEvent) -> bool {
    key.modifiers.contains(KeyModifiers::CONTROL)
}
