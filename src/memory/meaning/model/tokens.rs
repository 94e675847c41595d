//! Turns a text into the tokens that the model reads.
//!
//! It takes rten-text's steps one by one. That crate's own `Tokenizer` also works out each token's
//! offset, and in 0.27 panics over it when a text ends in a rare word.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use rten_text::models::{Model, WordPiece, WordPieceOptions};
use rten_text::normalizers::{self, Normalizer};
use rten_text::pre_tokenizers::{self, PreTokenizer};
use serde::Deserialize;

use crate::disk;

/// The model was made to read this many at most.
const MOST_TOKENS: usize = 256;
const LARGEST_FILE: u64 = 32 << 20;

#[derive(Deserialize)]
struct TokenizerFile {
    model: Vocabulary,
}

#[derive(Deserialize)]
struct Vocabulary {
    vocab: HashMap<String, u32>,
}

pub struct Tokenizer {
    pieces: WordPiece,
    start: u32,
    end: u32,
    unknown: u32,
}

pub struct Reading {
    /// With the marks of the start and the end.
    pub tokens: Vec<u32>,
    /// Those that the vocabulary can spell, and not punctuation.
    word_count: usize,
    tokens_in_words: usize,
}

impl Reading {
    pub fn is_mostly_fragments(&self, most_tokens_per_word: usize) -> bool {
        self.word_count == 0 || self.tokens_in_words > self.word_count * most_tokens_per_word
    }
}

impl Tokenizer {
    pub fn load(path: &Path) -> Result<Self> {
        let file: TokenizerFile = serde_json::from_slice(&disk::read_capped(path, LARGEST_FILE)?)?;
        Self::of(file.model.vocab)
    }

    fn of(vocabulary: HashMap<String, u32>) -> Result<Self> {
        let id = |mark| vocabulary.get(mark).copied().with_context(|| format!("it has no {mark}"));
        Ok(Self {
            start: id("[CLS]")?,
            end: id("[SEP]")?,
            unknown: id("[UNK]")?,
            pieces: WordPiece::from_vocab(vocabulary, WordPieceOptions::default()),
        })
    }

    /// A word that cannot be spelled is left out, since it would make texts alike that are not.
    pub fn read(&self, text: &str) -> Result<Reading> {
        let folding = normalizers::BertOptions { lowercase: true, strip_accents: true };
        let (folded, _offsets) = normalizers::Bert::new(folding).normalize(text)?;
        let mut reading = Reading { tokens: vec![self.start], word_count: 0, tokens_in_words: 0 };
        for word in pre_tokenizers::Bert::new().pre_tokenize(&folded)? {
            let tokens = self.pieces.encode(word)?;
            if tokens.contains(&self.unknown) {
                continue;
            }
            if word.contains(char::is_alphanumeric) {
                reading.word_count += 1;
                reading.tokens_in_words += tokens.len();
            }
            reading.tokens.extend(tokens);
        }
        reading.tokens.truncate(MOST_TOKENS - 1);
        reading.tokens.push(self.end);
        Ok(reading)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VOCABULARY: [&str; 8] = ["[CLS]", "[SEP]", "[UNK]", "cafe", "a", "##a", "##s", "?"];

    fn read(text: &str) -> Reading {
        let vocabulary = VOCABULARY.map(str::to_owned).into_iter().zip(0..).collect();
        Tokenizer::of(vocabulary).unwrap().read(text).unwrap()
    }

    #[test]
    fn a_text_is_folded_and_spelled_and_known_for_fragments() {
        for (text, expected, is_mostly_fragments) in [
            ("A Cafés?", "[CLS] a cafe ##s ? [SEP]", false),
            ("a 日本 café\n", "[CLS] a cafe [SEP]", false),
            ("aaaa", "[CLS] a ##a ##a ##a [SEP]", true),
            ("日本?", "[CLS] ? [SEP]", true),
            ("", "[CLS] [SEP]", true),
        ] {
            let reading = read(text);
            let spelled = Vec::from_iter(reading.tokens.iter().map(|id| VOCABULARY[*id as usize]));
            assert_eq!(spelled.join(" "), expected);
            assert_eq!(reading.is_mostly_fragments(2), is_mostly_fragments, "{text}");
        }
        assert_eq!(read(&"a ".repeat(999)).tokens.len(), MOST_TOKENS);
    }
}
