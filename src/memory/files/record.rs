//! A turn as a file: its plain record, and later a summary above it.

use super::document::{Document, Value};
use super::summary::Summary;
use crate::conversation::turn::{Trigger, Turn};
use crate::protocol::Ending;
use crate::{redact, text};

/// Everything below this line is the turn in its own words.
pub const PLAIN_RECORD: &str = "<!-- plain record -->";
pub const REQUEST: &str = "Request, verbatim";
pub const RESPONSE: &str = "Response, verbatim";
const COMMANDS: &str = "Commands run";
const NOTIFICATION: &str = "Notification";
const ERROR: &str = "API error";
/// They are in every file, so they say nothing about any.
pub const STANDARD_HEADINGS: [&str; 11] = [
    REQUEST,
    RESPONSE,
    COMMANDS,
    NOTIFICATION,
    ERROR,
    "Request",
    "Preferences",
    "Work done",
    "Files and symbols",
    "Decisions",
    "Outcome",
];
const SLUG_BYTES: usize = 60;

fn title_of(turn: &Turn) -> String {
    let title = if turn.title.is_empty() {
        text::one_line(&turn.response(), 80)
    } else {
        turn.title.clone()
    };
    if title.is_empty() { "A turn with no text".into() } else { title }
}

pub fn path_of(turn: &Turn, agent: &str) -> String {
    let title = title_of(turn).to_lowercase();
    let words: Vec<&str> = title
        .split(|c: char| !crate::memory::index::terms::is_word_character(c))
        .filter(|word| !word.is_empty())
        .collect();
    let slug = words.join("-");
    let slug = Some(slug[..slug.floor_char_boundary(SLUG_BYTES)].trim_end_matches('-'))
        .filter(|slug| !slug.is_empty())
        .unwrap_or("turn");
    format!(
        "agents/{agent}/turns/{}-{}-{slug}.md",
        turn.created.strftime("%Y-%m/%Y%m%dT%H%M%S%.3fZ"),
        turn.id
    )
}

pub fn plain(turn: &Turn, agent: &str, provider: &str) -> Document {
    let (mut document, title) = (Document::default(), title_of(turn));
    let trigger = match turn.trigger {
        Trigger::Prompt => "prompt",
        Trigger::Notification => "notification",
        Trigger::Shell => "shell",
        Trigger::Unknown => "unknown",
    };
    let clean =
        |text: &Option<String>| Value::One(text.as_ref().map(|text| redact::preview(text, 200)));
    let one = |text: &str| Value::One(Some(text.to_owned()));
    for (key, value) in [
        ("format", one("1")),
        ("id", one(&turn.id)),
        ("title", one(&title)),
        ("topics", Value::Many(Vec::new())),
        ("agent", one(agent)),
        ("provider", one(provider)),
        ("session", clean(&turn.context.session)),
        ("branch", clean(&turn.context.branch)),
        ("created", one(&format!("{:.3}", turn.created))),
        ("trigger", one(trigger)),
        ("continues", Value::One(turn.continues.clone())),
        ("ending", Value::One(turn.ending.map(|ending| ending.to_string()))),
        ("files", Value::Many(turn.files.clone())),
        ("summary", one("plain")),
    ] {
        document.set(key, value);
    }
    let cut_short = match turn.ending {
        Some(Ending::Interrupted) => "The developer interrupted this turn.\n\n",
        Some(Ending::Failed) => "This turn failed with an API error.\n\n",
        Some(Ending::MidTool | Ending::UserLast | Ending::AskedUser) => {
            "This turn stopped before a final response.\n\n"
        }
        _ => "",
    };
    let commands: Vec<String> = turn
        .commands
        .iter()
        .map(|command| format!("    {}", command.replace('\n', "\n    ")))
        .collect();
    let sections = [
        (
            if turn.trigger == Trigger::Notification { NOTIFICATION } else { REQUEST },
            quoted(&turn.request),
        ),
        (RESPONSE, quoted(&turn.response())),
        (
            ERROR,
            quoted(
                turn.error
                    .as_deref()
                    .filter(|_| turn.ending == Some(Ending::Failed))
                    .unwrap_or_default(),
            ),
        ),
        (COMMANDS, commands.join("\n\n")),
    ];
    let sections: Vec<String> = sections
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(heading, text)| format!("## {heading}\n\n{text}\n"))
        .collect();
    document.body = format!("# {title}\n\n{PLAIN_RECORD}\n\n{cut_short}{}", sections.join("\n"));
    document
}

fn quoted(text: &str) -> String {
    text.lines()
        .map(|line| format!("> {line}").trim_end().to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}

/// A section's text, without its heading and quote marks.
pub fn unquoted(section: &str) -> String {
    section
        .lines()
        .skip(1)
        .map(|line| line.strip_prefix("> ").or(line.strip_prefix('>')).unwrap_or(line))
        .collect::<Vec<_>>()
        .join("\n")
        .trim()
        .to_owned()
}

pub fn plain_part(document: &Document) -> Option<&str> {
    document.body.rfind(&format!("\n{PLAIN_RECORD}\n")).map(|at| &document.body[at + 1..])
}

pub fn with_summary(
    document: &Document,
    summary: &Summary,
    unverified: Vec<String>,
) -> Option<Document> {
    let mut summarised = Document {
        fields: document.fields.clone(),
        body: format!("{}\n\n{}", summary.markdown, plain_part(document)?),
    };
    summarised.set_text("title", Some(&summary.title));
    summarised.set("topics", Value::Many(summary.topics.clone()));
    summarised.set_text("summary", Some("model"));
    if !unverified.is_empty() {
        summarised.set("unverified", Value::Many(unverified));
    }
    Some(summarised)
}
