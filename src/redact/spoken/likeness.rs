//! How much a word looks like a password.

use super::vocabulary;
use crate::redact::values;

const SHORTEST_PASSWORD: usize = 4;
const SHORTEST_STRIKING: usize = 8;
const LONGEST_EXTENSION: usize = 4;
const SYMBOLS: [char; 11] = ['!', '@', '#', '$', '%', '^', '&', '*', '+', '?', '~'];
/// What may follow a number that measures something.
const UNITS: &[&str] =
    &["bit", "bits", "byte", "bytes", "char", "chars", "ms", "s", "m", "h", "d", "kb", "th", "x"];

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Likeness {
    /// A path, a reference, a measure, code, or what is often said of passwords.
    None,
    /// A word that could be anything.
    Word,
    /// It has digits or symbols.
    Likely,
    /// It is long, and mixes three kinds of character.
    Striking,
}

pub fn likeness_of(word: &str) -> Likeness {
    let lower = word.to_lowercase();
    if word.chars().count() < SHORTEST_PASSWORD
        || values::is_reference(word.as_bytes())
        || values::is_reserved_word(word)
        || is_code_or_place(word)
        || lower == "1password"
        || is_measure(&lower)
        || vocabulary::is_technical(&lower)
    {
        return Likeness::None;
    }
    let has_digit = word.contains(|character: char| character.is_ascii_digit());
    let has_symbol = word.trim_end_matches(['!', '?']).contains(SYMBOLS);
    let has_letter = word.contains(char::is_alphabetic);
    if has_digit || (has_symbol && has_letter) {
        let has_both_cases = word.contains(char::is_uppercase) && word.contains(char::is_lowercase);
        let is_mixed = has_digit && has_letter && (has_both_cases || word.contains(SYMBOLS));
        let is_striking = is_mixed && word.len() >= SHORTEST_STRIKING;
        return if is_striking { Likeness::Striking } else { Likeness::Likely };
    }
    let letters = lower.trim_end_matches(['!', '?']);
    let parts = letters.split('-').count();
    // Two joined words are an adjective, such as "case-sensitive", and more are a passphrase.
    let is_word = letters.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
        && (parts > 3 || (parts == 1 && !vocabulary::is_ordinary(letters)));
    // A word in capitals stands for the password, as in a manual.
    if is_word && word.contains(char::is_lowercase) { Likeness::Word } else { Likeness::None }
}

fn is_code_or_place(word: &str) -> bool {
    let is_file = word.rsplit_once('.').is_some_and(|(_, extension)| {
        let extension = extension.split(':').next().unwrap_or_default();
        (2..=LONGEST_EXTENSION).contains(&extension.len())
            && extension.bytes().all(|byte| byte.is_ascii_lowercase())
    });
    let is_constant = word.contains('_') && !word.contains(char::is_lowercase);
    is_file
        || is_constant
        || word.starts_with(['/', '-', '.', '<', '[', '{', '&'])
        || word.starts_with("~/")
        || ["://", "::", "()", "=\"", "<redacted"].iter().any(|mark| word.contains(mark))
        || values::is_call(word)
}

/// As `12-character`, `256bit`, `1.2.3`, `#1234` and `2024-05-01` are.
fn is_measure(word: &str) -> bool {
    let is_in_number =
        |character: char| character.is_ascii_digit() || "#.,:-+%/".contains(character);
    let unit = word.trim_start_matches(is_in_number);
    let number = &word[..word.len() - unit.len()];
    if unit.is_empty() {
        return !number.bytes().all(|byte| byte.is_ascii_digit());
    }
    !number.is_empty() && (number.ends_with('-') || UNITS.contains(&unit))
}
