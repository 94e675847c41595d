//! Finds the intact records in a line that a crash or a careless writer has damaged.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use memchr::memmem;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::field::{Fields, object};

const BYTE_ORDER_MARK: char = '\u{FEFF}';
/// Keys that a whole record has, and that an object nested in one does not.
const TOP_LEVEL_KEYS: [&str; 3] = ["sessionId", "session_id", "payload"];

const ESCAPE_PREFIX: &str = "\\u";
/// The prefix and four hexadecimal digits.
const ESCAPE_BYTES: usize = 6;
const HIGH_SURROGATES: RangeInclusive<u16> = 0xD800..=0xDBFF;
const LOW_SURROGATES: RangeInclusive<u16> = 0xDC00..=0xDFFF;
const REPLACEMENT_ESCAPE: &str = "\\uFFFD";

/// Offers a line to `decode`, or else the intact records in it. Returns whether nothing was lost.
///
/// `decode` returns false, and does nothing, when it is given anything but one JSON object.
pub fn records(line: &[u8], mut decode: impl FnMut(&str) -> bool) -> bool {
    let text = mended_text(line);
    let text = trim(&text);
    if text.is_empty() || decode(text) {
        return true;
    }
    let mut is_whole = true;
    // After a power cut, a file system may fill what was never written with zero bytes.
    for piece in text.split('\0').map(str::trim) {
        if !salvage(piece, &mut decode) {
            is_whole = false;
        }
    }
    is_whole
}

/// Parses an object that a CLI wrote, forgiving a byte order mark, bad UTF-8 and half an emoji.
pub fn parse_leniently<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    object(trim(&mended_text(bytes)))
}

fn trim(text: &str) -> &str {
    text.trim_start_matches(BYTE_ORDER_MARK).trim()
}

/// Offers the records at the start of `text`, and the one at its end. Returns whether that was all.
///
/// A crash leaves a record without its newline, or half of one, with the next written straight after.
fn salvage(text: &str, decode: &mut impl FnMut(&str) -> bool) -> bool {
    let mut is_whole = true;
    let mut rest = text;
    while let Some(value) = first_value(rest) {
        if !decode(value) {
            is_whole = false;
        }
        rest = rest[value.len()..].trim_start();
    }
    if let Some(record) = record_after_damage(rest) {
        decode(record);
    }
    is_whole && rest.is_empty()
}

fn first_value(text: &str) -> Option<&str> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    Some(values.next()?.ok()?.get())
}

/// The object that ends `text`, unless it seems to be a part of the broken record before it.
fn record_after_damage(text: &str) -> Option<&str> {
    let (damaged, last) = text.split_at(last_object_offset(text)?);
    // A record may hold another message, such as a subagent's, which must not pass for a prompt.
    let may_be_nested = damaged.trim_end().ends_with([':', '[', ',']);
    if may_be_nested && !has_top_level_key(last) {
        return None;
    }
    Some(last)
}

fn has_top_level_key(json: &str) -> bool {
    let fields: Fields = object(json).unwrap_or_default();
    TOP_LEVEL_KEYS.iter().any(|key| fields.has(key))
}

