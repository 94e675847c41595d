//! Makes a summary of the model's reply: repairs what it can, rejects the rest, and checks its claims.

use std::ops::RangeInclusive;

use pulldown_cmark::{Event, Parser};

use super::document::{self, PLAIN_RECORD, Section};
use crate::redact::{MASK, Redacted, Redactor};
use crate::text;

const LONGEST_CHARS: usize = 40_000;
const TITLE_CHARS: usize = 120;
const TOPIC_CHARS: usize = 60;
const CLAIM_CHARS: usize = 2000;
const MOST_TOPICS: usize = 6;
const MOST_UNVERIFIED: usize = 20;
const EXTENSION_LENGTHS: RangeInclusive<usize> = 2..=5;

const TITLE_PREFIX: &str = "# ";
const TOPICS_PREFIX: &str = "Topics: ";
const TOPIC_SEPARATOR: &str = ", ";
const PARAGRAPH_BREAK: &str = "\n\n";

#[derive(Debug, PartialEq)]
pub struct Summary {
    pub title: Redacted,
    pub topics: Vec<Redacted>,
    /// The whole summary, with its title and its topics.
    pub markdown: Redacted,
}

/// What is wrong with a reply, in words that follow "the reply".
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error, strum::Display, strum::IntoStaticStr)]
pub enum BadReply {
    #[strum(to_string = "has no `# title`")]
    NoTitle,
    #[strum(to_string = "is too long")]
    TooLong,
    #[strum(to_string = "has no sections")]
    NoSections,
    #[strum(to_string = "has no `Topics:` line under its title")]
    NoTopicsLine,
    #[strum(to_string = "has an empty title or no topics")]
    EmptyTitleOrTopics,
    #[strum(to_string = "has only empty sections")]
    EmptySections,
    #[strum(to_string = "leaves a block open")]
    OpenBlock,
}

impl Summary {
    pub fn repair(reply: &str, redactor: &Redactor) -> Result<Self, BadReply> {
        let reply = redactor.redact(reply).replace(PLAIN_RECORD, "");
        let body = from_title_on(&reply).ok_or(BadReply::NoTitle)?;
        if body.chars().count() > LONGEST_CHARS {
            return Err(BadReply::TooLong);
        }
        // Tidying takes markup out of headings, which may join the halves of a secret.
        let mut markdown = redactor.redact(&tidy(body)?);
        markdown.push_literal(closing_fence(&markdown)?);
        Self::of_tidy(markdown).ok_or(BadReply::EmptyTitleOrTopics)
    }

    /// Reads back the title and the topics, which [`tidy`] makes the first two paragraphs.
    fn of_tidy(markdown: Redacted) -> Option<Self> {
        let paragraphs = markdown.split_on(PARAGRAPH_BREAK);
        let title = paragraphs.first()?.after_prefix(TITLE_PREFIX)?;
        let topics = paragraphs.get(1)?.after_prefix(TOPICS_PREFIX)?.split_on(TOPIC_SEPARATOR);
        Some(Self { title, topics, markdown })
    }

    /// The paths and code spans of the summary that are nowhere in what the model was shown.
    pub fn unverified(&self, shown: &str) -> Vec<String> {
        let shown = without_spacing(shown);
        let mut unverified = Vec::new();
        for claim in claims_in(&self.markdown) {
            let claim = text::one_line(&claim, CLAIM_CHARS);
            let is_shown = claim.contains(MASK)
                || shown.contains(&without_spacing(claim.trim_end_matches("()")));
            if !is_shown && !unverified.contains(&claim) && unverified.len() < MOST_UNVERIFIED {
                unverified.push(claim);
            }
        }
        unverified
    }
}

/// The reply without its preamble, and without the end of a fence that the preamble opened.
fn from_title_on(reply: &str) -> Option<&str> {
    let title_offset = if reply.starts_with(TITLE_PREFIX) { 0 } else { reply.find("\n# ")? + 1 };
    let (preamble, mut body) = reply.split_at(title_offset);
    let fences = preamble.lines().filter(|line| line.trim_start().starts_with("```")).count();
    let is_fenced = fences % 2 == 1;
    if is_fenced && let Some(fence_offset) = body.rfind("\n```") {
        body = &body[..fence_offset];
    }
    Some(body.trim_end())
}

/// Writes the summary out afresh: a title, the topics, and sections of at most two levels.
fn tidy(body: &str) -> Result<String, BadReply> {
    let outline = document::outline(body);
    let Some((opening, sections @ [_, ..])) = outline.split_first() else {
        return Err(BadReply::NoSections);
    };
    let title = text::one_line(&opening.heading, TITLE_CHARS);
    let listed = body[opening.own.clone()].lines().find_map(listed_topics);
    let topics = split_topics(listed.ok_or(BadReply::NoTopicsLine)?);
    if title.is_empty() || topics.is_empty() {
        return Err(BadReply::EmptyTitleOrTopics);
    }
    if sections.iter().all(|section| text_of(section, body).trim().is_empty()) {
        return Err(BadReply::EmptySections);
    }
    let mut paragraphs = vec![
        format!("{TITLE_PREFIX}{title}"),
        format!("{TOPICS_PREFIX}{}", topics.join(TOPIC_SEPARATOR)),
        text_of(opening, body),
    ];
    // A section is a subsection if any before it is shallower. A second title counts as a section.
    let mut shallowest_level = usize::MAX;
    for section in sections {
        let level = section.level.max(2);
        let marks = if level > shallowest_level { "###" } else { "##" };
        shallowest_level = shallowest_level.min(level);
        paragraphs.push(format!("{marks} {}", section.heading));
        paragraphs.push(text_of(section, body));
    }
    paragraphs.retain(|paragraph| !paragraph.trim().is_empty());
    Ok(paragraphs.join(PARAGRAPH_BREAK))
}

