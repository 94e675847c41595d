//! Which of a file's text is searched, and shown in snippets.

use super::terms::{self, Tokenizer};
use crate::memory::files::layout;
use crate::protocol::memory::MemoryEntry;

/// The lines that every record has say nothing about any, so they are left out.
pub fn is_searchable(line: &str) -> bool {
    !layout::is_fixed_line(line)
}

pub fn searchable_lines(body: &str) -> impl Iterator<Item = &str> {
    body.lines().filter(|line| is_searchable(line))
}

/// A document's terms in order: those of its title and topics, of its text, and of its files.
#[derive(Default)]
pub struct SearchableTerms {
    /// With a space after each, as FTS5 takes them.
    pub spaced: String,
    pub codes: Vec<u32>,
    /// How many of them are those of the title and the topics.
    pub heading_length: usize,
}

impl SearchableTerms {
    pub fn of(entry: &MemoryEntry, body: &str, tokenizer: &mut Tokenizer) -> Self {
        let mut terms = Self::default();
        if !title_repeats_text(entry, body) {
            terms.add(&entry.title, tokenizer);
            for topic in &entry.topics {
                terms.add(topic, tokenizer);
            }
        }
        terms.heading_length = terms.codes.len();
        let title_line = format!("# {}", entry.title);
        for line in searchable_lines(body).filter(|line| *line != title_line) {
            terms.add(line, tokenizer);
        }
        for file in &entry.files {
            terms.add(file, tokenizer);
        }
        terms
    }

    fn add(&mut self, text: &str, tokenizer: &mut Tokenizer) {
        tokenizer.each_term(text, |term| {
            self.spaced.push_str(term);
            self.spaced.push(' ');
            self.codes.push(terms::code_of(term));
        });
    }
}

/// A plain record's title is only the start of its text, unless somebody has edited it.
fn title_repeats_text(entry: &MemoryEntry, body: &str) -> bool {
    let last_word = entry.title.trim_end_matches('…').rsplit(' ').next().unwrap_or_default();
    entry.summary.as_deref() == Some("plain") && body.contains(last_word)
}
