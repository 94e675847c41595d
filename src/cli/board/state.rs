//! What the board knows and has selected. Nothing here touches a terminal or a socket.

use super::answering::Answering;
use crate::cli::block_text::{gist, project_and_branch, state_label};
use crate::clock;
use crate::protocol::memory::Hits;
use crate::protocol::{Block, State, Status};
use crate::redact::Redacted;

#[derive(Default)]
pub struct Board {
    /// Those that need the user come first.
    pub blocks: Vec<Block>,
    /// Until the user moves, this is `None`, and the selection stays on whichever block is first.
    pub chosen_id: Option<String>,
    pub mode: Mode,
    pub answering: Answering,
    pub filter: String,
    pub shows_ended: bool,
    /// The line that is being typed.
    pub typed: String,
    /// The id of the wait that it is an answer to, if it is one.
    pub typed_for: String,
    pub connection: Connection,
    pub status: Option<Status>,
    pub detail: Detail,
    /// `None` while a search is under way.
    pub hits: Option<Hits>,
    pub log: LogView,
    /// It shows in the footer until the next key.
    pub notice: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mode {
    #[default]
    Browse,
    Filter,
    Rename,
    Search,
    /// Typing the words of a denial, a choice, or a prompt.
    Deny,
    Choose,
    Send,
    Results,
    Log,
    Help,
}

#[derive(Default)]
pub struct LogView {
    /// `None` while it is being fetched.
    pub lines: Option<Vec<String>>,
    pub first_shown: usize,
}

impl LogView {
    pub fn scroll(&mut self, lines: isize) {
        let last = self.lines.as_ref().map_or(0, Vec::len).saturating_sub(1);
        self.first_shown = self.first_shown.saturating_add_signed(lines).min(last);
    }
}

#[derive(Clone, Copy, Default)]
pub enum Connection {
    #[default]
    Connecting,
    Connected,
    Disconnected,
}

/// What is fetched only for the selected block.
#[derive(Default)]
pub struct Detail {
    pub block_id: String,
    pub digest: Redacted,
    /// The titles of its project's latest turns.
    pub recent_turns: Vec<Redacted>,
}

/// What has come from the sidecar.
pub enum Update {
    AllBlocks(Vec<Block>),
    WithEnded(Vec<Block>),
    Block(Box<Block>),
    Disconnected,
    Status(Box<Status>),
    Detail(Detail),
    Hits(Hits),
    Log(Vec<String>),
    Notice(String),
}

impl Board {
    /// The blocks that match every word of the filter.
    pub fn visible(&self) -> Vec<&Block> {
        if self.filter.is_empty() {
            return self.blocks.iter().collect();
        }
        let filter = self.filter.to_lowercase();
        self.blocks.iter().filter(|block| matches_filter(block, &filter)).collect()
    }

    pub fn selected_index(&self, visible: &[&Block]) -> usize {
        visible.iter().position(|block| self.is_chosen(block)).unwrap_or(0)
    }

    pub fn selected(&self) -> Option<&Block> {
        let visible = self.visible();
        visible.get(self.selected_index(&visible)).copied()
    }

    /// The block that the user chose. Unlike [`Self::selected`], no other stands in if it has ended.
    pub fn chosen(&self) -> Option<&Block> {
        self.blocks.iter().find(|block| self.is_chosen(block))
    }

    /// Moves down by `rows`, or up if that is negative, and stops at either end.
    pub fn move_selection(&mut self, rows: isize) {
        let visible = self.visible();
        let last_index = visible.len().saturating_sub(1);
        let index = self.selected_index(&visible).saturating_add_signed(rows).min(last_index);
        self.chosen_id = visible.get(index).map(|block| block.id.clone());
    }

    pub fn hide_ended(&mut self) {
        self.shows_ended = false;
        self.blocks.retain(|block| block.state != State::Ended);
    }

    /// Takes the selected wait as answered, and selects the next one.
    pub fn move_on_from(&mut self, answered_block: &str) {
        let answered = self.blocks.iter_mut().find(|block| block.id == answered_block);
        if let Some(wait) = answered.and_then(|block| block.wait.as_mut()) {
            wait.answerable = false;
        }
        let next = self
            .visible()
            .into_iter()
            .find(|block| block.wait.as_ref().is_some_and(|wait| wait.answerable));
        self.chosen_id = next.map(|block| block.id.clone());
    }

    pub fn apply(&mut self, update: Update) {
        match update {
            Update::AllBlocks(blocks) => {
                self.blocks = blocks;
                self.shows_ended = false;
                self.connection = Connection::Connected;
            }
            Update::WithEnded(mut blocks) => {
                blocks.retain(|block| {
                    block.state == State::Ended
                        && self.blocks.iter().all(|known| known.id != block.id)
                });
                self.blocks.extend(blocks);
                self.shows_ended = true;
            }
            Update::Block(block) => {
                self.blocks.retain(|known| known.id != block.id);
                if block.state != State::Ended || self.shows_ended {
                    self.blocks.push(*block);
                }
            }
            Update::Disconnected => {
                self.blocks.clear();
                self.status = None;
                self.connection = Connection::Disconnected;
            }
            Update::Status(status) => self.status = Some(*status),
            Update::Detail(detail) => self.detail = detail,
            Update::Hits(hits) => self.hits = Some(hits),
            Update::Log(lines) => self.log.lines = Some(lines),
            Update::Notice(notice) => self.notice = Some(notice),
        }
        Block::sort_by_need(&mut self.blocks);
    }

    fn is_chosen(&self, block: &Block) -> bool {
        self.chosen_id.as_ref() == Some(&block.id)
    }
}

fn matches_filter(block: &Block, lowercase_filter: &str) -> bool {
    let searched = [
        &project_and_branch(block),
        block.title.as_deref().unwrap_or_default(),
        &gist(block, clock::now()),
        state_label(block),
        &block.provider,
        block.machine.as_deref().unwrap_or_default(),
    ];
    let searched = searched.join(" ").to_lowercase();
    lowercase_filter.split_whitespace().all(|word| searched.contains(word))
}
