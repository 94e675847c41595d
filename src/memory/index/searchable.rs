//! Which of a file's text is searched, and shown in snippets.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::language::Language;
use super::terms::{self, Tokenizer};
use crate::memory::files::layout;
use crate::protocol::memory::MemoryEntry;

pub const LANGUAGE_OF_PATHS: Language = Language::English;

/// The lines that every record has say nothing about any, so they are left out.
pub fn is_searchable(line: &str) -> bool {
    !layout::is_fixed_line(line)
}

pub fn searchable_lines(body: &str) -> impl Iterator<Item = &str> {
    body.lines().filter(|line| is_searchable(line))
}

/// Tells the language of each line of one document.
pub struct LineLanguages<'a> {
    body: &'a str,
    of_whole: OnceCell<Language>,
}

impl<'a> LineLanguages<'a> {
    pub fn in_body(body: &'a str) -> Self {
        Self { body, of_whole: OnceCell::new() }
    }

    /// A line that shows no language is in that of the whole.
    pub fn of(&self, line: &str) -> Language {
        let of_whole = || Language::of(searchable_lines(self.body)).unwrap_or_default();
        Language::of([line]).unwrap_or_else(|| *self.of_whole.get_or_init(of_whole))
    }
}

/// A document's terms in order: those of its title and topics, of its text, and of its files.
#[derive(Default)]
pub struct SearchableTerms {
    /// With a space after each, as FTS5 takes them.
    pub spaced: String,
    pub codes: Vec<u32>,
    /// How many of them are those of the title and the topics.
    pub heading_length: usize,
    pub languages: BTreeSet<Language>,
}

impl SearchableTerms {
    pub fn of(entry: &MemoryEntry, body: &str, tokenizer: &mut Tokenizer) -> Self {
        let mut terms = Self::default();
        let languages = LineLanguages::in_body(body);
        if !title_repeats_text(entry, body) {
            for heading in [&entry.title].into_iter().chain(&entry.topics) {
                terms.add(heading, languages.of(heading), tokenizer);
            }
        }
        terms.heading_length = terms.codes.len();
        let title_line = format!("# {}", entry.title);
        for line in searchable_lines(body).filter(|line| *line != title_line) {
            terms.add(line, languages.of(line), tokenizer);
        }
        let only_changed =
            entry.changed.iter().flatten().filter(|file| !entry.files.contains(file));
        for file in entry.files.iter().chain(only_changed) {
            terms.add(file, LANGUAGE_OF_PATHS, tokenizer);
        }
        terms
    }

    fn add(&mut self, text: &str, language: Language, tokenizer: &mut Tokenizer) {
        self.languages.insert(language);
        tokenizer.each_term(text, language, |term| {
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
