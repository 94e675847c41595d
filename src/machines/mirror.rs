//! What is known of one other machine, and the events that follow from each change to that.

use std::collections::BTreeMap;

use crate::protocol::{Block, Event, Machine, MachineState, State};

/// For each machine. A list has those that need the user first.
pub const MOST_BLOCKS: usize = 500;

/// What a link has found out. Its text has been through `arrivals`.
pub enum News {
    /// All of its live blocks. The link is up.
    Listed {
        version: String,
        blocks: Vec<Block>,
    },
    Changed(Box<Block>),
    Down {
        reason: String,
    },
    /// It has been down for so long that its blocks say nothing any more.
    LongGone,
    Itself,
}

pub struct Mirror {
    machine: Machine,
    blocks: BTreeMap<String, Block>,
}

impl Mirror {
    pub fn new(name: &str) -> Self {
        let machine = Machine {
            name: name.to_owned(),
            state: MachineState::Connecting,
            ..Machine::default()
        };
        Self { machine, blocks: BTreeMap::new() }
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.blocks.values()
    }

    pub fn status(&self) -> Machine {
        Machine { blocks: self.blocks.len(), ..self.machine.clone() }
    }

    /// Why nothing can be asked of it just now, if so.
    pub fn hindrance(&self) -> Option<String> {
        let Machine { name, state, error, .. } = &self.machine;
        match (state, error) {
            (MachineState::Connected, _) => None,
            (_, Some(error)) => Some(format!("{name} cannot be reached: {error}")),
            (MachineState::Itself, _) => Some(format!("{name} is this machine")),
            _ => Some(format!("{name} has not answered yet")),
        }
    }

    pub fn take(&mut self, news: News) -> Vec<Event> {
        match news {
            News::Listed { version, blocks } => {
                self.set_state(MachineState::Connected, None);
                self.machine.version = Some(version);
                self.replace_all(blocks)
            }
            News::Changed(block) => self.put(*block),
            News::Down { reason } => {
                self.set_state(MachineState::Down, Some(reason));
                self.replace_all(self.blocks().cloned().map(staled).collect())
            }
            News::LongGone => self.replace_all(Vec::new()),
            News::Itself => {
                self.set_state(MachineState::Itself, None);
                self.replace_all(Vec::new())
            }
        }
    }

    fn set_state(&mut self, state: MachineState, error: Option<String>) {
        self.machine.state = state;
        self.machine.error = error;
    }

    fn replace_all(&mut self, blocks: Vec<Block>) -> Vec<Event> {
        let is_gone = |known: &&Block| blocks.iter().all(|block| block.id != known.id);
        let gone: Vec<Block> = self.blocks().filter(is_gone).cloned().map(ended).collect();
        gone.into_iter().chain(blocks).flat_map(|block| self.put(block)).collect()
    }

    fn put(&mut self, block: Block) -> Vec<Event> {
        let known = self.blocks.get(&block.id);
        let is_unwanted =
            known.is_none() && (block.state == State::Ended || self.blocks.len() >= MOST_BLOCKS);
        if is_unwanted || known == Some(&block) {
            return Vec::new();
        }
        let updated = Event::BlockUpdated { block: Box::new(block.clone()) };
        if block.state == State::Ended {
            self.blocks.remove(&block.id);
            return vec![updated, Event::BlockEnded { block: Box::new(block) }];
        }
        self.blocks.insert(block.id.clone(), block);
        vec![updated]
    }
}

fn staled(mut block: Block) -> Block {
    block.stale = true;
    if let Some(wait) = &mut block.wait {
        wait.answerable = false;
    }
    block
}

fn ended(block: Block) -> Block {
    Block { state: State::Ended, waiting_for: None, asking: None, wait: None, ..block }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Wait;

    fn waiting(id: &str) -> Block {
        let wait = Some(Wait { answerable: true, ..Wait::default() });
        Block { id: id.into(), state: State::Waiting, wait, ..Block::default() }
    }

    fn listed(blocks: Vec<Block>) -> News {
        News::Listed { version: "0.2.0".into(), blocks }
    }

    #[test]
    fn blocks_go_stale_with_the_link_and_a_new_list_puts_them_right() {
        let mut mirror = Mirror::new("box");
        assert_eq!(mirror.take(listed(vec![waiting("a"), waiting("b")])).len(), 2);
        assert_eq!(mirror.hindrance(), None);

        let down = || News::Down { reason: "no route".into() };
        assert_eq!(mirror.take(down()).len(), 2);
        assert_eq!(mirror.take(down()), []);
        assert_eq!(mirror.hindrance().unwrap(), "box cannot be reached: no route");
        for block in mirror.blocks() {
            assert!(block.stale && !block.needs_user() && !block.wait.as_ref().unwrap().answerable);
        }

        let events = mirror.take(listed(vec![waiting("b")]));
        assert!(matches!(&events[1], Event::BlockEnded { block } if block.id == "a"));
        assert_eq!(Vec::from_iter(mirror.blocks()), [&waiting("b")]);
    }

    #[test]
    fn a_machine_has_only_so_many_blocks() {
        let mut mirror = Mirror::new("box");
        for number in 0..2 * MOST_BLOCKS {
            mirror.take(News::Changed(Box::new(waiting(&number.to_string()))));
        }
        assert_eq!(mirror.status().blocks, MOST_BLOCKS);
    }
}
