//! Tells what a person typed from the scaffolding that Claude Code also writes as the user.

use crate::text::{self, tagged};
use crate::transcript::{Kind, Prompt, SubagentNews};

/// Wrappers that are dropped together with what they hold.
const SCAFFOLDING: &[&str] = &[
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "local-command-caveat",
    "local-command-stdout",
    "local-command-stderr",
    "bash-stdout",
    "bash-stderr",
    "user-prompt-submit-hook",
    "session-start-hook",
    "post-tool-use-hook",
    "user-memory-input",
];
const NOTIFICATIONS: &[&str] =
    &["<task-notification", "<bash-notification", "<agent-notification", "<teammate-message"];
const NOT_TYPED: &[&str] =
    &["This session is being continued from a previous conversation", "[panewise memory, part "];
/// Commands that can be followed by output of the agent without having asked for it.
const BUILT_IN: &[&str] = &[
    "clear",
    "compact",
    "model",
    "cost",
    "context",
    "config",
    "status",
    "resume",
    "rename",
    "login",
    "exit",
    "usage",
    "effort",
    "permissions",
];

pub enum Typed {
    Prompt(Prompt),
    /// As `/name args`.
    Command(String),
    BuiltIn,
    Shell(String),
    Notification(String),
    Nothing,
}

pub fn is_interrupt(text: &str) -> bool {
    matches!(
        text.trim(),
        "[Request interrupted by user]" | "[Request interrupted by user for tool use]"
    )
}

pub fn is_caveat(text: &str) -> bool {
    text.starts_with("<local-command-caveat>")
        || text.starts_with("Caveat: The messages below were generated")
}

/// A host's input may have been taken for a paste, which must not disguise it.
pub fn input(texts: &[String]) -> Kind {
    Kind::Input(texts.iter().map(|text| with_pastes(text).text).collect())
}

pub fn classify(texts: &[String], has_image: bool) -> Typed {
    let is_noise = |text: &str| {
        is_interrupt(text)
            || is_caveat(text) && !text.starts_with('<')
            || NOT_TYPED.iter().any(|prefix| text.starts_with(prefix))
    };
    let peeled: Vec<String> = texts
        .iter()
        .filter(|text| !is_noise(text))
        .map(|text| peel(text))
        .filter(|text| !text.is_empty())
        .collect();
    let text = peeled.join("\n");
    if text.is_empty() {
        return if has_image { Typed::Prompt(with_pastes("[image]")) } else { Typed::Nothing };
    }
    if NOTIFICATIONS.iter().any(|tag| text.starts_with(tag)) && text.contains("</") {
        return Typed::Notification(text);
    }
    if let Some(name) = tagged(&text, "command-name").filter(|_| text.starts_with("<command-")) {
        let name = name.trim().trim_start_matches('/');
        let line = format!("/{name} {}", tagged(&text, "command-args").unwrap_or_default().trim());
        return if BUILT_IN.contains(&name) {
            Typed::BuiltIn
        } else {
            Typed::Command(line.trim_end().to_owned())
        };
    }
    match tagged(&text, "bash-input") {
        Some(line) if text.starts_with("<bash-input>") => Typed::Shell(line.to_owned()),
        _ if text.starts_with("<command-message>") => Typed::Nothing,
        _ => Typed::Prompt(with_pastes(&text)),
    }
}

/// Drops scaffolding that starts a line or ends the text. Within a sentence, the person is quoting a tag.
fn peel(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    let mut never_closed = Vec::new();
    while let Some(at) = rest.find('<') {
        kept.push_str(&rest[..at]);
        rest = &rest[at + 1..];
        let opens = |tag: &&&str| {
            rest.strip_prefix(**tag).is_some_and(|after| after.starts_with(['>', ' ']))
        };
        let Some(tag) = SCAFFOLDING.iter().find(opens).filter(|tag| !never_closed.contains(tag))
        else {
            kept.push('<');
            continue;
        };
        let starts_line =
            kept.trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|c| c == '\n');
        match rest.split_once(&format!("</{tag}>")) {
            Some((_, after)) if starts_line || after.trim_start().is_empty() => rest = after,
            Some((_, after)) => {
                kept.push('<');
                kept.push_str(&rest[..rest.len() - after.len()]);
                rest = after;
            }
            None => {
                never_closed.push(tag);
                kept.push('<');
            }
        }
    }
    (kept + rest).trim().to_owned()
}

fn with_pastes(text: &str) -> Prompt {
    let (mut whole, mut own, mut rest) = (String::new(), String::new(), text);
    while let Some((before, paste, after)) = split_paste(rest) {
        whole.extend([before, paste]);
        own.extend([before, " "]);
        rest = after;
    }
    let had_paste = rest.len() < text.len();
    let own_words = Some((own + rest).trim().to_owned()).filter(|own| had_paste && !own.is_empty());
    Prompt { text: (whole + rest).trim().to_owned(), own_words, mid_turn: false }
}

/// Both tags may carry an id.
fn split_paste(text: &str) -> Option<(&str, &str, &str)> {
    let (before, opened) = text.split_once("<pasted_content")?;
    let (paste, closing) = opened.split_once('>')?.1.split_once("</pasted_content")?;
    Some((before, paste, closing.split_once('>')?.1))
}

pub fn finished_tasks(text: &str) -> impl Iterator<Item = SubagentNews> {
    let notifications =
        text.starts_with("<task-notification>").then(|| text.split("<task-notification>"));
    notifications.into_iter().flatten().filter_map(|notification| {
        Some(SubagentNews {
            id: Some(tagged(notification, "task-id")?.to_owned()),
            alias: tagged(notification, "tool-use-id").map(str::to_owned),
            state: Some(crate::providers::shared::tools::run_state(tagged(
                notification,
                "status",
            )?)?),
            ..SubagentNews::default()
        })
    })
}

/// What happened, and what a subagent found.
pub fn notification_summary(notification: &str) -> String {
    let parts: Vec<&str> =
        ["summary", "result"].iter().filter_map(|tag| text::tagged(notification, tag)).collect();
    if parts.is_empty() { notification.to_owned() } else { parts.join("\n\n") }
}