/// A section's own text, without its heading and without any line of topics.
fn text_of(section: &Section, body: &str) -> String {
    let own = &body[section.own.clone()];
    // A heading that has no `#` is underlined.
    let heading_lines = if own.starts_with('#') { 1 } else { 2 };
    let lines = own.lines().skip(heading_lines).filter(|line| listed_topics(line).is_none());
    lines.collect::<Vec<_>>().join("\n").trim_matches('\n').to_owned()
}

/// What follows the colon of a `Topics:` line, which may be in bold.
fn listed_topics(line: &str) -> Option<&str> {
    let after_label = line.trim_start_matches('*').strip_prefix("Topics")?;
    after_label.trim_start_matches('*').strip_prefix([':', '：'])
}

fn split_topics(listed: &str) -> Vec<String> {
    listed
        .split([',', '，', '、', ';'])
        .map(|topic| text::one_line(topic.trim_matches([' ', '.', '`', '*']), TOPIC_CHARS))
        .filter(|topic| !topic.is_empty())
        .take(MOST_TOPICS)
        .collect()
}

/// What must be added so that no open fence or comment swallows the plain record below the summary.
fn closing_fence(markdown: &str) -> Result<&'static str, BadReply> {
    for fence in ["", "\n```", "\n~~~"] {
        let outline = document::outline(&format!("{markdown}{fence}\n\n# end\n"));
        if outline.last().is_some_and(|last| last.heading == "end") {
            return Ok(fence);
        }
    }
    Err(BadReply::OpenBlock)
}

/// Each code span, and each word of the prose that looks like a path.
fn claims_in(markdown: &str) -> Vec<String> {
    let mut claims = Vec::new();
    for event in Parser::new(markdown) {
        match event {
            Event::Code(span) => claims.push(span.to_string()),
            Event::Text(prose) => {
                let words = prose.split_whitespace().map(without_punctuation);
                claims.extend(words.filter(|word| is_path(word)).map(str::to_owned));
            }
            _ => {}
        }
    }
    claims
}

/// The model is shown tool calls as JSON, so a claim is compared without spaces and escapes.
fn without_spacing(text: &str) -> String {
    text.replace("\\n", " ").split_whitespace().collect::<String>().replace('\\', "")
}

fn without_punctuation(word: &str) -> &str {
    word.trim_start_matches(['(', '"', '\''])
        .trim_end_matches(['.', ',', ';', ':', ')', '"', '\'', '!', '?'])
}

/// `src/main.rs`, `ledger.py` and `/etc/hosts`; not `and/or`, `e.g` or `1.5`.
fn is_path(word: &str) -> bool {
    let is_rooted = ["/", "./", "~/"].iter().any(|root| word.starts_with(root));
    has_extension(word) || (is_rooted && word.len() > "./".len())
}

fn has_extension(word: &str) -> bool {
    let Some((stem, extension)) = word.rsplit_once('.') else { return false };
    stem.len() > 1
        && EXTENSION_LENGTHS.contains(&extension.len())
        && extension.bytes().all(|byte| byte.is_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: &str = "# Refund rounding\n\nTopics: refunds, rounding, cents\n\n## Outcome\n\nChanged.\n\n### Tests\n\n```\n# not a heading\n```";

    fn repair(reply: &str) -> Result<Summary, BadReply> {
        Summary::repair(reply, &Redactor::default())
    }

    #[test]
    fn the_title_and_the_topics_are_redacted_with_the_rest() {
        let summary = repair(&GOOD.replace("Refund rounding", "Set API_`TOKEN`=abc")).unwrap();
        assert_eq!(summary.title.as_str(), "Set API_TOKEN=<redacted>");
        assert_eq!(summary.topics, ["refunds", "rounding", "cents"].map(Redacted::literal));
        assert!(!summary.markdown.contains("abc"));
    }

    #[test]
    fn a_fence_a_preamble_and_a_skipped_level_are_repaired() {
        for reply in [
            GOOD.to_owned(),
            format!("Here is the summary:\n\n```markdown\n{GOOD}\n```\nAnything else?"),
            GOOD.replace("### Tests", "##### Tests").replace("## Outcome", "### Outcome"),
            GOOD.replace("## Outcome", "# Outcome")
                .replace("Topics:", "**Topics:**")
                .replace("Changed.", "Changed.\nTopics: more"),
            GOOD.trim_end_matches("\n```").to_owned(),
        ] {
            assert_eq!(repair(&reply).unwrap().markdown.as_str(), GOOD, "{reply}");
        }
    }

    #[test]
    fn a_reply_with_no_valid_shape_is_rejected() {
        for reply in [
            "",
            "I cannot help.",
            "# Title\n\n## Outcome\nDone",
            "# Title\nTopics: a\ntext",
            "# Title\nTopics: a\n## Outcome",
            "# T\nTopics: a\n## O\n<!-- open",
        ] {
            assert!(repair(reply).is_err(), "{reply}");
        }
    }

    #[test]
    fn what_the_scribe_was_not_shown_is_flagged() {
        let summary = repair(&GOOD.replace("Changed.", "Changed `refund()` and/or `tax()` in src/ledger.py, src/tax.py; ran `echo \"a\"`, e.g. twice.")).unwrap();
        assert_eq!(
            summary.unverified(
                r#"Edit {"file":"/app/src/ledger.py","new":"def refund(x)"} Bash "echo \"a\"""#
            ),
            ["tax()", "src/tax.py"]
        );
    }
}