/// Where the object that ends `text` starts, found by matching braces from the end.
fn last_object_offset(text: &str) -> Option<usize> {
    if !text.ends_with('}') {
        return None;
    }
    let mut depth = 0_usize;
    let mut in_string = false;
    for (offset, byte) in text.bytes().enumerate().rev() {
        match byte {
            b'"' if !is_escaped(text, offset) => in_string = !in_string,
            b'}' if !in_string => depth += 1,
            b'{' if !in_string && depth == 1 => return Some(offset),
            b'{' if !in_string => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Whether an odd number of backslashes comes before the byte at `offset`.
fn is_escaped(text: &str, offset: usize) -> bool {
    let before = text.as_bytes()[..offset].iter().rev();
    before.take_while(|byte| **byte == b'\\').count() % 2 == 1
}

/// Text that serde will accept. It is copied only if something in it has to be replaced.
fn mended_text(bytes: &[u8]) -> Cow<'_, str> {
    // The strict check is much faster than the lossy one, and nearly every line passes it.
    let mut text = match str::from_utf8(bytes) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => String::from_utf8_lossy(bytes),
    };
    replace_lone_surrogates(&mut text);
    text
}

/// JavaScript cuts emoji in half and writes the half as an escape, which serde refuses.
fn replace_lone_surrogates(text: &mut Cow<'_, str>) {
    let mut searched_offset = 0;
    while let Some(offset) = next_escape_offset(text, searched_offset) {
        searched_offset = offset + ESCAPE_PREFIX.len();
        if is_escaped(text, offset) {
            continue;
        }
        let Some(unit) = escaped_unit(text, offset) else { continue };
        let end_offset = offset + ESCAPE_BYTES;
        let is_pair = HIGH_SURROGATES.contains(&unit)
            && escaped_unit(text, end_offset).is_some_and(|next| LOW_SURROGATES.contains(&next));
        if is_pair {
            searched_offset = end_offset + ESCAPE_BYTES;
        } else if HIGH_SURROGATES.contains(&unit) || LOW_SURROGATES.contains(&unit) {
            text.to_mut().replace_range(offset..end_offset, REPLACEMENT_ESCAPE);
        }
    }
}

fn next_escape_offset(text: &str, from_offset: usize) -> Option<usize> {
    let distance = memmem::find(&text.as_bytes()[from_offset..], ESCAPE_PREFIX.as_bytes())?;
    Some(from_offset + distance)
}

/// The UTF-16 unit that the escape at `offset` stands for.
fn escaped_unit(text: &str, offset: usize) -> Option<u16> {
    let digits = text.get(offset..offset + ESCAPE_BYTES)?.strip_prefix(ESCAPE_PREFIX)?;
    u16::from_str_radix(digits, 16).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[derive(Debug, PartialEq)]
    struct Salvaged {
        /// The `text` of each record that was found.
        texts: Vec<String>,
        is_whole: bool,
    }

    fn salvaged(line: &[u8]) -> Salvaged {
        let mut texts = Vec::new();
        let is_whole = records(line, |record| {
            let Some(fields) = object::<Fields>(record) else { return false };
            texts.push(fields.get("text").string().unwrap_or_default());
            true
        });
        Salvaged { texts, is_whole }
    }

    #[test]
    fn harmless_damage_loses_nothing() {
        let rows: &[(&[u8], &[&str])] = &[
            (b"", &[]),
            (b" \r", &[]),
            (b"\0\0\0", &[]),
            (b"{\"text\":\"one\"}\r", &["one"]),
            (b"\xEF\xBB\xBF{\"text\":\"one\"}", &["one"]),
            (br#"{"text":"one"}{"text":"two"} {"text":"three"}"#, &["one", "two", "three"]),
            (b"{\"text\":\"one\"}\0\0{\"text\":\"two\"}", &["one", "two"]),
            (b"{\"text\":\"bad \xFF byte\"}", &["bad \u{FFFD} byte"]),
            (br#"{"text":"\ud83d\ude00"}"#, &["\u{1F600}"]),
            (br#"{"text":"cut \ud83d"}"#, &["cut \u{FFFD}"]),
            (br#"{"text":"\ude00 cut"}"#, &["\u{FFFD} cut"]),
            (br#"{"text":"\ud83d\ud83d\ude00"}"#, &["\u{FFFD}\u{1F600}"]),
            (br#"{"text":"quoted \\ud83d"}"#, &[r"quoted \ud83d"]),
        ];
        for (line, texts) in rows {
            let found = salvaged(line);
            assert_eq!(found.texts, *texts, "{}", line.escape_ascii());
            assert!(found.is_whole, "{}", line.escape_ascii());
        }
    }

    #[test]
    fn a_broken_record_costs_only_itself_and_is_reported() {
        let rows: &[(&str, &[&str])] = &[
            ("not JSON", &[]),
            ("[1,2]", &[]),
            (r#"{"text":"torn \u00"#, &[]),
            (r#"{"text":"one"}{"text":"to"#, &["one"]),
            (r#"{"text":"to{"text":"two"}"#, &["two"]),
            (r#"{"text":"one"}{"text":"to{"text":"three"}"#, &["one", "three"]),
            (r#"{"text":"to{"text":"a \"}\" b\\","more":{}}"#, &[r#"a "}" b\"#]),
            ("{\"text\":\"to\0\0{\"text\":\"two\"}", &["two"]),
            (r#"{"inner":{"text":"nested"}"#, &[]),
            (r#"{"list":[{"text":"nested"}"#, &[]),
            (r#"{"inner":{"text":"two","sessionId":"s1"}"#, &["two"]),
        ];
        for (line, texts) in rows {
            let found = salvaged(line.as_bytes());
            assert_eq!(found.texts, *texts, "{line}");
            assert!(!found.is_whole, "{line}");
        }
    }

    #[test]
    fn a_document_is_forgiven_the_same_damage_but_must_be_an_object() {
        let document: Value =
            parse_leniently(b"\xEF\xBB\xBF {\"text\":\"\\ud83d\xFF\"}\n").unwrap();
        assert_eq!(document["text"], "\u{FFFD}\u{FFFD}");
        assert_eq!(parse_leniently::<Value>(b"[]"), None);
    }
}
