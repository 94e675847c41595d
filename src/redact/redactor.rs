//! Finds the secrets in a text, and masks them.
//!
//! A single pass finds keywords. Only a rule whose keyword appears is compiled and run, which keeps
//! a hook's start-up short.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;
use serde_json::{Map, Value};

use super::commands::{self, PROGRAMS, Program};
use super::keyword_search::{KeywordSearch, Occurrence};
use super::mask::{MASK, mask_ranges};
use super::names::{self, Position};
use super::redacted::Redacted;
use super::scrubbed::ScrubList;
use super::shapes::{self, SHAPES};
use super::spoken::{self, Certainty};
use super::{assignment, formats, private, values};
use crate::text;

static KEYWORDS: LazyLock<Keywords> = LazyLock::new(Keywords::new);

/// The built-in rule that a keyword belongs to.
#[derive(Clone, Copy)]
enum Rule {
    PrivatePassage,
    SecretName,
    Noun(Certainty),
    Program(&'static Program),
    Directive,
    /// An index into [`SHAPES`].
    Shape(usize),
}

/// The keywords of every built-in rule.
struct Keywords {
    searcher: KeywordSearch,
    /// The rule of each keyword, in the searcher's order.
    rules: Vec<Rule>,
}

impl Keywords {
    fn new() -> Self {
        let mut words = Vec::new();
        let mut rules = Vec::new();
        let mut add = |keywords: &[&'static str], rule| {
            words.extend_from_slice(keywords);
            rules.resize(words.len(), rule);
        };
        for (index, shape) in SHAPES.iter().enumerate() {
            add(shape.keywords, Rule::Shape(index));
        }
        for (certainty, nouns) in spoken::NOUNS {
            add(nouns, Rule::Noun(*certainty));
        }
        for program in PROGRAMS {
            add(program.names, Rule::Program(program));
        }
        add(names::KEYWORDS, Rule::SecretName);
        add(formats::DIRECTIVES, Rule::Directive);
        add(&[private::KEYWORD], Rule::PrivatePassage);
        Self { searcher: KeywordSearch::new(&words), rules }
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

    /// Changes when `privacy.redact` does.
    pub fn patterns_hash(&self) -> u64 {
        let patterns: Vec<&str> = self.patterns.iter().map(Regex::as_str).collect();
        text::quick_hash(patterns.join("\n"))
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
        let secret_items = secret_arguments(&items);
        let redact = |(item, is_secret)| if is_secret { MASK.into() } else { self.json(item) };
        items.into_iter().zip(secret_items).map(redact).collect()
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
        let Found { mut secrets, has_private_tag } = find_built_in(text);
        // A passage is dropped first, since that may join the halves of a secret.
        if has_private_tag {
            let public = private::drop_passages(text).text;
            if public != text {
                return Cow::Owned(self.mask(&public).into_owned());
            }
        }
        secrets.extend(self.scrubbed.find(text));
        for pattern in self.patterns.iter() {
            let matches = pattern.find_iter(text.as_bytes()).map(|found| found.range());
            secrets.extend(matches.filter(|range| !range.is_empty()));
        }
        mask_ranges(text, secrets)
    }
}

/// What the built-in rules make of a text.
struct Found {
    secrets: Vec<Range<usize>>,
    has_private_tag: bool,
}

fn find_built_in(text: &str) -> Found {
    let bytes = text.as_bytes();
    let keywords = &*KEYWORDS;
    let mut secrets = formats::pgpass_passwords(text);
    let mut has_private_tag = false;
    let mut is_suspected = [false; SHAPES.len()];
    // A keyword before this is a part of a name or a value that has been looked at.
    let mut examined_offset = 0;
    keywords.searcher.each_in(bytes, |Occurrence { keyword, range }| {
        match keywords.rules[keyword] {
            Rule::PrivatePassage => has_private_tag = true,
            Rule::Shape(index) => {
                is_suspected[index] |= SHAPES[index].is_plausible_at(bytes, range);
            }
            Rule::Noun(certainty) => secrets.extend(spoken::passwords_near(text, range, certainty)),
            Rule::Program(program) => {
                secrets.extend(commands::passwords_given(program, text, range));
            }
            Rule::Directive => secrets.extend(formats::directive_value(text, range)),
            Rule::SecretName if range.start < examined_offset => {}
            Rule::SecretName => {
                let name = names::name_around(bytes, range);
                examined_offset = name.end;
                secrets.extend(formats::xml_value(text, name.clone()));
                if let Some(value) = assignment::secret_value(text, name) {
                    examined_offset = value.end;
                    secrets.push(value);
                }
            }
        }
    });
    for (index, is_suspected) in is_suspected.into_iter().enumerate() {
        if is_suspected {
            secrets.extend(shapes::find(index, bytes));
        }
    }
    Found { secrets, has_private_tag }
}

/// For each item, whether it holds a secret if the list is a command's arguments.
fn secret_arguments(items: &[Value]) -> Vec<bool> {
    let words: Vec<&str> = items.iter().map(|item| item.as_str().unwrap_or_default()).collect();
    let mut is_secret = vec![false; words.len()];
    for (index, pair) in words.windows(2).enumerate() {
        is_secret[index + 1] = is_secret_flag(pair[0]);
    }
    for index in commands::passwords_in_list(&words) {
        is_secret[index] = true;
    }
    is_secret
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
