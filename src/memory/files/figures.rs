//! The numbers and hashes that a model wrote, and whether it was shown them.

use std::collections::HashSet;
use std::ops::RangeInclusive;

const HASH_LENGTHS: RangeInclusive<usize> = 7..=64;
const DIGITS_IN_GROUP: usize = 3;
const LONGEST_LIST_NUMBER: usize = 2;
/// A model may write these as digits. Each stands at its value.
const NUMBER_WORDS: [&str; 11] =
    ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];

/// Those that a text holds.
#[derive(Default)]
pub struct Figures {
    numbers: HashSet<String>,
    hashes: Vec<String>,
}

impl Figures {
    pub fn of(shown: &str) -> Self {
        // Tool calls are shown as JSON, where an escape would join the token after it.
        let shown = shown.replace("\\n", " ").replace("\\t", " ").to_ascii_lowercase();
        let mut figures = Self::default();
        for token in tokens(&shown) {
            if is_hash(token) {
                figures.hashes.push(token.to_owned());
            } else if let Some(value) = NUMBER_WORDS.iter().position(|word| *word == token) {
                figures.numbers.insert(value.to_string());
            } else {
                // A comma may be within a number, or between two.
                let readings = token.split(',').chain([token]);
                figures.numbers.extend(readings.filter_map(number_in));
            }
        }
        figures
    }

    /// The numbers and hashes of `text` that are not among these, as `text` writes them.
    pub fn missing_from<'a>(&self, text: &'a str) -> Vec<&'a str> {
        let words = text.split_whitespace().enumerate();
        let claims = words.filter(|(position, word)| !is_list_number(word, *position));
        claims.flat_map(|(_, word)| tokens(word)).filter(|token| self.lacks(token)).collect()
    }

    fn lacks(&self, token: &str) -> bool {
        let token = token.to_ascii_lowercase();
        if self.hashes.iter().any(|hash| is_start_of_hash(&token, hash)) {
            return false;
        }
        // Digits after letters are part of a name, as in `utf8`, unless they are a version.
        let is_figure =
            token.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit());
        is_hash(&token)
            || (is_figure
                && number_in(&token).is_some_and(|number| !self.numbers.contains(&number)))
    }
}

/// Runs of ASCII letters and digits. A point or a comma between two digits does not end one.
fn tokens(text: &str) -> Vec<&str> {
    let bytes = text.as_bytes();
    let is_digit = |offset: usize| bytes.get(offset).is_some_and(u8::is_ascii_digit);
    let mut tokens = Vec::new();
    let mut start = 0;
    for offset in 0..=bytes.len() {
        let goes_on = match bytes.get(offset) {
            Some(b'.' | b',') => offset > 0 && is_digit(offset - 1) && is_digit(offset + 1),
            byte => byte.is_some_and(u8::is_ascii_alphanumeric),
        };
        if !goes_on {
            if start < offset {
                tokens.push(&text[start..offset]);
            }
            start = offset + 1;
        }
    }
    tokens
}

fn is_hash(token: &str) -> bool {
    HASH_LENGTHS.contains(&token.len())
        && token.bytes().all(|byte| byte.is_ascii_hexdigit())
        && token.bytes().any(|byte| byte.is_ascii_digit())
        && token.bytes().any(|byte| byte.is_ascii_alphabetic())
}

fn is_start_of_hash(token: &str, hash: &str) -> bool {
    HASH_LENGTHS.contains(&token.len()) && hash.starts_with(token)
}

/// The number without its unit, in one spelling however it is grouped or padded.
fn number_in(token: &str) -> Option<String> {
    let digits = token.trim_matches(|character: char| character.is_ascii_alphabetic());
    if digits.is_empty() {
        return None;
    }
    let is_grouped = digits.split(['.', ',']).skip(1).all(|group| group.len() == DIGITS_IN_GROUP);
    let number = if is_grouped && !digits.starts_with('0') {
        digits.replace(['.', ','], "")
    } else {
        digits.replace(',', ".")
    };
    Some(number.parse::<u64>().map_or(number, |whole| whole.to_string()))
}

/// `1.` as the first word, and `1)` or `(1)` anywhere.
fn is_list_number(word: &str, position: usize) -> bool {
    let number = match word.strip_suffix('.') {
        Some(number) if position == 0 => Some(number),
        _ => word.trim_start_matches('(').strip_suffix(')'),
    };
    number.is_some_and(|number| number.len() <= LONGEST_LIST_NUMBER)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_is_held_only_as_a_whole_token() {
        for (shown, written, missing) in [
            ("2145 tests", "All 214 tests pass.", vec!["214"]),
            ("took 2.14 s", "214 tests, in 2,14 s", vec!["214"]),
            ("commit 9a214bc", "214個のテスト", vec!["214"]),
            ("in 214ms", "in 214 ms, not 30ms", vec!["30ms"]),
            ("1,234 rows of [10,20]", "1234 rows of 10 and 20", vec![]),
            ("bump to v1.2.3", "1.2.3, not v1.2.4", vec!["v1.2.4"]),
            ("three files on 2026-01-05", "3 files on 5 January 2026", vec![]),
            (r"done\na1b2c3d4e5", "As A1B2C3D, not b2c3d4e", vec!["b2c3d4e"]),
            ("", "1. Use utf8 and S3, (2) defaced", vec![]),
        ] {
            assert_eq!(Figures::of(shown).missing_from(written), missing, "{written}");
        }
    }
}
