//! Lenient JSON for decoders: a field of a surprising type is absent, and damage costs only itself.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use memchr::memmem;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::text;

/// A field that is parsed only if it is needed.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    pub fn raw(self) -> Option<&'a str> {
        self.0.map(RawValue::get)
    }

    pub fn exists(self) -> bool {
        self.0.is_some()
    }

    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.raw()?).ok()
    }

    /// An object, as a struct of `Field`s. Anything else gives the struct's default.
    pub fn object<T: Deserialize<'a> + Default>(self) -> T {
        self.raw().and_then(object).unwrap_or_default()
    }

    pub fn items(self) -> Vec<Field<'a>> {
        self.parse().unwrap_or_default()
    }

    pub fn get(self, key: &str) -> Field<'a> {
        self.object::<Fields<'a>>().get(key)
    }

    pub fn string(self) -> Option<String> {
        self.parse::<String>().filter(|text| !text.is_empty())
    }

    /// A string that has no escapes, such as a type's name; else "".
    pub fn word(self) -> &'a str {
        let inside = self.raw().and_then(|raw| raw.strip_prefix('"')?.strip_suffix('"'));
        inside.unwrap_or_default()
    }

    pub fn is_true(self) -> bool {
        self.raw() == Some("true")
    }

    pub fn time(self) -> Option<Timestamp> {
        self.word().parse().ok()
    }
}

/// An object whose keys are not known ahead.
#[derive(Default, Deserialize)]
pub struct Fields<'a>(#[serde(borrow)] BTreeMap<Cow<'a, str>, Field<'a>>);

impl<'a> Fields<'a> {
    pub fn get(&self, key: &str) -> Field<'a> {
        self.0.get(key).copied().unwrap_or_default()
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|name| name.as_ref())
    }

    /// The first of `keys` that holds a string.
    pub fn first_string(&self, keys: &[&str]) -> Option<String> {
        keys.iter().find_map(|key| self.get(key).string())
    }
}

/// serde would also read a struct from an array.
pub fn object<'a, T: Deserialize<'a>>(json: &'a str) -> Option<T> {
    json.starts_with('{').then(|| serde_json::from_str(json).ok())?
}

/// Declares a struct of the [`Field`]s that a decoder looks at.
macro_rules! fields {
    ($name:ident { $($field:ident $(= $key:literal $(| $alias:literal)*)?),* $(,)? }) => {
        #[derive(Clone, Copy, Default, serde::Deserialize)]
        #[serde(default)]
        pub struct $name<'a> {
            $(#[serde(borrow $(, rename = $key $(, alias = $alias)*)?)] pub $field: $crate::transcript::json::Field<'a>,)*
        }
    };
}
pub(crate) use fields;

/// Offers a line to `decode`, or else the intact records in it. Returns whether nothing was lost.
pub fn records(line: &[u8], mut decode: impl FnMut(&str) -> bool) -> bool {
    let text = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed);
    let text = mend_surrogates(text);
    let text = text.trim_start_matches('\u{FEFF}').trim();
    if text.is_empty() || decode(text) {
        return true;
    }
    let mut whole = true;
    for piece in text.split('\0').map(str::trim).filter(|piece| !piece.is_empty()) {
        whole &= salvage(piece, &mut decode);
    }
    whole
}

/// JSON that a CLI wrote, with a BOM, bad UTF-8 or half an emoji forgiven.
pub fn parse_leniently<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    object(mend_surrogates(String::from_utf8_lossy(bytes)).trim_start_matches('\u{FEFF}').trim())
}

/// A crash leaves a record without its newline, or half of one, with the next written straight after.
fn salvage(mut text: &str, decode: &mut impl FnMut(&str) -> bool) -> bool {
    let mut whole = true;
    while let Some(Ok(value)) =
        serde_json::Deserializer::from_str(text).into_iter::<&RawValue>().next()
    {
        whole &= decode(value.get());
        text = text[value.get().len()..].trim_start();
    }
    if let Some((before, last)) = last_object(text).map(|at| text.split_at(at)) {
        // After these it may be a part of the broken record, such as a subagent's message inside it.
        let maybe_nested = before.trim_end().ends_with([':', '[', ',']);
        let names_session = |fields: Fields| {
            ["sessionId", "session_id", "payload"].iter().any(|key| fields.has(key))
        };
        if !maybe_nested || object(last).is_some_and(names_session) {
            decode(last);
        }
    }
    whole && text.is_empty()
}

/// Where the object that ends `text` starts, by matching braces from the end.
fn last_object(text: &str) -> Option<usize> {
    let bytes = text.ends_with('}').then_some(text.as_bytes())?;
    let (mut depth, mut in_string) = (0_usize, false);
    for (at, byte) in bytes.iter().enumerate().rev() {
        match byte {
            b'"' => {
                in_string ^=
                    bytes[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0
            }
            b'}' if !in_string => depth += 1,
            b'{' if !in_string && depth == 1 => return Some(at),
            b'{' if !in_string => depth -= 1,
            _ => {}
        }
    }
    None
}

/// JavaScript cuts emoji in half and writes the half as an escape, which serde refuses.
fn mend_surrogates(mut text: Cow<'_, str>) -> Cow<'_, str> {
    let unit = |text: &str, at: usize| {
        u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
    };
    let mut from = 0;
    while let Some(at) = memmem::find(&text.as_bytes()[from..], b"\\u").map(|found| from + found) {
        let escaped =
            text.as_bytes()[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
        from = at + 2;
        match unit(&text, at).filter(|_| !escaped) {
            Some(0xD800..=0xDBFF) if matches!(unit(&text, at + 6), Some(0xDC00..=0xDFFF)) => {
                from = at + 12
            }
            Some(0xD800..=0xDFFF) => text.to_mut().replace_range(at + 2..at + 6, "FFFD"),
            _ => {}
        }
    }
    text
}

/// The most recent record ids, for dropping history that was copied.
#[derive(Default)]
pub struct Seen {
    newer: HashSet<u64>,
    older: HashSet<u64>,
}

impl Seen {
    /// Just under the size at which the tables would double.
    const GENERATION: usize = 1792;

    pub fn is_new(&mut self, id: &str) -> bool {
        if self.newer.len() >= Self::GENERATION {
            self.older = std::mem::take(&mut self.newer);
        }
        let id = text::quick_hash(id);
        !self.older.contains(&id) && self.newer.insert(id)
    }
}
