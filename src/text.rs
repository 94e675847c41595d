//! Cleaning, clipping and hashing of text that comes from outside.

use std::borrow::Cow;
use std::fmt::Write;
use std::iter::Peekable;
use std::str::Chars;

use sha2::{Digest, Sha256};
use unicode_normalization::char::is_combining_mark;

const ESCAPE: char = '\x1b';
const LONGEST_NAME: usize = 128;
/// How much of a name that is not valid is quoted in the error.
const QUOTED_NAME_CHARS: usize = 60;
const SHA256_HEX_DIGITS: usize = 64;
const MOST_BYTES_IN_CHARACTER: usize = 4;
const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x100_0000_01b3;

/// A text file as editors save it: UTF-8 or UTF-16, with or without a BOM, with any line ends.
pub fn decode(bytes: &[u8]) -> String {
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => decode_utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => decode_utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    };
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

fn decode_utf16(bytes: &[u8], unit_of: fn([u8; 2]) -> u16) -> String {
    let units: Vec<u16> = bytes.chunks_exact(2).map(|pair| unit_of([pair[0], pair[1]])).collect();
    String::from_utf16_lossy(&units)
}

fn is_unsafe_to_print(character: char) -> bool {
    let changes_direction = matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    changes_direction || (character.is_control() && character != '\n' && character != '\t')
}

/// Removes escape sequences, control characters and direction overrides. Newlines and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe_to_print) {
        return Cow::Borrowed(text);
    }
    let mut kept = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        if character == ESCAPE {
            skip_escape_sequence(&mut characters);
        } else if character == '\r' && characters.peek() != Some(&'\n') {
            kept.push('\n');
        } else if !is_unsafe_to_print(character) {
            kept.push(character);
        }
    }
    Cow::Owned(kept)
}

/// Skips what belongs to the escape character that has just been read.
fn skip_escape_sequence(characters: &mut Peekable<Chars>) {
    match characters.next_if(|next| "[]P_^\\".contains(*next)) {
        // A control sequence, such as a colour, has parameters and then one final character.
        Some('[') => {
            while characters.next_if(|next| (' '..='?').contains(next)).is_some() {}
            characters.next_if(|next| ('@'..='~').contains(next));
        }
        // A string, such as a window's title, runs to the next control character.
        Some(']' | 'P' | '_' | '^') => {
            while characters.next_if(|next| !next.is_control()).is_some() {}
        }
        _ => {}
    }
}

/// Printable text on one line, with runs of whitespace collapsed, of at most `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let mut line = String::new();
    for word in printable(text).split_whitespace() {
        if line.len() > limit.saturating_mul(MOST_BYTES_IN_CHARACTER) {
            break;
        }
        if !line.is_empty() {
            line.push(' ');
        }
        // One character too many makes `clip` mark the cut.
        line.push_str(head(word, limit.saturating_add(1)));
    }
    clip(&line, limit).into_owned()
}

/// From its first letter or digit to its last.
pub fn trim_punctuation(text: &str) -> &str {
    text.trim_matches(|character: char| !character.is_alphanumeric())
}

/// The first `count` characters.
pub fn head(text: &str, count: usize) -> &str {
    if text.len() <= count {
        return text;
    }
    match text.char_indices().nth(count) {
        Some((offset, _)) => &text[..offset],
        None => text,
    }
}

/// The last `count` characters.
pub fn tail(text: &str, count: usize) -> &str {
    match text.char_indices().rev().take(count).last() {
        Some((offset, _)) => &text[offset..],
        None => "",
    }
}

/// At most `limit` characters; a cut ends in `…`.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    clip_middle(text, limit.saturating_sub(1), 0)
}

/// The first `front` and last `back` characters around `…`, or all of a text that is no longer.
pub fn clip_middle(text: &str, front: usize, back: usize) -> Cow<'_, str> {
    if head(text, front + back + 1).len() == text.len() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("{}…{}", head(text, front), tail(text, back)))
}

/// The text between the first `<tag>` and the `</tag>` after it.
pub fn tagged<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    let (inside, _) = rest.split_once(&format!("</{tag}>"))?;
    Some(inside)
}

/// Whether each word of `part` is found in `whole`, in the same order.
pub fn holds_words_of(whole: &str, part: &str) -> bool {
    let mut words = part.split_whitespace();
    words.try_fold(whole, |rest, word| Some(rest.split_once(word)?.1)).is_some()
}

/// Whether a character is a letter, a digit, or an accent on one.
pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || is_combining_mark(character)
}

/// Whether a character belongs to a script that is written without spaces between words.
pub fn is_unspaced(character: char) -> bool {
    matches!(
        u32::from(character),
        0x0E00..=0x0EFF // Thai and Lao
        | 0x1000..=0x109F // Burmese
        | 0x1780..=0x17FF // Khmer
        | 0x3040..=0x30FF | 0xFF66..=0xFF9F // Kana
        | 0x3400..=0x9FFF | 0xF900..=0xFAFF | 0x20000..=0x323AF // Han
    )
}

/// Words, where two characters of an unspaced script count as one.
pub fn word_count(text: &str) -> usize {
    let is_spaced_letter = |character: char| character.is_alphanumeric() && !is_unspaced(character);
    let words = text.split_whitespace().filter(|word| word.contains(is_spaced_letter)).count();
    let unspaced_characters = text.matches(is_unspaced).count();
    words + unspaced_characters.div_ceil(2)
}

/// The first `digits` hex digits of the SHA-256. Stored ids are made of these, so it never changes.
pub fn hash(bytes: impl AsRef<[u8]>, digits: usize) -> String {
    let mut hex = String::with_capacity(SHA256_HEX_DIGITS);
    for byte in Sha256::digest(bytes) {
        let _ = write!(hex, "{byte:02x}");
    }
    hex.truncate(digits);
    hex
}

/// A cheap hash (FNV-1a) that is the same in every build.
pub fn quick_hash(bytes: impl AsRef<[u8]>) -> u64 {
    let mut hash = FNV_OFFSET_BASIS;
    for byte in bytes.as_ref() {
        hash = (hash ^ u64::from(*byte)).wrapping_mul(FNV_PRIME);
    }
    hash
}

/// Checks an id or a name that may become a file name. `what` names it in the error.
pub fn check_name(what: &str, name: &str) -> anyhow::Result<()> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    let is_valid = (1..=LONGEST_NAME).contains(&name.len())
        && !name.starts_with('.')
        && name.bytes().all(is_allowed);
    anyhow::ensure!(
        is_valid,
        "{what} `{}` is not valid: use 1 to {LONGEST_NAME} of A-Z a-z 0-9 _ . - and do not start with a dot",
        one_line(name, QUOTED_NAME_CHARS)
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_overrides_never_survive() {
        let hostile = "\x1b[31mred\x1b[0m \x1b]0;title\x07a\u{202E}b\0 \x1b]8;;x\x1b\\c\r\nd";
        assert_eq!(one_line(hostile, 99), "red ab c d");
    }

    #[test]
    fn clipping_counts_characters() {
        assert_eq!(clip("ééééé", 5), "ééééé");
        assert_eq!(clip("éééééé", 5), "éééé…");
        assert_eq!(clip_middle("abcdefgh", 2, 3), "ab…fgh");
        assert_eq!(one_line(&"😀".repeat(300), 240).chars().count(), 240);
    }

    #[test]
    fn files_decode_however_they_were_saved() {
        assert_eq!(decode(b"\xEF\xBB\xBFa\r\nb\r"), "a\nb\n");
        assert_eq!(decode(b"\xFF\xFEa\0\r\0\n\0"), "a\n");
    }
}
