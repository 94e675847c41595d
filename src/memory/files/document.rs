//! A memory file: frontmatter, a checksum that shows whether it was edited, and an outline.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::text;

const CHECKSUM: &str = "checksum";

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    One(Option<String>),
    Many(Vec<String>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    pub fields: Vec<(String, Value)>,
    pub body: String,
}

#[derive(Debug, PartialEq)]
pub struct Section {
    pub level: usize,
    pub heading: String,
    /// From its heading to the next of any level.
    pub own: Range<usize>,
}

impl Document {
    /// Never fails: a line that makes no sense is passed over, and frontmatter that is not closed is body too.
    pub fn parse(content: &str) -> Self {
        let mut document = Self { fields: Vec::new(), body: content.to_owned() };
        let mut lines = content.trim_start().split_inclusive('\n');
        if lines.next().is_none_or(|first| first.trim_end() != "---") {
            return document;
        }
        while let Some(line) = lines
            .next()
            .map(str::trim_end)
            .filter(|line| !line.starts_with("# ") && !line.starts_with("## "))
        {
            let is_key = |key: &str| {
                !key.is_empty()
                    && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
            };
            match (
                line.trim_start().strip_prefix("- "),
                line.split_once(':'),
                document.fields.last_mut(),
            ) {
                // Between two rules with no field in them stands ordinary markdown.
                (_, _, None) if line == "---" => break,
                _ if line == "---" => {
                    return Self {
                        body: lines.collect::<String>().trim_start_matches('\n').to_owned(),
                        ..document
                    };
                }
                (Some(item), _, Some((_, Value::Many(items)))) => items.extend(scalar(item)),
                (Some(item), _, Some((_, value))) => {
                    *value = Value::Many(scalar(item).into_iter().collect())
                }
                (_, Some((key, value)), _) if is_key(key.trim()) => {
                    document.fields.push((key.trim().to_owned(), value_of(value.trim())))
                }
                _ => {}
            }
        }
        document
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.list(key).first().map(String::as_str)
    }

    pub fn list(&self, key: &str) -> &[String] {
        match self.fields.iter().find(|(name, _)| name == key) {
            Some((_, Value::One(one))) => one.as_slice(),
            Some((_, Value::Many(many))) => many,
            None => &[],
        }
    }

    pub fn set(&mut self, key: &str, value: Value) {
        match self.fields.iter_mut().find(|(name, _)| name == key) {
            Some((_, old)) => *old = value,
            None => self.fields.push((key.to_owned(), value)),
        }
    }

    pub fn set_text(&mut self, key: &str, value: Option<&str>) {
        self.set(key, Value::One(value.map(str::to_owned)));
    }

    /// With a checksum as its last field.
    pub fn sealed(&self) -> String {
        let line = |(key, value): &(String, Value)| match value {
            Value::One(None) => format!("{key}: null\n"),
            Value::One(Some(one)) if key == "format" || key == "created" => {
                format!("{key}: {one}\n")
            }
            Value::One(Some(one)) => format!("{key}: {}\n", yaml(one)),
            Value::Many(many) => format!(
                "{key}: [{}]\n",
                many.iter().map(|one| yaml(one)).collect::<Vec<_>>().join(", ")
            ),
        };
        let fields: String =
            self.fields.iter().filter(|(key, _)| key != CHECKSUM).map(line).collect();
        let (before, after) = (format!("---\n{fields}"), format!("---\n\n{}", self.body));
        format!("{before}{CHECKSUM}: \"{}\"\n{after}", text::hash(format!("{before}{after}"), 16))
    }

    /// The document, if these bytes are exactly as panewise wrote them.
    pub fn unedited(bytes: &[u8]) -> Option<Self> {
        let content = str::from_utf8(bytes).ok()?;
        let (before, rest) = content.split_once(&format!("\n{CHECKSUM}: \""))?;
        let (checksum, after) = rest.split_once("\"\n")?;
        (text::hash(format!("{before}\n{after}"), 16) == checksum).then(|| Self::parse(content))
    }
}

/// Bare where YAML would read that as the same string; else as JSON, which is YAML too.
fn yaml(text: &str) -> String {
    let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || "_./- ".contains(c))
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !text.ends_with(' ');
    let is_number = text.parse::<f64>().is_ok()
        || text.starts_with('0')
        || !text.contains(|c: char| c.is_ascii_alphabetic());
    let is_keyword = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"]
        .contains(&text.to_ascii_lowercase().as_str());
    if is_word && !is_number && !is_keyword {
        text.to_owned()
    } else {
        serde_json::Value::from(text).to_string()
    }
}

