//! The sections of a summary that code reads, and the fields that are made of some of them.

use super::document::{self, Document, PLAIN_RECORD, Section, Value};
use super::layout;
use super::redacted::RedactedDocument;
use crate::text;

pub const GOAL: &str = "Goal";
pub const PREFERENCES: &str = "Preferences";
pub const DECISIONS: &str = "Decisions";
pub const OUTCOME: &str = "Outcome";
pub const OPEN: &str = "Open";
pub const REPLACES: &str = "Replaces";

/// The session's goal as it was after the turn.
pub const GOAL_FIELD: &str = "goal";
/// The ids of the facts that the turn reversed.
pub const REPLACES_FIELD: &str = "replaces";
/// The ids of the other turns of which the model was shown something.
pub const SAW_FIELD: &str = "saw";

const GOAL_CHARS: usize = 200;

/// What stands above a turn's plain record. Without a summary, that is only its title.
pub struct SummaryText<'a> {
    pub markdown: &'a str,
    outline: Vec<Section>,
}

impl<'a> SummaryText<'a> {
    pub fn of(turn: &'a Document) -> Self {
        let above = turn.body.rsplit_once(&format!("\n{PLAIN_RECORD}"));
        Self::new(above.map_or(&turn.body, |(above, _)| above))
    }

    pub fn new(markdown: &'a str) -> Self {
        Self { markdown, outline: document::outline(markdown) }
    }

    /// The section with its heading.
    pub fn whole(&self, heading: &str) -> Option<&'a str> {
        Some(&self.markdown[document::span_under(&self.outline, heading)?])
    }

    /// Empty if there is no such section.
    pub fn under(&self, heading: &str) -> &'a str {
        let (_, text) =
            self.whole(heading).and_then(|whole| whole.split_once('\n')).unwrap_or_default();
        text.trim_matches('\n')
    }

    /// The markdown with `text` in place of what is under a heading. With no text, the section goes.
    pub fn with_section(&self, heading: &str, text: &str) -> String {
        let Some(span) = document::span_under(&self.outline, heading) else {
            return self.markdown.to_owned();
        };
        let section =
            if text.is_empty() { String::new() } else { format!("## {heading}\n\n{text}\n\n") };
        format!("{}{section}{}", &self.markdown[..span.start], &self.markdown[span.end..])
            .trim_end()
            .to_owned()
    }
}

/// Ids that go into the frontmatter with a summary.
pub struct Findings {
    pub replaces: Vec<String>,
    pub saw: Vec<String>,
}

/// The goal moves to the frontmatter too. It is the session's, and a search should not find the turn by it.
pub fn add_findings(summarised: RedactedDocument, findings: Findings) -> RedactedDocument {
    let mut document = Document::from(summarised);
    let summary = SummaryText::of(&document);
    let first_line = summary.under(GOAL).lines().next().unwrap_or_default();
    let goal = text::one_line(first_line.trim_start_matches(['-', '*', ' ']), GOAL_CHARS);
    document.body = format!(
        "{}\n{}",
        summary.with_section(GOAL, "").trim_end(),
        &document.body[summary.markdown.len()..]
    );
    if !goal.is_empty() {
        document.set_text(GOAL_FIELD, Some(&goal));
    }
    for (field, ids) in [(REPLACES_FIELD, findings.replaces), (SAW_FIELD, findings.saw)] {
        if !ids.is_empty() {
            document.set(field, Value::Many(ids));
        }
    }
    RedactedDocument::from_redacted_parts(document)
}

/// The file without the topics, the goal and the lines of its summary that are unwanted.
/// `plain_title` takes the place of a title that is.
pub fn without_lines(
    mut document: Document,
    plain_title: &str,
    mut is_unwanted: impl FnMut(&str) -> bool,
) -> Document {
    let summary = SummaryText::of(&document).markdown;
    let mut kept = Vec::new();
    for line in summary.lines() {
        if layout::is_fixed_line(line) || !is_unwanted(line) {
            kept.push(line.to_owned());
        } else if line.starts_with("# ") {
            kept.push(format!("# {plain_title}"));
        }
    }
    document.body = format!("{}\n{}", kept.join("\n"), &document.body[summary.len()..]);
    for (key, value) in &mut document.fields {
        match (key.as_str(), value) {
            ("title", Value::One(Some(title))) if is_unwanted(title) => {
                plain_title.clone_into(title);
            }
            (GOAL_FIELD, Value::One(goal)) => drop(goal.take_if(|goal| is_unwanted(goal))),
            ("topics" | "unverified", Value::Many(items)) => {
                items.retain(|item| !is_unwanted(item));
            }
            _ => {}
        }
    }
    document
}
