//! Cleaning, clipping and hashing of text that comes from outside.

use std::borrow::Cow;
use std::fmt::Write;

use sha2::{Digest, Sha256};

/// A text file as editors save it: UTF-8 or UTF-16, with or without a BOM, with any line ends.
pub fn decode(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect();
        Cow::Owned(String::from_utf16_lossy(&units))
    };
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => String::from_utf8_lossy(rest),
    };
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    }
}

fn is_unsafe_to_print(c: char) -> bool {
    let reorders = matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    reorders || (c.is_control() && c != '\n' && c != '\t')
}

/// Removes escape sequences, control characters and direction overrides. Newlines and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe_to_print) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|c| (' '..='?').contains(c)).is_some() {}
                chars.next_if(|c| ('@'..='~').contains(c));
            }
            '\x1b' if chars.next_if(|c| "]P_^".contains(*c)).is_some() => {
                while chars.next_if(|c| !c.is_control()).is_some() {}
            }
            '\x1b' => drop(chars.next_if_eq(&'\\')),
            '\r' if chars.peek() != Some(&'\n') => out.push('\n'),
            c if is_unsafe_to_print(c) => {}
            c => out.push(c),
        }
    }
    Cow::Owned(out)
}

/// Printable text on one line, with runs of whitespace collapsed, of at most `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let mut line = String::new();
    for word in printable(text).split_whitespace() {
        if line.len() > limit.saturating_mul(4) {
            break;
        }
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(head(word, limit.saturating_add(1)));
    }
    clip(&line, limit).into_owned()
}

/// The first `count` characters.
pub fn head(text: &str, count: usize) -> &str {
    if text.len() <= count {
        return text;
    }
    text.char_indices().nth(count).map_or(text, |(at, _)| &text[..at])
}

/// The last `count` characters.
pub fn tail(text: &str, count: usize) -> &str {
    &text[text.char_indices().rev().take(count).last().map_or(text.len(), |(at, _)| at)..]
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
    rest.split_once(&format!("</{tag}>")).map(|(inside, _)| inside)
}

/// Whether `c` belongs to a script that is written without spaces between words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c as u32, 0x0E00..=0x0EFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x3040..=0x30FF
        | 0x3400..=0x9FFF | 0xF900..=0xFAFF | 0xFF66..=0xFF9F | 0x20000..=0x323AF)
}

/// Words, where two characters of an unspaced script count as one.
pub fn word_count(text: &str) -> usize {
    let unspaced = text.chars().filter(|c| is_unspaced(*c)).count();
    let is_word = |word: &&str| word.chars().any(|c| c.is_alphanumeric() && !is_unspaced(c));
    text.split_whitespace().filter(is_word).count() + unspaced.div_ceil(2)
}

/// The first `digits` hex digits of the SHA-256. Stored ids are made of these, so it never changes.
pub fn hash(bytes: impl AsRef<[u8]>, digits: usize) -> String {
    let mut hex = String::with_capacity(64);
    for byte in Sha256::digest(bytes) {
        let _ = write!(hex, "{byte:02x}");
    }
    hex.truncate(digits);
    hex
}

/// A cheap hash (FNV-1a) that is the same in every build.
pub fn quick_hash(bytes: impl AsRef<[u8]>) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    bytes.as_ref().iter().fold(0xcbf2_9ce4_8422_2325, step)
}

/// Checks an id or a name that may become a file name.
pub fn check_name(what: &str, name: &str) -> anyhow::Result<()> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    anyhow::ensure!(
        (1..=128).contains(&name.len()) && !name.starts_with('.') && name.bytes().all(allowed),
        "{what} `{}` is not valid: use 1 to 128 of A-Z a-z 0-9 _ . - and do not start with a dot",
        one_line(name, 60)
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