fn value_of(written: &str) -> Value {
    let Some(mut rest) = written.strip_prefix('[') else { return Value::One(scalar(written)) };
    let mut items = Vec::new();
    while !rest.is_empty() {
        rest = rest.trim_start_matches([' ', ',', ']']);
        let mut quoted = serde_json::Deserializer::from_str(rest).into_iter::<String>();
        let length = if matches!(quoted.next(), Some(Ok(_))) {
            quoted.byte_offset()
        } else {
            rest.find([',', ']']).unwrap_or(rest.len())
        };
        items.extend(scalar(&rest[..length]));
        rest = &rest[length..];
    }
    Value::Many(items)
}

fn scalar(written: &str) -> Option<String> {
    let written = written.trim();
    let text = serde_json::from_str(written)
        .unwrap_or_else(|_| written.trim_matches(['"', '\'']).to_owned());
    (!matches!(written, "" | "null" | "~")).then_some(text)
}

/// The headings of a markdown text. Those in quotes, lists and code are not its own.
pub fn outline(body: &str) -> Vec<Section> {
    let (mut sections, mut depth, mut in_heading) = (Vec::<Section>::new(), 0_usize, false);
    for (event, range) in Parser::new(body).into_offset_iter() {
        match (&event, sections.last_mut()) {
            (Event::Start(Tag::Heading { level, .. }), last) if depth == 0 => {
                last.into_iter().for_each(|last| last.own.end = range.start);
                sections.push(Section {
                    level: *level as usize,
                    heading: String::new(),
                    own: range.start..body.len(),
                });
                in_heading = true;
            }
            (Event::End(TagEnd::Heading(_)), _) => in_heading = false,
            (Event::Text(words) | Event::Code(words) | Event::InlineHtml(words), Some(last))
                if in_heading =>
            {
                last.heading.push_str(words)
            }
            _ => {}
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    sections
}

/// The section with this heading, else with one that starts so; with its subsections.
pub fn section<'a>(body: &'a str, heading: &str) -> Option<&'a str> {
    let (sections, wanted) = (outline(body), heading.trim_start_matches('#').trim().to_lowercase());
    let find = |fits: &dyn Fn(&str) -> bool| {
        sections.iter().rposition(|section| fits(&section.heading.to_lowercase()))
    };
    let at = find(&|heading| heading == wanted)
        .or_else(|| find(&|heading| heading.starts_with(&wanted)))?;
    let end = sections[at + 1..]
        .iter()
        .find(|next| next.level <= sections[at].level)
        .map_or(body.len(), |next| next.own.start);
    Some(
        body[sections[at].own.start..end]
            .trim_end()
            .trim_end_matches(super::record::PLAIN_RECORD)
            .trim_end(),
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn what_is_sealed_reads_back_until_it_is_edited(title in "[a-c01 :#\"'\\\\,\\[\\]é\n-]{0,12}", items in prop::collection::vec("[a-c01 \"',\\[\\]]{0,6}", 0..4), body in "#[a-c\n:-]{0,30}") {
            let document = Document { fields: vec![("title".into(), Value::One(Some(title))), ("topics".into(), Value::Many(items))], body };
            let mut read = Document::unedited(document.sealed().as_bytes()).unwrap();
            read.fields.pop();
            prop_assert_eq!(&read, &document);
            prop_assert!(Document::unedited(document.sealed().replace('\n', "\r\n").as_bytes()).is_none());
            prop_assert!(Document::unedited((document.sealed() + " ").as_bytes()).is_none());
        }
    }

    #[test]
    fn broken_frontmatter_gives_what_it_can_and_loses_no_text() {
        let document = Document::parse(
            "---\ntitle: \"unclosed\n???\ntopics:\n  - a\n  - 'b c'\n# Heading\ntext\n---\n",
        );
        assert_eq!(
            (document.get("title"), document.list("topics")),
            (Some("unclosed"), &["a".to_owned(), "b c".into()][..])
        );
        assert!(document.body.contains("text"));
    }

    #[test]
    fn quoted_and_fenced_headings_are_not_in_the_outline() {
        let body = "# A\n> # quoted\n\n```\n# fenced\n```\n## `B` b\ntext\n### C\n## D\n";
        assert_eq!(
            outline(body).iter().map(|section| section.heading.as_str()).collect::<Vec<_>>(),
            ["A", "B b", "C", "D"]
        );
        assert_eq!(section(body, "b"), Some("## `B` b\ntext\n### C"));
    }
}
