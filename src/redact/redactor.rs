//! Finds the secrets in a text, and masks them.
//!
//! A single pass finds keywords. Only a rule whose keyword appears is compiled and run, which keeps
//! a hook's start-up short.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

use super::redacted::Redacted;
use super::scrubbed::ScrubList;
use super::shapes::SHAPES;
use super::{MASK, assignment};
use crate::text;

static COMPILED: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];

#[derive(Clone, Copy)]
enum Clue {
    Private,
    Name,
    Shape(usize),
}

static KEYWORDS: LazyLock<(AhoCorasick, Vec<Clue>)> = LazyLock::new(|| {
    let shapes = SHAPES.iter().enumerate().flat_map(|(index, shape)| {
        shape.keywords.iter().map(move |word| (*word, Clue::Shape(index)))
    });
    let names = assignment::KEYWORDS.iter().map(|word| (*word, Clue::Name));
    let (words, clues): (Vec<_>, Vec<_>) =
        shapes.chain(names).chain([("<private>", Clue::Private)]).unzip();
    let mut builder = AhoCorasick::builder();
    builder
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .prefilter(false);
    (builder.build(words).expect("the keywords are few and fixed"), clues)
});

/// The built-in rules, and what the user has added to them. It is cheap to clone.
///
/// The default has only the built-in rules. It is for tests, and for when the settings cannot be read.
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    /// From `privacy.redact`.
    patterns: Arc<[Regex]>,
    /// From `memory scrub`.
    scrubbed: Arc<ScrubList>,
}

impl Redactor {
    pub fn new(patterns: Vec<Regex>, scrubbed: ScrubList) -> Self {
        Self { patterns: patterns.into(), scrubbed: Arc::new(scrubbed) }
    }

    /// Printable text with its secrets masked and its `<private>` passages dropped.
    pub fn redact(&self, text: &str) -> Redacted {
        // Escapes go first: one inside a secret would hide it from the rules.
        let printable = text::printable(text);
        Redacted::from_redactor(self.mask(&printable).into_owned())
    }

    /// Redacted, then put on one line and clipped. In the other order a cut could disguise a secret.
    pub fn preview(&self, text: &str, limit: usize) -> Redacted {
        self.redact(text).one_line(limit)
    }

    /// A JSON value, redacted as by [`Self::json`] and written on one line.
    pub fn json_text(&self, value: Value) -> Redacted {
        Redacted::from_redactor(self.json(value).to_string())
    }

    /// Redacts each string of a JSON value where it stands, and whatever a secret-looking key holds.
    pub fn json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => Value::String(self.redact(&text).into()),
            Value::Array(items) => {
                // An argument list gives a flag's value as the next item.
                let mut follows_flag = false;
                let masked = |item: Value| {
                    let is_flag = item.as_str().is_some_and(|word| {
                        word.starts_with("--")
                            && !word.contains('=')
                            && assignment::looks_secret(word, false)
                    });
                    if std::mem::replace(&mut follows_flag, is_flag) {
                        MASK.into()
                    } else {
                        self.json(item)
                    }
                };
                items.into_iter().map(masked).collect()
            }
            Value::Object(fields) => {
                let masked = |(key, value): (String, Value)| {
                    let is_literal = match &value {
                        Value::String(text) => !assignment::is_reference(text.as_bytes()),
                        other => other.is_number() || other.is_array(),
                    };
                    let named_secret = is_literal
                        && assignment::looks_secret(
                            if value.is_array() { key.trim_end_matches('s') } else { &key },
                            false,
                        );
                    (
                        String::from(self.redact(&key)),
                        if named_secret { MASK.into() } else { self.json(value) },
                    )
                };
                fields.into_iter().map(masked).collect()
            }
            other => other,
        }
    }

    fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let bytes = text.as_bytes();
        let (keywords, clues) = &*KEYWORDS;
        let mut secrets = self.scrubbed.find(bytes);
        let mut suspected = [false; SHAPES.len()];
        let mut examined_to = 0;
        for found in keywords.find_overlapping_iter(bytes) {
            match clues[found.pattern().as_usize()] {
                Clue::Private if is_quoted_tag(&text[..found.start()], &text[found.end()..]) => {}
                Clue::Private => return Cow::Owned(self.mask(&drop_private(text)).into_owned()),
                Clue::Shape(index) => {
                    suspected[index] |= SHAPES[index].is_plausible_at(bytes, found.range())
                }
                Clue::Name if found.start() >= examined_to => {
                    let name = assignment::name_around(bytes, found.range());
                    let value = assignment::secret_value(text, name.clone());
                    examined_to = value.as_ref().map_or(name.end, |value| value.end);
                    secrets.extend(value);
                }
                Clue::Name => {}
            }
        }
        for index in (0..SHAPES.len()).filter(|index| suspected[*index]) {
            let regex = COMPILED[index].get_or_init(|| {
                RegexBuilder::new(SHAPES[index].pattern)
                    .unicode(false)
                    .build()
                    .expect("a test compiles every shape")
            });
            // The first group that took part is the secret; with none, the whole match is.
            let found = regex
                .captures_iter(bytes)
                .filter_map(|groups| groups.iter().skip(1).flatten().next().or(groups.get(0)));
            secrets.extend(
                found
                    .filter(|secret| !assignment::is_reference(secret.as_bytes()))
                    .map(|secret| secret.range()),
            );
        }
        for pattern in self.patterns.iter() {
            secrets.extend(
                pattern
                    .find_iter(bytes)
                    .map(|found| found.range())
                    .filter(|range| !range.is_empty()),
            );
        }
        replace(text, secrets)
    }
}

