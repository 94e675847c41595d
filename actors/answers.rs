//! The hooks that wait for an answer, and the answers that are on their way.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use tokio::sync::oneshot;

use crate::platform::Process;
use crate::protocol::Decision;

#[derive(Default)]
pub struct Answers {
    /// By the id of the wait.
    hooks: RefCell<HashMap<String, WaitingHook>>,
    busy_blocks: RefCell<HashSet<String>>,
}

struct WaitingHook {
    process: Process,
    answer: oneshot::Sender<Decision>,
}

/// The right to act on a block, which lasts until this is dropped.
pub struct Turn<'a> {
    answers: &'a Answers,
    block: String,
}

impl Answers {
    /// `None` while another answer or prompt is on its way to the block.
    pub fn take_turn(&self, block: &str) -> Option<Turn<'_>> {
        let is_free = self.busy_blocks.borrow_mut().insert(block.to_owned());
        if is_free { Some(Turn { answers: self, block: block.to_owned() }) } else { None }
    }

    pub fn add_hook(&self, wait: &str, process: Process) -> oneshot::Receiver<Decision> {
        let (answer, receiver) = oneshot::channel();
        self.hooks.borrow_mut().insert(wait.to_owned(), WaitingHook { process, answer });
        receiver
    }

    pub fn remove_hook(&self, wait: &str) {
        self.hooks.borrow_mut().remove(wait);
    }

    /// Returns whether a hook was there to take it.
    pub fn give_to_hook(&self, wait: &str, decision: Decision) -> bool {
        let hook = self.hooks.borrow_mut().remove(wait);
        hook.is_some_and(|hook| hook.process.is_alive() && hook.answer.send(decision).is_ok())
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.answers.busy_blocks.borrow_mut().remove(&self.block);
    }
}
