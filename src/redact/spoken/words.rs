//! Cuts the rest of a sentence into words, in scripts with spaces and without.

use std::ops::Range;

use crate::redact::window;
use crate::text;

/// A longer word is cut, so that a run of letters is cheap.
const LONGEST_WORD: usize = 256;
const QUOTES: &[(&str, &str)] = &[
    ("\\\"", "\\\""),
    ("\"", "\""),
    ("'", "'"),
    ("“", "”"),
    ("„", "“"),
    ("‘", "’"),
    ("«", "»"),
    ("「", "」"),
    ("『", "』"),
];
/// Markdown's, which mark names as often as values.
const MARKUP: &[(&str, &str)] = &[("`", "`"), ("**", "**")];
const TRAILING_MARKS: [char; 9] = ['.', ',', ';', ':', ')', '"', '\'', '`', '\\'];
const SENTENCE_ENDS: [char; 8] = ['.', ';', '?', '!', '。', '；', '？', '！'];

#[derive(Clone, Copy, PartialEq)]
pub enum Wrapping {
    Bare,
    Quotes,
    Markup,
}

pub struct Word<'a> {
    /// Without its quotes, and without the punctuation after it.
    pub text: &'a str,
    pub range: Range<usize>,
    pub wrapping: Wrapping,
    /// All that follows it and its quotes.
    pub rest: &'a str,
}

pub struct Words<'a> {
    text: &'a str,
    offset: usize,
    /// The last word was a colon, so a value may stand alone on the next line.
    follows_colon: bool,
}

impl<'a> Words<'a> {
    pub fn from(text: &'a str, offset: usize) -> Self {
        Self { text, offset, follows_colon: false }
    }

    fn take(&mut self, range: Range<usize>, closer: &str, wrapping: Wrapping) -> Word<'a> {
        self.offset = range.end + closer.len();
        let text = &self.text[range.clone()];
        self.follows_colon = matches!(text, ":" | "：");
        Word { text, range, wrapping, rest: &self.text[self.offset..] }
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = Word<'a>;

    fn next(&mut self) -> Option<Word<'a>> {
        let near = window::first(&self.text[self.offset..], LONGEST_WORD);
        let is_gap = |character: char| match character {
            '\n' => self.follows_colon,
            _ => character.is_whitespace() || ",()，、（）".contains(character),
        };
        let rest = near.trim_start_matches(is_gap);
        let start = self.offset + near.len() - rest.len();
        let ends_sentence = rest.starts_with(SENTENCE_ENDS) && start == self.offset;
        let is_on_next_line = self.text[self.offset..start].contains('\n');
        let is_alone = || !rest.lines().next().unwrap_or_default().trim_end().contains(' ');
        if ends_sentence || rest.starts_with('\n') || (is_on_next_line && !is_alone()) {
            return None;
        }
        for (pairs, wrapping) in [(QUOTES, Wrapping::Quotes), (MARKUP, Wrapping::Markup)] {
            for (opener, closer) in pairs {
                if let Some(inside) = rest.strip_prefix(opener)
                    && let Some(length) = inside.lines().next()?.find(closer)
                {
                    let start = start + opener.len();
                    return Some(self.take(start..start + length, closer, wrapping));
                }
            }
        }
        Some(self.take(start..start + bare_length(rest)?, "", Wrapping::Bare))
    }
}

fn bare_length(text: &str) -> Option<usize> {
    let first = text.chars().next()?;
    if ":：".contains(first) || (first == '=' && !text.starts_with("=>")) {
        return Some(first.len_utf8());
    }
    let ends_word = |character: char| {
        character.is_whitespace()
            || is_east_asian(character) != is_east_asian(first)
            || (!character.is_ascii() && "，。、；：！？（）「」『』“”«»".contains(character))
    };
    let after_first = &text[first.len_utf8()..];
    let word = &text[..first.len_utf8() + after_first.find(ends_word).unwrap_or(after_first.len())];
    Some(word.trim_end_matches(TRAILING_MARKS).len().max(first.len_utf8()))
}

/// In these scripts a value in Latin letters needs no space around it.
pub fn is_east_asian(character: char) -> bool {
    text::is_unspaced(character) || ('가'..='힣').contains(&character)
}
