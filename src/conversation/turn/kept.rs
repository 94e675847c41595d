//! How much a turn keeps of texts and lists that may grow without end.

use crate::redact::Redacted;

/// How many characters of a text, or items of a list, are kept at each end.
#[derive(Clone, Copy)]
pub struct Kept {
    pub front: usize,
    pub back: usize,
}

impl Kept {
    pub fn of(self, text: &Redacted) -> Redacted {
        text.trimmed().clip_middle(self.front, self.back)
    }

    /// Adds a paragraph, and cuts the middle out of what has grown too long.
    pub fn append(self, whole: &mut Redacted, paragraph: &Redacted) {
        whole.push_literal("\n\n");
        whole.push(&paragraph.trimmed());
        *whole = self.of(whole);
    }

    /// Takes the middle out of a list that is too long, and returns how many items went.
    pub fn shorten<Item>(self, list: &mut Vec<Item>) -> usize {
        let excess = list.len().saturating_sub(self.front + self.back);
        if excess > 0 {
            list.drain(self.front..self.front + excess);
        }
        excess
    }
}

pub fn add_once<Item: Clone + PartialEq>(list: &mut Vec<Item>, item: &Item, most: usize) {
    if list.len() < most && !list.contains(item) {
        list.push(item.clone());
    }
}
