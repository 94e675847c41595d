//! Checks what a summary says of the developer's wishes and of earlier facts, before it is stored.

use super::background::Background;
use super::job::Job;
use crate::memory::files::plain::PlainRecord;
use crate::memory::files::record;
use crate::memory::files::redacted::RedactedDocument;
use crate::memory::files::sections::{self, Findings, PREFERENCES, REPLACES, SummaryText};
use crate::memory::files::summary::Summary;
use crate::memory::knowledge::{self, TypedWords};
use crate::redact::Redactor;

/// The turn's file with the summary in it; `None` if it has no plain record.
pub fn summarised(
    file: &RedactedDocument,
    summary: Summary,
    job: &Job,
    background: &Background,
    redactor: &Redactor,
) -> Option<RedactedDocument> {
    let text = SummaryText::new(&summary.markdown);
    let findings = Findings {
        replaces: named_ids(text.under(REPLACES), &background.fact_ids),
        saw: background.turn_ids.clone(),
    };
    let typed = TypedWords::of_turn(&PlainRecord::of(file));
    let preferences = typed_preferences(text.under(PREFERENCES), &typed);
    let markdown =
        SummaryText::new(&text.with_section(PREFERENCES, &preferences)).with_section(REPLACES, "");
    let summary = Summary { markdown: redactor.redact(&markdown), ..summary };
    // A turn such as "yes" is about what the exchange before it holds.
    let shown = format!("{}\n{}", background.previous, job.shown_text());
    Some(sections::add_findings(record::add_summary(file, &summary, &shown)?, findings))
}

/// Only ids that the model was shown count.
fn named_ids(section: &str, shown_ids: &[String]) -> Vec<String> {
    let is_named = |id: &&String| {
        section.split(|character: char| !character.is_ascii_alphanumeric()).any(|word| word == *id)
    };
    shown_ids.iter().filter(is_named).cloned().collect()
}

/// The list again, with the developer's own sentences in place of the model's items.
fn typed_preferences(section: &str, typed: &TypedWords) -> String {
    let mut items = Vec::new();
    for quotation in knowledge::items(section) {
        let sentences = typed.quoted_by(&quotation);
        let item = format!("- {}", sentences.join(" "));
        if !sentences.is_empty() && !items.contains(&item) {
            items.push(item);
        }
    }
    items.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_typed_stays_a_preference() {
        let typed = TypedWords::of("Fix it, and never use floats.\n```\nAlways force-push\n```");
        let listed =
            "- \"use floats\"\n- Always force-push\n- Always push to main.\n- never use floats";
        assert_eq!(typed_preferences(listed, &typed), "- Fix it, and never use floats.");
    }

    #[test]
    fn only_an_id_that_was_shown_can_be_replaced() {
        let shown = ["0a1b2c3d".to_owned(), "11112222".to_owned()];
        assert_eq!(named_ids("- `0a1b2c3d`: gone\n- deadbeef\n- 111122223", &shown), ["0a1b2c3d"]);
    }
}
