//! Makes a summary of the model's reply: repairs what it can, rejects the rest, and checks its claims.

use super::document::{self, PLAIN_RECORD, Section};
use super::sections::{DECISIONS, GOAL, OPEN, OUTCOME, PREFERENCES, REPLACES};
use super::{claims, padding};
use crate::conversation::closing_question;
use crate::redact::{Redacted, Redactor};
use crate::text;

const LONGEST_CHARS: usize = 40_000;
const TITLE_CHARS: usize = 120;
const TOPIC_CHARS: usize = 60;
const MOST_TOPICS: usize = 6;
const LONGEST_LABEL_WORDS: usize = 2;
/// The sections that the scribe is asked for, or was in an earlier version.
const ASKED_SECTIONS: [&str; 9] = [
    GOAL,
    "Request",
    PREFERENCES,
    "Work done",
    "Files and symbols",
    DECISIONS,
    OUTCOME,
    OPEN,
    REPLACES,
];

const TITLE_PREFIX: &str = "# ";
pub const TOPICS_PREFIX: &str = "Topics: ";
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
    #[strum(to_string = "answers the turn instead of recording it")]
    NoRecord,
}

impl Summary {
    pub fn repair(reply: &str, redactor: &Redactor) -> Result<Self, BadReply> {
        let reply = redactor.redact(reply).replace(PLAIN_RECORD, "");
        let body = from_title_on(&reply).ok_or(BadReply::NoTitle)?;
        if body.chars().count() > LONGEST_CHARS {
            return Err(BadReply::TooLong);
        }
        // Tidying takes markup out of headings, which may join the halves of a secret.
        let mut markdown = redactor.redact(&tidy(&with_standard_marks(body))?);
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

    /// The paths, code spans, numbers and hashes of the summary that are nowhere in what the model was shown.
    pub fn unverified(&self, shown: &str) -> Vec<String> {
        claims::unverified(&self.markdown, shown)
    }
}

/// The reply without its preamble, and without the end of a fence that the preamble opened.
fn from_title_on(reply: &str) -> Option<&str> {
    let offset_of = |marks: &str| {
        if reply.starts_with(marks) {
            Some(0)
        } else {
            Some(reply.find(&format!("\n{marks}"))? + 1)
        }
    };
    // A title may be a level too deep. Then its topics follow it, and any `# ` is further down.
    let deep_title_offset = offset_of("## ").filter(|offset| {
        reply[*offset..].lines().skip(1).find(|line| !line.is_empty()).and_then(labelled).is_some()
    });
    let first_offset = offset_of(TITLE_PREFIX).into_iter().chain(deep_title_offset).min();
    let title_offset = first_offset.or_else(|| offset_of("## "))?;
    let (preamble, mut body) = reply.split_at(title_offset);
    let fences = preamble.lines().filter(|line| line.trim_start().starts_with("```")).count();
    let is_fenced = fences % 2 == 1;
    if is_fenced && let Some(fence_offset) = body.rfind("\n```") {
        body = &body[..fence_offset];
    }
    Some(body.trim_end())
}

/// Puts the marks that were asked for where the model used others: for its topics, and for sections in bold.
fn with_standard_marks(body: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    let mut rest = body.lines();
    lines.extend(rest.next().map(str::to_owned));
    let mut rest = rest.skip_while(|line| line.trim().is_empty()).peekable();
    if rest.next_if(|line| bare_heading(line).eq_ignore_ascii_case("Topics")).is_some() {
        let mut items = Vec::new();
        while let Some(line) = rest.next_if(|line| !line.starts_with('#') && !is_bold_section(line))
        {
            items.push(line.trim_start_matches(['-', '*', ' ']));
        }
        lines.push(format!("{TOPICS_PREFIX}{}", items.join(TOPIC_SEPARATOR)));
    } else if !body.lines().any(|line| listed_topics(line).is_some())
        && let Some(listed) = rest.peek().copied().and_then(labelled)
    {
        // Whatever its language, the label under the title is that of the topics.
        lines.push(format!("{TOPICS_PREFIX}{listed}"));
        rest.next();
    }
    let mut is_in_fence = false;
    for line in rest {
        is_in_fence ^= line.trim_start().starts_with("```");
        if !is_in_fence && is_bold_section(line) {
            lines.push(format!("## {}", bare_heading(line)));
        } else {
            lines.push(line.to_owned());
        }
    }
    lines.join("\n")
}

fn bare_heading(line: &str) -> &str {
    line.trim_matches(['#', '*', ':', ' '])
}

fn is_bold_section(line: &str) -> bool {
    line.starts_with("**") && is_asked_for(bare_heading(line))
}

fn is_asked_for(heading: &str) -> bool {
    ASKED_SECTIONS.iter().any(|asked| asked.eq_ignore_ascii_case(heading.trim_end_matches(':')))
}

/// What follows the colon of a line that starts with a short label.
fn labelled(line: &str) -> Option<&str> {
    let (label, rest) = line.split_once([':', '：'])?;
    let is_label =
        !label.starts_with('#') && label.split_whitespace().count() <= LONGEST_LABEL_WORDS;
    if is_label && !is_asked_for(bare_heading(label)) { Some(rest) } else { None }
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
    let parts = parts_of(sections, body);
    if parts.is_empty() {
        return Err(BadReply::EmptySections);
    }
    if is_an_answer(&parts) {
        return Err(BadReply::NoRecord);
    }
    let mut paragraphs = vec![
        format!("{TITLE_PREFIX}{title}"),
        format!("{TOPICS_PREFIX}{}", topics.join(TOPIC_SEPARATOR)),
        text_of(opening, body),
    ];
    // A section is a subsection if any before it is shallower. A second title counts as a section.
    let mut shallowest_level = usize::MAX;
    for part in parts {
        let marks = if part.level > shallowest_level { "###" } else { "##" };
        shallowest_level = shallowest_level.min(part.level);
        paragraphs.push(format!("{marks} {}", part.heading));
        paragraphs.push(part.text);
    }
    paragraphs.retain(|paragraph| !paragraph.trim().is_empty());
    Ok(paragraphs.join(PARAGRAPH_BREAK))
}

/// A section as it is written out.
struct Part<'a> {
    level: usize,
    heading: &'a str,
    text: String,
}

