//! What each key does to the board.

use std::time::Instant;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::answering::Reply;
use super::state::{Board, LogView, Mode};
use crate::protocol::Block;
use crate::protocol::methods::{AnswerWait, SendPrompt};
use crate::text;

const PAGE_ROWS: isize = 10;

pub struct KeyHelp {
    pub keys: &'static str,
    pub effect: &'static str,
}

pub const HELP: [KeyHelp; 17] = [
    KeyHelp { keys: "Enter", effect: "Go to the pane" },
    KeyHelp { keys: "y n", effect: "Allow once, deny" },
    KeyHelp { keys: "d", effect: "Deny, and say why" },
    KeyHelp { keys: "1-9", effect: "Choose an option" },
    KeyHelp { keys: "c", effect: "Write a choice, or several as 1,3" },
    KeyHelp { keys: "Space", effect: "Read on in a long wait" },
    KeyHelp { keys: "i", effect: "Send a prompt" },
    KeyHelp { keys: "j k ↓ ↑", effect: "Move" },
    KeyHelp { keys: "g G", effect: "First, last" },
    KeyHelp { keys: "/", effect: "Filter the list" },
    KeyHelp { keys: "m", effect: "Search this project's memory" },
    KeyHelp { keys: "l", effect: "This project's log" },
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
    FetchLog { project: Option<String> },
    TypeSuggestion { block_id: String },
    Answer(AnswerWait),
    Send(SendPrompt),
}

pub fn press(board: &mut Board, key: KeyEvent) -> Option<Action> {
    board.notice = None;
    if key.code == KeyCode::Char('c') && has_control(key) {
        return Some(Action::Quit);
    }
    match (board.mode, key.code) {
        (Mode::Browse | Mode::Filter, KeyCode::Down) => board.move_selection(1),
        (Mode::Browse | Mode::Filter, KeyCode::Up) => board.move_selection(-1),
        // Ctrl-N means "next" to many hands, and must not deny.
        (Mode::Browse, _)
            if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => {}
        (Mode::Browse, code) => return browse(board, code),
        (Mode::Log, code) => read_log(board, code),
        (Mode::Help | Mode::Results, _) => board.mode = Mode::Browse,
        (_, KeyCode::Enter) => return submit(board),
        _ => edit_line(board, key),
    }
    None
}

/// A paste goes into the line that is being typed, if there is one.
pub fn paste(board: &mut Board, pasted: &str) {
    // Terminals send a pasted line break as a carriage return.
    let words = text::one_line(&pasted.replace('\r', " "), pasted.len());
    match board.mode {
        Mode::Browse | Mode::Help | Mode::Results | Mode::Log => {}
        Mode::Filter => board.filter.push_str(&words),
        _ => board.typed.push_str(&words),
    }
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
        KeyCode::Char('l') => {
            board.mode = Mode::Log;
            board.log = LogView::default();
            let project = board.selected().and_then(|block| block.agent.clone());
            return Some(Action::FetchLog { project });
        }
        KeyCode::Char('/') => board.mode = Mode::Filter,
        _ => return act_on_selected(board, code),
    }
    None
}

fn read_log(board: &mut Board, code: KeyCode) {
    match code {
        KeyCode::Down | KeyCode::Char('j') => board.log.scroll(1),
        KeyCode::Up | KeyCode::Char('k') => board.log.scroll(-1),
        KeyCode::PageDown | KeyCode::Char(' ') => board.log.scroll(PAGE_ROWS),
        KeyCode::PageUp => board.log.scroll(-PAGE_ROWS),
        _ => board.mode = Mode::Browse,
    }
}

fn act_on_selected(board: &mut Board, code: KeyCode) -> Option<Action> {
    let block = board.selected()?.clone();
    match code {
        KeyCode::Enter => return Some(Action::GoTo(Box::new(block))),
        KeyCode::Char('s') => return Some(Action::TypeSuggestion { block_id: block.id }),
        KeyCode::Char('y') => return reply(board, &block, Reply::Allow),
        KeyCode::Char('n') => return reply(board, &block, Reply::Deny(None)),
        KeyCode::Char(digit @ '1'..='9') => {
            let question = block.wait.as_ref().and_then(|wait| board.answering.question(wait))?;
            let option = question.options.get(digit as usize - '1' as usize)?;
            return reply(board, &block, Reply::Choice(option.label.clone()));
        }
        KeyCode::Char(' ') => board.answering.turn_page(),
        KeyCode::Char('d') => start_answer(board, Mode::Deny, block),
        KeyCode::Char('c') => start_answer(board, Mode::Choose, block),
        KeyCode::Char('i') => start_typing(board, Mode::Send, block.id, String::new()),
        KeyCode::Char('r') => {
            start_typing(board, Mode::Rename, block.id, block.title.unwrap_or_default());
        }
        KeyCode::Char('m') => start_typing(board, Mode::Search, block.id, String::new()),
        _ => {}
    }
    None
}

fn reply(board: &mut Board, block: &Block, reply: Reply) -> Option<Action> {
    match board.answering.reply(block, reply, Instant::now()) {
        Ok(answer) => {
            let answer = answer?;
            board.move_on_from(&block.id);
            Some(Action::Answer(answer))
        }
        Err(reason) => {
            board.notice = Some(reason.to_owned());
            None
        }
    }
}

fn start_answer(board: &mut Board, mode: Mode, block: Block) {
    if let Some(wait) = block.wait {
        board.typed_for = wait.id;
        start_typing(board, mode, block.id, String::new());
    }
}

/// The wait may have been answered in its pane, and another have come, while the user typed.
fn submit_answer(board: &mut Board, typed: Reply) -> Option<Action> {
    let is_same_wait =
        |block: &&Block| block.wait.as_ref().is_some_and(|wait| wait.id == board.typed_for);
    let Some(block) = board.chosen().filter(is_same_wait).cloned() else {
        board.notice = Some("That wait is over, so nothing was answered".into());
        return None;
    };
    reply(board, &block, typed)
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
        Mode::Deny => submit_answer(board, Reply::Deny(Some(board.typed.clone()))),
        Mode::Choose => submit_answer(board, Reply::Choice(board.typed.clone())),
        Mode::Send => Some(Action::Send(SendPrompt {
            block: board.chosen()?.id.clone(),
            text: board.typed.clone(),
        })),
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::protocol::{Wait, WaitKind};

    #[test]
    fn neither_a_paste_nor_a_key_with_control_answers() {
        let wait = Wait { kind: WaitKind::Permission, answerable: true, ..Wait::default() };
        let block = Block { wait: Some(wait), ..Block::default() };
        let mut board = Board::default();
        board.answering.follow(Some(&block), Instant::now() - Duration::from_secs(1));
        board.blocks.push(block);
        let key = |letter, modifiers| KeyEvent::new(KeyCode::Char(letter), modifiers);

        assert!(press(&mut board, key('n', KeyModifiers::CONTROL)).is_none());
        paste(&mut board, "yes");
        press(&mut board, key('d', KeyModifiers::NONE));
        paste(&mut board, "Stop.\ryou must not");
        let Some(Action::Answer(answer)) = press(&mut board, KeyCode::Enter.into()) else {
            panic!("the denial was not sent");
        };
        assert_eq!(answer.message.as_deref(), Some("Stop. you must not"));
    }
}
