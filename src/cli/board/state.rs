//! What the board shows, and what each key does to it. Nothing here touches a terminal or a socket.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::block::offline;
use crate::cli::blocks::{gist_of, place_of, state_label};
use crate::protocol::{Block, State, Status};

const PAGE: isize = 10;

/// What the sidecar has said.
pub enum News {
    Listed(Vec<Block>),
    Updated(Box<Block>),
    Gone,
    Status(Box<Status>),
    Detail(Detail),
    /// A heading and a snippet for each hit.
    Hits(Vec<(String, String)>),
    Notice(String),
}

#[derive(Default)]
pub struct Detail {
    pub block: String,
    pub digest: String,
    pub memories: Vec<String>,
}

/// What a key asks of the world outside.
pub enum Action {
    Quit,
    Go(Box<Block>),
    Rename(String, String),
    Search { agent: String, query: String },
    TypeSuggestion(String),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mode {
    #[default]
    Browse,
    Filter,
    Rename,
    Search,
    Results,
    Help,
}

#[derive(Default)]
pub struct Board {
    pub blocks: Vec<Block>,
    /// Until the user moves, the selection stays on whichever block is first.
    chosen: Option<String>,
    pub mode: Mode,
    pub filter: String,
    pub input: String,
    /// `None` until the first try to connect has ended.
    pub is_connected: Option<bool>,
    pub status: Option<Status>,
    pub detail: Detail,
    pub hits: Option<Vec<(String, String)>>,
    pub notice: Option<String>,
}

impl Board {
    pub fn visible(&self) -> Vec<&Block> {
        let filter = self.filter.to_lowercase();
        let matches = |block: &&Block| {
            let text = [
                &place_of(block),
                block.title.as_deref().unwrap_or_default(),
                gist_of(block),
                state_label(block),
                &block.provider,
            ]
            .join(" ")
            .to_lowercase();
            filter.split_whitespace().all(|word| text.contains(word))
        };
        self.blocks.iter().filter(|block| filter.is_empty() || matches(block)).collect()
    }

    pub fn position(&self, visible: &[&Block]) -> usize {
        visible.iter().position(|block| Some(&block.id) == self.chosen.as_ref()).unwrap_or(0)
    }

    pub fn selected(&self) -> Option<&Block> {
        let visible = self.visible();
        visible.get(self.position(&visible)).copied()
    }

    pub fn hear(&mut self, news: News) {
        match news {
            News::Listed(blocks) => (self.blocks, self.is_connected) = (blocks, Some(true)),
            News::Updated(block) => {
                self.blocks.retain(|known| known.id != block.id);
                self.blocks.extend((block.state != State::Ended).then_some(*block));
            }
            News::Gone => {
                (self.blocks, self.status, self.is_connected) = (Vec::new(), None, Some(false))
            }
            News::Status(status) => self.status = Some(*status),
            News::Detail(detail) => self.detail = detail,
            News::Hits(hits) => self.hits = Some(hits),
            News::Notice(notice) => self.notice = Some(notice),
        }
        offline::sort(&mut self.blocks);
    }

    fn step(&mut self, by: isize) {
        let visible = self.visible();
        let to =
            self.position(&visible).saturating_add_signed(by).min(visible.len().saturating_sub(1));
        self.chosen = visible.get(to).map(|block| block.id.clone());
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Action> {
        self.notice = None;
        match (self.mode, key.code) {
            (_, KeyCode::Char('c')) if key.modifiers.contains(KeyModifiers::CONTROL) => {
                return Some(Action::Quit);
            }
            (Mode::Browse | Mode::Filter, KeyCode::Down) => self.step(1),
            (Mode::Browse | Mode::Filter, KeyCode::Up) => self.step(-1),
            (Mode::Browse, code) => return self.browse(code),
            (Mode::Help | Mode::Results, _) => self.mode = Mode::Browse,
            (_, _) => return self.edit(key),
        }
        None
    }

    fn browse(&mut self, code: KeyCode) -> Option<Action> {
        let selected = self.selected().cloned();
        match (code, selected) {
            (KeyCode::Esc, _) if !self.filter.is_empty() => self.filter.clear(),
            (KeyCode::Esc | KeyCode::Char('q'), _) => return Some(Action::Quit),
            (KeyCode::Char('j'), _) => self.step(1),
            (KeyCode::Char('k'), _) => self.step(-1),
            (KeyCode::PageDown, _) => self.step(PAGE),
            (KeyCode::PageUp, _) => self.step(-PAGE),
            (KeyCode::Home | KeyCode::Char('g'), _) => self.chosen = None,
            (KeyCode::End | KeyCode::Char('G'), _) => self.step(isize::MAX),
            (KeyCode::Char('?'), _) => self.mode = Mode::Help,
            (KeyCode::Char('/'), _) => self.mode = Mode::Filter,
            (KeyCode::Enter, Some(block)) => return Some(Action::Go(Box::new(block))),
            (KeyCode::Char('s'), Some(block)) => return Some(Action::TypeSuggestion(block.id)),
            // The ranking may change while the user types, and the selection must not.
            (KeyCode::Char('r'), Some(block)) => {
                (self.mode, self.input, self.chosen) =
                    (Mode::Rename, block.title.unwrap_or_default(), Some(block.id))
            }
            (KeyCode::Char('m'), Some(block)) => {
                (self.mode, self.input, self.chosen) = (Mode::Search, String::new(), Some(block.id))
            }
            _ => {}
        }
        None
    }

    fn edit(&mut self, key: KeyEvent) -> Option<Action> {
        let (mode, is_control) = (self.mode, key.modifiers.contains(KeyModifiers::CONTROL));
        let line = if mode == Mode::Filter { &mut self.filter } else { &mut self.input };
        match key.code {
            KeyCode::Char('u') if is_control => line.clear(),
            KeyCode::Char(c) if !is_control => line.push(c),
            KeyCode::Backspace => drop(line.pop()),
            KeyCode::Esc => (*line, self.mode) = (String::new(), Mode::Browse),
            KeyCode::Enter => {
                self.mode = Mode::Browse;
                let block = self.blocks.iter().find(|block| {
                    Some(&block.id) == self.chosen.as_ref() && mode != Mode::Filter
                })?;
                if mode == Mode::Rename {
                    return Some(Action::Rename(block.id.clone(), self.input.clone()));
                }
                let agent = block.agent.clone()?;
                (self.mode, self.hits) = (Mode::Results, None);
                return Some(Action::Search { agent, query: self.input.clone() });
            }
            _ => {}
        }
        None
    }
}
