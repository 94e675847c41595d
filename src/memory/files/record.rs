//! A turn as a file: its plain record, and later a summary above it.

use super::call_sections;
pub use super::document::PLAIN_RECORD;
use super::document::{Document, FORMAT_VERSION, Value};
use super::layout::{self, indented, quoted};
pub use super::layout::{REQUEST, RESPONSE};
use super::redacted::RedactedDocument;
use super::summary::Summary;
use crate::conversation::turn::{self, Remark, Trigger, Turn};
use crate::memory::owner::PROJECTS_FOLDER;
use crate::protocol::Ending;
use crate::redact::Redactor;
use crate::{policy, text};

/// What is said of a turn that was taken back, wherever it is shown.
pub const REWOUND_NOTICE: &str =
    "The developer rewound this turn, so it is not current. Its edits may still stand.";
const REWOUND: &str = "rewound";
const SOURCE: &str = "source";
/// The field for the files that a turn changed. Only a file of version 0.1 lacks it.
pub const CHANGED: &str = "changed";

const SLUG_BYTES: usize = 60;
const TITLE_CHARS: usize = 80;
/// The most that is kept of a session's id or a branch's name.
const CONTEXT_CHARS: usize = 200;

/// Where the turn's file goes, below the memory folder. The names sort by time.
pub fn path_of(turn: &Turn, project: &str) -> String {
    let month_and_time = turn.created.strftime("%Y-%m/%Y%m%dT%H%M%S%.3fZ");
    let slug = slug_of(&title_of(turn));
    format!("{PROJECTS_FOLDER}/{project}/turns/{month_and_time}-{}-{slug}.md", turn.id)
}

/// Names the `[sources.NAME]` table that governs the turn, where that is not its CLI's.
pub fn governed_by(document: RedactedDocument, table: &str) -> RedactedDocument {
    let mut document = Document::from(document);
    if document.get("provider") != Some(table) {
        document.set_text(SOURCE, Some(table));
    }
    RedactedDocument::from_redacted_parts(document)
}

pub fn governing_table(document: &Document) -> Option<&str> {
    document.get(SOURCE).or(document.get("provider"))
}

pub fn lacks_summary(document: &Document) -> bool {
    document.get("summary") == Some("plain")
}

fn title_of(turn: &Turn) -> String {
    if !turn.title.is_empty() {
        return turn.title.as_str().to_owned();
    }
    let start_of_response = text::one_line(&turn.response(), TITLE_CHARS);
    if start_of_response.is_empty() { "A turn with no text".to_owned() } else { start_of_response }
}

fn slug_of(title: &str) -> String {
    let title = title.to_lowercase();
    let words = title.split(|character| !text::is_word_character(character));
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let slug = joined[..joined.floor_char_boundary(SLUG_BYTES)].trim_end_matches('-');
    if slug.is_empty() { "turn".to_owned() } else { slug.to_owned() }
}

/// The turn in its own words. Its text is redacted already, and `redactor` cleans its context.
pub fn plain(turn: &Turn, project: &str, provider: &str, redactor: &Redactor) -> RedactedDocument {
    let title = title_of(turn);
    let clean = |text: &str| redactor.preview(text, CONTEXT_CHARS);
    let session = turn.context.session.as_deref().map(clean);
    let branch = branch_of(turn).as_deref().map(clean);
    let ending = turn.ending.map(|ending| ending.to_string());

    let mut document = Document { fields: Vec::new(), body: plain_body(turn, &title) };
    document.set_text("format", Some(FORMAT_VERSION));
    document.set_text("id", Some(&turn.id));
    document.set_text("title", Some(&title));
    document.set("topics", Value::Many(Vec::new()));
    document.set_text("agent", Some(project));
    document.set_text("provider", Some(provider));
    document.set_text("session", session.as_deref());
    document.set_text("branch", branch.as_deref());
    document.set_text("created", Some(&format!("{:.3}", turn.created)));
    document.set_text("trigger", Some(trigger_name(turn.trigger)));
    document.set_text("continues", turn.continues.as_deref());
    document.set_text("ending", ending.as_deref());
    document.set("files", Value::Many(turn.files.iter().map(ToString::to_string).collect()));
    document.set(CHANGED, Value::Many(changed_files(turn, redactor)));
    document.set("commits", Value::Many(turn.commits.iter().map(ToString::to_string).collect()));
    document.set_text("summary", Some("plain"));
    RedactedDocument::from_redacted_parts(document)
}

/// Some CLIs write no branch into their transcripts, and then the checkout tells.
fn branch_of(turn: &Turn) -> Option<String> {
    let checked_out = || policy::branch_at(turn.context.cwd.as_deref()?, turn.last_record_at);
    turn.context.branch.clone().or_else(checked_out)
}

/// They are relative to the top of the checkout, so that a file has one name in every worktree.
fn changed_files(turn: &Turn, redactor: &Redactor) -> Vec<String> {
    let changed = turn.calls.changed();
    let tops = if changed.is_empty() { Vec::new() } else { policy::tops_of(&turn.folders) };
    let mut shown = Vec::new();
    for path in &changed {
        let top = tops.iter().find(|top| path.starts_with(top)).cloned().unwrap_or_default();
        let name = String::from(turn::shown_path(path, &top, redactor));
        if !name.is_empty() && !shown.contains(&name) {
            shown.push(name);
        }
    }
    shown
}

