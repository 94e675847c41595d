//! Mirrors the queue in which Claude Code holds what arrives while a turn runs.
//!
//! A text leaves it in one of two ways. After `dequeue` it starts a turn, and gets an ordinary `user`
//! record. After `remove` it has joined the running turn, and some versions write nothing more of it.

use std::collections::VecDeque;

/// A real queue is far shorter. The limit is for a transcript whose texts never leave.
const MOST_TEXTS: usize = 16;

#[derive(Default)]
pub struct InputQueue {
    waiting: VecDeque<String>,
    /// Texts that were decoded as they left the queue, and that an attachment may repeat.
    delivered: VecDeque<String>,
}

impl InputQueue {
    pub fn enqueue(&mut self, text: String) {
        push_bounded(&mut self.waiting, text);
    }

    pub fn dequeue(&mut self) {
        self.waiting.pop_front();
    }

    pub fn clear(&mut self) {
        self.waiting.clear();
    }

    /// Takes out the text that a record names, or the oldest if it names none, and returns it.
    pub fn remove(&mut self, named: Option<String>) -> Option<String> {
        let Some(text) = named else { return self.waiting.pop_front() };
        if let Some(position) = self.waiting.iter().position(|waiting| *waiting == text) {
            self.waiting.remove(position);
        }
        Some(text)
    }

    pub fn note_delivered(&mut self, text: String) {
        push_bounded(&mut self.delivered, text);
    }

    /// Whether one of `texts` has been delivered already. Each delivery accounts for one repeat.
    pub fn take_delivered(&mut self, texts: &[String]) -> bool {
        let Some(position) = self.delivered.iter().position(|text| texts.contains(text)) else {
            return false;
        };
        self.delivered.remove(position);
        true
    }
}

fn push_bounded(texts: &mut VecDeque<String>, text: String) {
    if texts.len() == MOST_TEXTS {
        texts.pop_front();
    }
    texts.push_back(text);
}
