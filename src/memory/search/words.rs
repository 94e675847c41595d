//! What a query's words are looked for as: their stems, or those of the words that a typo stands for.

use anyhow::Result;

use super::spelling;
use crate::memory::index::{Holding, Language, Snapshot, Vocabulary, terms};

/// A pasted log has many words that memory lacks, and each takes a thousand lookups.
const MOST_RESPELLED_WORDS: usize = 8;
/// Of two spellings that are in this many documents each, either will do.
const ENOUGH_DOCUMENTS: usize = 200;

pub struct QueryWord {
    /// As it was typed, in lower case and without accents.
    pub typed: String,
    /// What is looked for in its place, since no document has it.
    pub respelled: Option<String>,
    /// A document has the word if it has any of these. There is one at most for each language.
    terms: Vec<String>,
    codes: Vec<u32>,
}

impl QueryWord {
    fn new(typed: &str, vocabulary: &Vocabulary) -> Result<Self> {
        let terms = vocabulary.terms_of(typed)?;
        let codes = terms.iter().map(|term| terms::code_of(term)).collect();
        Ok(Self { typed: typed.to_owned(), respelled: None, terms, codes })
    }

    pub fn holding(&self) -> Holding {
        Holding::any_term(&self.terms)
    }

    /// What the words that are taken to be related to it begin with.
    pub fn beginning(&self) -> Option<Holding> {
        let term = Language::English.term_of(self.respelled.as_ref().unwrap_or(&self.typed));
        terms::beginning_of(&term).map(Holding::beginning)
    }

    pub fn initials(&self) -> impl Iterator<Item = char> {
        self.terms.iter().filter_map(|term| term.chars().next())
    }

    pub fn has_code(&self, code: u32) -> bool {
        self.codes.contains(&code)
    }

    fn count_in(&self, index: &Snapshot, limit: usize) -> Result<usize> {
        if self.terms.is_empty() {
            return Ok(0);
        }
        Ok(index.holders(&self.holding(), Some(limit))?.keys.len())
    }
}

/// At most `limit` distinct words, in order.
pub fn of_query(index: &Snapshot, query: &str, limit: usize) -> Result<Vec<QueryWord>> {
    let vocabulary = index.vocabulary()?;
    let mut words = Vec::new();
    let mut tries_left = MOST_RESPELLED_WORDS;
    for typed in terms::query_words(query, limit) {
        let mut word = QueryWord::new(&typed, &vocabulary)?;
        if tries_left > 0 && spelling::may_be_typo(&typed) && word.count_in(index, 1)? == 0 {
            tries_left -= 1;
            word = respelled(index, &vocabulary, &typed)?.unwrap_or(word);
        }
        words.push(word);
    }
    Ok(words)
}

/// Of the spellings that are one slip away, the one that the most documents have.
fn respelled(index: &Snapshot, vocabulary: &Vocabulary, typed: &str) -> Result<Option<QueryWord>> {
    let mut best = None;
    let mut best_count = 0;
    for spelling in spelling::one_slip_from(typed) {
        let word = QueryWord::new(&spelling, vocabulary)?;
        let count = word.count_in(index, ENOUGH_DOCUMENTS)?;
        if count > best_count {
            best_count = count;
            best = Some(QueryWord { typed: typed.to_owned(), respelled: Some(spelling), ..word });
        }
    }
    Ok(best)
}
