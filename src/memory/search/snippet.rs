//! Picks the passage of a hit that shows best why it was found.

use std::collections::HashMap;

use super::words::QueryWord;
use crate::memory::files::document;
use crate::memory::files::record::RESPONSE;
use crate::memory::files::sections::{DECISIONS, OUTCOME};
use crate::memory::files::summary::TOPICS_PREFIX;
use crate::memory::index::terms::{self, Tokenizer};
use crate::memory::index::{self, Language, LineLanguages};
use crate::redact::{Redacted, Redactor};
use crate::text;

const SNIPPET_CHARS: usize = 240;
/// About as many words as a snippet shows.
const WINDOW_WORDS: usize = 25;
/// Bounds the work in a script without spaces, where one word may hold any number of terms.
const MOST_OCCURRENCES_IN_WINDOW: usize = 64;
/// How many words are shown before the first that matches.
const LEAD_IN_WORDS: usize = 6;
/// Rarities are compared as whole thousandths, so that equal windows tie exactly.
const WEIGHT_SCALE: f64 = 1000.0;
// How much a match counts in the sections that say what came of a turn.
const DECISION_PERCENT: u64 = 210;
const OUTCOME_PERCENT: u64 = 200;
const RESPONSE_PERCENT: u64 = 110;

#[derive(Default)]
pub struct Snippet {
    /// The heading that it stands under.
    pub section: Option<Redacted>,
    pub text: Redacted,
}

pub struct SnippetFinder<'a> {
    query: &'a [QueryWord],
    /// Of each of its words, in order.
    weights: Vec<u64>,
    /// The letters that its terms start with.
    initials: Vec<char>,
    /// By a word's number, the first form of it that a hit has.
    written: HashMap<usize, String>,
    tokenizer: Tokenizer,
    redactor: &'a Redactor,
}

/// The best place to start a snippet in one section.
struct Passage<'a> {
    heading: Option<&'a str>,
    words: Vec<&'a str>,
    window: Window,
}

impl Passage<'_> {
    /// One is added, so that the kind of section also decides where no word matches.
    fn merit(&self) -> u64 {
        let percent = match self.heading {
            Some(DECISIONS) => DECISION_PERCENT,
            Some(OUTCOME) => OUTCOME_PERCENT,
            Some(RESPONSE) => RESPONSE_PERCENT,
            _ => 100,
        };
        (self.window.weight + 1) * percent
    }
}

/// A run of words, and the weight of the distinct terms in it.
#[derive(Clone, Copy, Default)]
struct Window {
    first_word: usize,
    weight: u64,
}

struct Occurrence {
    /// The number of the word in its section.
    word: usize,
    /// The number of the term in the query.
    term: usize,
}

impl<'a> SnippetFinder<'a> {
    /// `rarity` is that of each word of `query`.
    pub fn new(query: &'a [QueryWord], rarity: &[f64], redactor: &'a Redactor) -> Self {
        let weights = rarity.iter().map(|rarity| (rarity * WEIGHT_SCALE).round() as u64).collect();
        let initials = query.iter().flat_map(QueryWord::initials).collect();
        Self {
            query,
            weights,
            initials,
            written: HashMap::new(),
            tokenizer: Tokenizer::new(),
            redactor,
        }
    }

    /// A word of the query, by its number, as the hits so far have it.
    pub fn as_written(&self, word: usize) -> Option<&str> {
        self.written.get(&word).map(String::as_str)
    }

    /// The passage that holds the most of the query, with a decision or an outcome counting for more.
    pub fn best_in(&mut self, body: &str) -> Snippet {
        let outline = document::outline(body);
        let untitled_length = outline.first().map_or(body.len(), |first| first.own.start);
        let languages = LineLanguages::in_body(body);
        let mut best = self.passage(None, &body[..untitled_length], &languages);
        for section in &outline {
            let (_heading_line, text) =
                body[section.own.clone()].split_once('\n').unwrap_or_default();
            let passage = self.passage(Some(&section.heading), text, &languages);
            if best.words.is_empty()
                || (!passage.words.is_empty() && passage.merit() > best.merit())
            {
                best = passage;
            }
        }
        if best.words.is_empty() {
            return Snippet::default();
        }
        let start = best.window.first_word.saturating_sub(LEAD_IN_WORDS);
        // Each word has a character at least, so this many fill a snippet.
        let end = best.words.len().min(start + SNIPPET_CHARS);
        let ellipsis = if start > 0 { "…" } else { "" };
        let text = format!("{ellipsis}{}", best.words[start..end].join(" "));
        Snippet {
            section: best.heading.map(|heading| self.redactor.redact(heading)),
            text: self.redactor.preview(&text, SNIPPET_CHARS),
        }
    }

    fn passage<'text>(
        &mut self,
        heading: Option<&'text str>,
        text: &'text str,
        languages: &LineLanguages,
    ) -> Passage<'text> {
        let mut words = Vec::new();
        let mut occurrences = Vec::new();
        // The topics hold many of a query's words, and say nothing.
        for line in index::searchable_lines(text).filter(|line| !line.starts_with(TOPICS_PREFIX)) {
            let language = languages.of(line);
            for word in line.trim_start_matches('>').split_whitespace() {
                let found = self.query_terms_in(word, language).into_iter();
                occurrences.extend(found.map(|term| Occurrence { word: words.len(), term }));
                words.push(word);
            }
        }
        let mut best: Option<Window> = None;
        for first in 0..occurrences.len() {
            let window = self.window_from(&occurrences[first..]);
            if best.is_none_or(|best| window.weight > best.weight) {
                best = Some(window);
            }
        }
        Passage { heading, words, window: best.unwrap_or_default() }
    }

    /// Their numbers in the query.
    fn query_terms_in(&mut self, word: &str, language: Language) -> Vec<usize> {
        let mut found = Vec::new();
        self.tokenizer.each_term_starting(word, language, &self.initials, |term| {
            let code = terms::code_of(term);
            found.extend(self.query.iter().position(|wanted| wanted.has_code(code)));
        });
        let bare = text::trim_punctuation(word);
        if let [number] = found[..]
            && bare.chars().all(char::is_alphabetic)
        {
            self.written.entry(number).or_insert_with(|| bare.to_lowercase());
        }
        found
    }

    /// The window that starts at the first of `occurrences`.
    fn window_from(&self, occurrences: &[Occurrence]) -> Window {
        let first_word = occurrences[0].word;
        let mut is_counted = vec![false; self.query.len()];
        let mut weight = 0;
        for occurrence in occurrences.iter().take(MOST_OCCURRENCES_IN_WINDOW) {
            if occurrence.word - first_word >= WINDOW_WORDS {
                break;
            }
            if !is_counted[occurrence.term] {
                is_counted[occurrence.term] = true;
                weight += self.weights[occurrence.term];
            }
        }
        Window { first_word, weight }
    }
}