fn trigger_name(trigger: Trigger) -> &'static str {
    match trigger {
        Trigger::Prompt => "prompt",
        Trigger::Notification => "notification",
        Trigger::Shell => "shell",
        Trigger::Unknown => "unknown",
    }
}

/// The turn's text is quoted or indented, so that none of it can become a heading of the file.
fn plain_body(turn: &Turn, title: &str) -> String {
    let mut sections = Vec::new();
    let opening =
        if turn.trigger == Trigger::Notification { layout::NOTIFICATION } else { REQUEST };
    add_section(&mut sections, opening, &quoted(&turn.request));
    add_section(&mut sections, layout::OWN_WORDS, &own_words(turn));
    let remarks: Vec<String> = turn.remarks.iter().map(remark).collect();
    add_section(&mut sections, layout::REMARKS, &remarks.join("\n\n"));
    add_section(&mut sections, layout::PLAN, &quoted(turn.plan.as_deref().unwrap_or_default()));
    let messages: Vec<String> = turn.messages().iter().map(|message| quoted(message)).collect();
    add_section(&mut sections, layout::MESSAGES, &messages.join("\n\n"));
    add_section(&mut sections, RESPONSE, &quoted(&turn.response()));
    if turn.ending == Some(Ending::Failed)
        && let Some(error) = &turn.error
    {
        add_section(&mut sections, layout::ERROR, &quoted(error));
    }
    add_section(&mut sections, layout::COMMANDS, &call_sections::commands(&turn.calls));
    add_section(&mut sections, layout::REFUSED_CALLS, &call_sections::refused(&turn.calls));
    add_section(&mut sections, layout::OTHER_CALLS, &call_sections::others(&turn.calls));
    format!("# {title}\n\n{PLAIN_RECORD}\n\n{}{}", ending_notice(turn), sections.join("\n"))
}

/// It is empty if it would say nothing new: the user typed all of a prompt, or none of another opener.
fn own_words(turn: &Turn) -> String {
    if turn.own_words == turn.request {
        String::new()
    } else if turn.own_words.is_empty()
        && !matches!(turn.trigger, Trigger::Shell | Trigger::Notification)
    {
        layout::NOTHING_TYPED.to_owned()
    } else {
        quoted(&turn.own_words)
    }
}

fn remark(remark: &Remark) -> String {
    let lead_in = layout::remark_lead_in(remark.kind);
    format!("{lead_in}\n\n{}\n\n{}", indented(&remark.about), quoted(&remark.words))
}

fn add_section(sections: &mut Vec<String>, heading: &str, text: &str) {
    if !text.is_empty() {
        sections.push(format!("## {heading}\n\n{text}\n"));
    }
}

/// A paragraph that says how the turn was cut short, or nothing.
fn ending_notice(turn: &Turn) -> &'static str {
    match turn.ending {
        Some(Ending::AskedUser) if turn.ends_in_text() => "",
        Some(Ending::Interrupted) => "The developer interrupted this turn.\n\n",
        Some(Ending::Failed) => "This turn failed with an API error.\n\n",
        Some(Ending::MidTool | Ending::UserLast | Ending::AskedUser) => {
            "This turn stopped before a final response.\n\n"
        }
        _ => "",
    }
}

/// The file of a turn that was taken back. The notice is in its plain record, which a summary keeps.
pub fn rewound(document: RedactedDocument) -> RedactedDocument {
    let mut document = Document::from(document);
    document.set_text(REWOUND, Some("true"));
    if let Some(plain) = plain_part(&document) {
        let offset = document.body.len() - plain.len() + PLAIN_RECORD.len();
        document.body.insert_str(offset, &format!("\n\n{REWOUND_NOTICE}"));
    }
    RedactedDocument::from_redacted_parts(document)
}

/// The same for a file that the user has edited, which gains one line at the top of its frontmatter.
pub fn rewound_as_edited(content: &str) -> String {
    content.replacen('\n', &format!("\n{REWOUND}: true\n"), 1)
}

pub fn is_rewound(document: &Document) -> bool {
    document.get(REWOUND) == Some("true")
}

/// The body from the [`PLAIN_RECORD`] line on.
pub fn plain_part(document: &Document) -> Option<&str> {
    let newline_offset = document.body.rfind(&format!("\n{PLAIN_RECORD}\n"))?;
    Some(&document.body[newline_offset + 1..])
}

/// The file with `summary` above its plain record; `None` if it has no such record.
/// `shown` is what the model was given, against which the summary's claims are checked.
pub fn add_summary(
    document: &RedactedDocument,
    summary: &Summary,
    shown: &str,
) -> Option<RedactedDocument> {
    let summarised = with_summary(document, summary, summary.unverified(shown))?;
    Some(RedactedDocument::from_redacted_parts(summarised))
}

fn with_summary(
    document: &Document,
    summary: &Summary,
    unverified: Vec<String>,
) -> Option<Document> {
    let body = format!("{}\n\n{}", summary.markdown, plain_part(document)?);
    let mut summarised = Document { fields: document.fields.clone(), body };
    summarised.set_text("title", Some(&summary.title));
    summarised.set("topics", Value::Many(summary.topics.iter().map(ToString::to_string).collect()));
    summarised.set_text("summary", Some("model"));
    if !unverified.is_empty() {
        summarised.set("unverified", Value::Many(unverified));
    }
    Some(summarised)
}
