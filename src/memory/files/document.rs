//! A memory file: frontmatter, a checksum that shows whether it was edited, and an outline.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::frontmatter;
pub use super::frontmatter::Value;
use crate::text;

/// Everything below this line is the turn in its own words.
pub const PLAIN_RECORD: &str = "<!-- plain record -->";
/// The value of every file's `format` field.
pub(super) const FORMAT_VERSION: &str = "1";
/// The line above and below the frontmatter.
const RULE: &str = "---";
const CHECKSUM_KEY: &str = "checksum";
const CHECKSUM_DIGITS: usize = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    /// Each key and its value, in the file's order.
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
        let mut document = Self::default();
        let body = document.read_frontmatter(content).unwrap_or(content);
        document.body = body.to_owned();
        document
    }

    /// Takes what fields there are. If a rule closes them, it returns the text below that.
    fn read_frontmatter<'a>(&mut self, content: &'a str) -> Option<&'a str> {
        let (first_line, mut rest) = content.trim_start().split_once('\n')?;
        if first_line.trim_end() != RULE {
            return None;
        }
        for line in rest.split_inclusive('\n') {
            rest = &rest[line.len()..];
            let line = line.trim_end();
            if line == RULE && !self.fields.is_empty() {
                return Some(rest.trim_start_matches('\n'));
            }
            // Two rules with no field between them are ordinary markdown, as is a heading.
            if line == RULE || line.starts_with("# ") || line.starts_with("## ") {
                return None;
            }
            self.read_field_line(line);
        }
        None
    }

    fn read_field_line(&mut self, line: &str) {
        if let Some(item) = line.trim_start().strip_prefix("- ")
            && let Some((_, value)) = self.fields.last_mut()
        {
            value.add_item(item);
        } else if let Some((key, value)) = line.split_once(':')
            && frontmatter::is_key(key.trim())
        {
            self.fields.push((key.trim().to_owned(), Value::parse(value.trim())));
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.fields.iter().any(|(name, _)| name == key)
    }

    /// The field's text, or the first item of its list.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.list(key).first().map(String::as_str)
    }

    /// The field's items, or its text as the only one.
    pub fn list(&self, key: &str) -> &[String] {
        match self.fields.iter().find(|(name, _)| name == key) {
            Some((_, Value::One(text))) => text.as_slice(),
            Some((_, Value::Many(items))) => items,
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

    /// The file's content. Its last field is a checksum of all the other lines.
    pub fn sealed(&self) -> String {
        let above = self.above_checksum();
        let below = self.below_checksum();
        let checksum = text::hash(format!("{above}{below}"), CHECKSUM_DIGITS);
        format!("{above}{CHECKSUM_KEY}: \"{checksum}\"\n{below}")
    }

    /// The file's content with no checksum, so that it counts as edited.
    pub fn unsealed(&self) -> String {
        self.above_checksum() + &self.below_checksum()
    }

    fn above_checksum(&self) -> String {
        let mut above = format!("{RULE}\n");
        for (key, value) in &self.fields {
            if key != CHECKSUM_KEY {
                above.push_str(&frontmatter::field_line(key, value));
            }
        }
        above
    }

    fn below_checksum(&self) -> String {
        format!("{RULE}\n\n{}", self.body)
    }

    /// The document, if these bytes are exactly as panewise wrote them.
    pub fn unedited(bytes: &[u8]) -> Option<Self> {
        let content = str::from_utf8(bytes).ok()?;
        let (above, rest) = content.split_once(&format!("\n{CHECKSUM_KEY}: \""))?;
        let (checksum, below) = rest.split_once("\"\n")?;
        if text::hash(format!("{above}\n{below}"), CHECKSUM_DIGITS) != checksum {
            return None;
        }
        Some(Self::parse(content))
    }
}

/// The headings of a markdown text. Those in quotes, lists and code are not its own.
pub fn outline(body: &str) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    let mut depth = 0_usize;
    let mut is_in_heading = false;
    for (event, range) in Parser::new(body).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                if let Some(previous) = sections.last_mut() {
                    previous.own.end = range.start;
                }
                let own = range.start..body.len();
                sections.push(Section { level: level as usize, heading: String::new(), own });
                is_in_heading = true;
                depth += 1;
            }
            Event::Start(_) => depth += 1,
            Event::End(tag) => {
                if let TagEnd::Heading(_) = tag {
                    is_in_heading = false;
                }
                depth = depth.saturating_sub(1);
            }
            Event::Text(words) | Event::Code(words) | Event::InlineHtml(words) => {
                if is_in_heading && let Some(section) = sections.last_mut() {
                    section.heading.push_str(&words);
                }
            }
            _ => {}
        }
    }
    sections
}

/// The last section with this heading, else with one that starts so; with its subsections.
pub fn section<'a>(body: &'a str, heading: &str) -> Option<&'a str> {
    let sections = outline(body);
    let wanted = heading.trim_start_matches('#').trim().to_lowercase();
    let headings: Vec<String> =
        sections.iter().map(|section| section.heading.to_lowercase()).collect();
    let exact = headings.iter().rposition(|heading| *heading == wanted);
    let index =
        exact.or_else(|| headings.iter().rposition(|heading| heading.starts_with(&wanted)))?;
    Some(body[span_of(&sections, index)].trim_end().trim_end_matches(PLAIN_RECORD).trim_end())
}

/// Where the section with just this heading lies, with its subsections. A title is no section.
pub fn span_under(sections: &[Section], heading: &str) -> Option<Range<usize>> {
    let is_wanted = |section: &Section| {
        section.level > 1 && section.heading.trim_end_matches(':').eq_ignore_ascii_case(heading)
    };
    Some(span_of(sections, sections.iter().position(is_wanted)?))
}

fn span_of(sections: &[Section], index: usize) -> Range<usize> {
    let found = &sections[index];
    let inside = sections[index + 1..].iter().take_while(|next| next.level > found.level);
    found.own.start..inside.last().unwrap_or(found).own.end
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn what_is_sealed_reads_back_until_it_is_edited(title in "[a-c01 :#\"'\\\\,\\[\\]é\n-]{0,12}", items in prop::collection::vec("[a-c01 \"',\\[\\]]{0,6}", 0..4), body in "#[a-c\n:-]{0,30}") {
            let mut document = Document { fields: Vec::new(), body };
            document.set_text("title", Some(&title));
            document.set("topics", Value::Many(items));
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
        assert_eq!(document.get("title"), Some("unclosed"));
        assert_eq!(document.list("topics"), ["a", "b c"]);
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
