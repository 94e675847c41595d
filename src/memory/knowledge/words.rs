//! The telling words of a text, by which two texts are seen to be about the same thing.

use std::collections::HashSet;

use crate::memory::index::terms::Tokenizer;

#[derive(Default)]
pub struct Words(HashSet<String>);

impl Words {
    pub fn of(text: &str, tokenizer: &mut Tokenizer) -> Self {
        let mut words = HashSet::new();
        tokenizer.each_telling_term(text, |term| {
            if !words.contains(term) {
                words.insert(term.to_owned());
            }
        });
        Self(words)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn shared_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a String> {
        self.0.intersection(&other.0)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        !self.0.is_disjoint(&other.0)
    }

    pub fn remove(&mut self, other: &Self) {
        self.0.retain(|word| !other.0.contains(word));
    }
}
