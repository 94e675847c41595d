//! Reads and writes the little YAML that frontmatter needs: fields with a text or a list of texts.

/// Their values are written without quotes, so that YAML reads a number and a time.
const UNQUOTED_KEYS: &[&str] = &["format", "created"];
/// Without quotes, YAML would not read these as texts.
const YAML_KEYWORDS: &[&str] = &["null", "true", "false", "yes", "no", "on", "off", "y", "n"];

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    One(Option<String>),
    Many(Vec<String>),
}

impl Value {
    /// What follows a key's colon: a text, or a list in brackets.
    pub(super) fn parse(written: &str) -> Self {
        let Some(mut rest) = written.strip_prefix('[') else {
            return Self::One(parse_text(written));
        };
        let mut items = Vec::new();
        while !rest.is_empty() {
            rest = rest.trim_start_matches([' ', ',', ']']);
            let (item, after) = rest.split_at(first_item_length(rest));
            if let Some(item) = parse_text(item) {
                items.push(item);
            }
            rest = after;
        }
        Self::Many(items)
    }

    /// Adds an item that stands on a line of its own. A value that was no list becomes an empty one first.
    pub(super) fn add_item(&mut self, written: &str) {
        if let Self::One(_) = self {
            *self = Self::Many(Vec::new());
        }
        if let Self::Many(items) = self
            && let Some(item) = parse_text(written)
        {
            items.push(item);
        }
    }
}

pub fn is_key(word: &str) -> bool {
    !word.is_empty()
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

pub fn field_line(key: &str, value: &Value) -> String {
    match value {
        Value::One(None) => format!("{key}: null\n"),
        Value::One(Some(text)) if UNQUOTED_KEYS.contains(&key) => format!("{key}: {text}\n"),
        Value::One(Some(text)) => format!("{key}: {}\n", write_text(text)),
        Value::Many(items) => {
            let items: Vec<String> = items.iter().map(|item| write_text(item)).collect();
            format!("{key}: [{}]\n", items.join(", "))
        }
    }
}

/// A quoted item may hold commas and brackets.
fn first_item_length(items: &str) -> usize {
    let mut quoted = serde_json::Deserializer::from_str(items).into_iter::<String>();
    match quoted.next() {
        Some(Ok(_)) => quoted.byte_offset(),
        _ => items.find([',', ']']).unwrap_or(items.len()),
    }
}

fn parse_text(written: &str) -> Option<String> {
    let written = written.trim();
    if matches!(written, "" | "null" | "~") {
        return None;
    }
    match serde_json::from_str(written) {
        Ok(text) => Some(text),
        Err(_) => Some(written.trim_matches(['"', '\'']).to_owned()),
    }
}

/// Bare where YAML would read that as the same text; else as JSON, which is YAML too.
fn write_text(text: &str) -> String {
    let is_plain =
        text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_./- ".contains(&byte))
            && text.starts_with(|first: char| first.is_ascii_alphanumeric())
            && !text.ends_with(' ');
    let may_be_number = text.parse::<f64>().is_ok()
        || text.starts_with('0')
        || !text.bytes().any(|byte| byte.is_ascii_alphabetic());
    let is_keyword = YAML_KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(text));
    if is_plain && !may_be_number && !is_keyword {
        text.to_owned()
    } else {
        serde_json::Value::from(text).to_string()
    }
}