fn replace(text: &str, mut secrets: Vec<Range<usize>>) -> Cow<'_, str> {
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    secrets.sort_by_key(|secret| secret.start);
    let (mut out, mut done) = (String::with_capacity(text.len()), 0);
    for secret in secrets {
        let start = text.floor_char_boundary(secret.start);
        if start > done || out.is_empty() {
            out.push_str(&text[done..start]);
            out.push_str(MASK);
        }
        done = done.max(text.ceil_char_boundary(secret.end));
    }
    out.push_str(&text[done..]);
    Cow::Owned(out)
}

/// The tag alone in a code span is being talked about.
fn is_quoted_tag(before: &str, after: &str) -> bool {
    before.ends_with('`') && after.starts_with('`')
}

/// Passages may nest. One that is never closed runs to the end, and a mask shows where that began.
fn drop_private(text: &str) -> String {
    let ends_with = |text: &str, tag: &str| {
        text.len() >= tag.len()
            && text.as_bytes()[text.len() - tag.len()..].eq_ignore_ascii_case(tag.as_bytes())
    };
    let (mut out, mut depth) = (String::with_capacity(text.len()), 0);
    let mut rest = text;
    for piece in text.split_inclusive('>') {
        rest = &rest[piece.len()..];
        if depth == 0 {
            out.push_str(piece);
            if ends_with(&out, "<private>")
                && !is_quoted_tag(&out[..out.len() - "<private>".len()], rest)
            {
                out.truncate(out.len() - "<private>".len());
                depth = 1;
            }
        } else if ends_with(piece, "<private>") {
            depth += 1;
        } else if ends_with(piece, "</private>") {
            depth -= 1;
        }
    }
    if depth > 0 { out + MASK } else { out }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_compiles() {
        for shape in SHAPES {
            assert!(
                RegexBuilder::new(shape.pattern).unicode(false).build().is_ok(),
                "{}",
                shape.pattern
            );
        }
    }

    #[test]
    fn the_whole_value_goes_and_the_name_stays() {
        for (given, expected) in [
            ("API_TOKEN=abc123 make", "API_TOKEN=<redacted> make"),
            ("export DB_PASSWORD='two words'", "export DB_PASSWORD='<redacted>'"),
            (r#"{"apiKey": "a\"b", "n": 1}"#, r#"{"apiKey": "<redacted>", "n": 1}"#),
            (r#"{\"password\":\"pw\"}"#, r#"{\"password\":\"<redacted>\"}"#),
            ("db:\n  password: correct horse\n  port: 1", "db:\n  password: <redacted>\n  port: 1"),
            ("secret: |\n  one\n  two\nport: 1", "secret: <redacted>\nport: 1"),
            (r#"{"api_keys": ["a", "b"]}"#, r#"{"api_keys": [<redacted>]}"#),
            ("run --token abc --verbose", "run --token <redacted> --verbose"),
            ("postgres://app:p@ss@db/x", "postgres://app:<redacted>@db/x"),
            ("use `PGPASSWORD=pw`.", "use `PGPASSWORD=<redacted>`."),
            ("a <private>b <PRIVATE>c</private> d</private> e <private>f", "a  e <redacted>"),
            ("Use `<private>` tags. Rest.", "Use `<private>` tags. Rest."),
            ("API_\x1b[0mTOKEN=abc", "API_TOKEN=<redacted>"),
        ] {
            let redactor = Redactor::default();
            assert_eq!(redactor.redact(given).as_str(), expected);
            assert_eq!(
                redactor.redact(expected).as_str(),
                expected,
                "redacting twice changes nothing"
            );
        }
    }
}
