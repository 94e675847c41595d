//! Finds the secrets in a text, and masks them.
//!
//! A single pass finds keywords. Only a rule whose keyword appears is compiled and run, which keeps
//! a hook's start-up short.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::Regex;
use serde_json::{Map, Value};

use super::mask::{MASK, mask_ranges};
use super::names::{self, Position};
use super::redacted::Redacted;
use super::scrubbed::ScrubList;
use super::shapes::{self, SHAPES};
use super::{assignment, private, values};
use crate::text;

static KEYWORDS: LazyLock<Keywords> = LazyLock::new(Keywords::new);

/// The built-in rule that a keyword belongs to.
#[derive(Clone, Copy)]
enum Rule {
    PrivatePassage,
    SecretName,
    /// An index into [`SHAPES`].
    Shape(usize),
}

/// The keywords of every built-in rule.
struct Keywords {
    searcher: AhoCorasick,
    /// The rule of each keyword, in the searcher's order.
    rules: Vec<Rule>,
}

impl Keywords {
    fn new() -> Self {
        let mut words = Vec::new();
        let mut rules = Vec::new();
        for (index, shape) in SHAPES.iter().enumerate() {
            for word in shape.keywords {
                words.push(*word);
                rules.push(Rule::Shape(index));
            }
        }
        for word in names::KEYWORDS {
            words.push(*word);
            rules.push(Rule::SecretName);
        }
        words.push(private::OPENING_TAG);
        rules.push(Rule::PrivatePassage);
        let searcher = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .prefilter(false)
            .build(words)
            .expect("the keywords are few and fixed");
        Self { searcher, rules }
    }
}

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
            Value::Array(items) => Value::Array(self.json_items(items)),
            Value::Object(fields) => Value::Object(self.json_fields(fields)),
            other => other,
        }
    }

    fn json_items(&self, items: Vec<Value>) -> Vec<Value> {
        let mut redacted = Vec::with_capacity(items.len());
        // A list of arguments has a flag's value as its next item.
        let mut follows_secret_flag = false;
        for item in items {
            let is_secret = follows_secret_flag;
            follows_secret_flag = item.as_str().is_some_and(is_secret_flag);
            redacted.push(if is_secret { MASK.into() } else { self.json(item) });
        }
        redacted
    }

    fn json_fields(&self, fields: Map<String, Value>) -> Map<String, Value> {
        let mut redacted = Map::new();
        for (key, value) in fields {
            let value = if is_secret_field(&key, &value) { MASK.into() } else { self.json(value) };
            redacted.insert(self.redact(&key).into(), value);
        }
        redacted
    }

    fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut secrets = self.scrubbed.find(text.as_bytes());
        match find_built_in(text) {
            Found::Secrets(built_in) => secrets.extend(built_in),
            Found::PrivatePassage => {
                let public = private::drop_passages(text);
                return Cow::Owned(self.mask(&public).into_owned());
            }
        }
        for pattern in self.patterns.iter() {
            let matches = pattern.find_iter(text.as_bytes()).map(|found| found.range());
            secrets.extend(matches.filter(|range| !range.is_empty()));
        }
        mask_ranges(text, secrets)
    }
}

/// What the built-in rules make of a text.
enum Found {
    Secrets(Vec<Range<usize>>),
    /// The passage must be dropped first, since that may join the halves of a secret.
    PrivatePassage,
}

fn find_built_in(text: &str) -> Found {
    let bytes = text.as_bytes();
    let keywords = &*KEYWORDS;
    let mut secrets = Vec::new();
    let mut is_suspected = [false; SHAPES.len()];
    // A keyword before this is a part of a name or a value that has been looked at.
    let mut examined_offset = 0;
    for keyword in keywords.searcher.find_overlapping_iter(bytes) {
        match keywords.rules[keyword.pattern().as_usize()] {
            Rule::PrivatePassage => {
                if !private::is_quoted_tag(&text[..keyword.start()], &text[keyword.end()..]) {
                    return Found::PrivatePassage;
                }
            }
            Rule::Shape(index) => {
                if SHAPES[index].is_plausible_at(bytes, keyword.range()) {
                    is_suspected[index] = true;
                }
            }
            Rule::SecretName => {
                if keyword.start() < examined_offset {
                    continue;
                }
                let name = names::name_around(bytes, keyword.range());
                examined_offset = name.end;
                if let Some(value) = assignment::secret_value(text, name) {
                    examined_offset = value.end;
                    secrets.push(value);
                }
            }
        }
    }
    for (index, is_suspected) in is_suspected.into_iter().enumerate() {
        if is_suspected {
            secrets.extend(shapes::find(index, bytes));
        }
    }
    Found::Secrets(secrets)
}

fn is_secret_flag(word: &str) -> bool {
    word.starts_with("--") && !word.contains('=') && names::looks_secret(word, Position::Elsewhere)
}

fn is_secret_field(key: &str, value: &Value) -> bool {
    let looks_secret = |name| names::looks_secret(name, Position::Elsewhere);
    match value {
        Value::String(text) => !values::is_reference(text.as_bytes()) && looks_secret(key),
        Value::Number(_) => looks_secret(key),
        Value::Array(_) => looks_secret(key.trim_end_matches('s')),
        Value::Null | Value::Bool(_) | Value::Object(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