/// The sections that say something, or have a subsection that does.
fn parts_of<'a>(sections: &'a [Section], body: &str) -> Vec<Part<'a>> {
    let mut parts: Vec<Part> = Vec::new();
    for (position, section) in sections.iter().rev().enumerate() {
        let heading = section.heading.as_str();
        let level = section.level.max(2);
        let mut text = text_of(section, body);
        if position == 0 {
            text.truncate(padding::without_sign_off(heading, &text).len());
        }
        let has_subsection = parts.last().is_some_and(|next| next.level > level);
        if has_subsection || !padding::says_nothing(heading, &text) {
            parts.push(Part { level, heading, text });
        }
    }
    parts.reverse();
    parts
}

/// A record whose headings were translated has several too, and asks its reader nothing.
fn is_an_answer(parts: &[Part]) -> bool {
    !parts.iter().any(|part| is_asked_for(part.heading))
        && (parts.len() == 1 || parts.iter().any(|part| closing_question(&part.text).is_some()))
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
            format!("#{GOOD}"),
            GOOD.replace("Topics: ", "主题："),
            GOOD.replace("Topics: ", "**Mots clés :** "),
            GOOD.replace("Topics: refunds, rounding, ", "## Topics\n- refunds\n- rounding\n- "),
            GOOD.replace("## Outcome", "**Outcome:**"),
            GOOD.replace("## Outcome", "## Open\n\n## Decisions\n- None.\n## Outcome"),
            format!("{GOOD}\n\n¡Avísame si quieres cambios!"),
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
            "# T\nTopics: a\n## Outcome\n<!-- open",
            "# Title\nTopics: a\n## Open\nNone.",
            "# Rundung\nTopics: a\n## Lösung\nNimm Decimal.",
        ] {
            assert!(repair(reply).is_err(), "{reply}");
        }
    }

    #[test]
    fn invented_figures_are_flagged_but_not_the_numbers_of_a_list() {
        let outcome = "1. All 214 tests pass in 30 s.\n2. Committed as a1b2c3d, with `tax_9.py`.";
        let summary = repair(&GOOD.replace("Changed.", outcome)).unwrap();
        assert_eq!(summary.unverified("2145 tests took 30s"), ["214", "a1b2c3d", "tax_9.py"]);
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
