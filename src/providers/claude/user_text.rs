//! Tells what a person typed from the scaffolding that Claude Code also writes as the user.
//!
//! Older versions flag little of it, so the text itself has to be read. Starting with `<` proves
//! nothing, since a paste does, and a person may.

use crate::providers::shared::composed;
use crate::text::tagged;
use crate::transcript::{Kind, Prompt};

/// These are dropped together with what they hold.
const SCAFFOLDING_TAGS: &[&str] = &[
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
/// Older versions wrote the caveat as plain prose.
const UNTAGGED_CAVEAT: &str = "Caveat: The messages below were generated";
/// A text that starts with one of these is scaffolding as a whole.
const SCAFFOLDING_STARTS: &[&str] = &[
    UNTAGGED_CAVEAT,
    "This session is being continued from a previous conversation",
    "[panewise memory, part ",
];
const INTERRUPTS: &[&str] =
    &["[Request interrupted by user]", "[Request interrupted by user for tool use]"];
const NOTIFICATION_STARTS: &[&str] =
    &["<task-notification", "<bash-notification", "<agent-notification", "<teammate-message"];
/// These ask the agent nothing, even when output of the agent comes next.
const BUILT_IN_COMMANDS: &[&str] = &[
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

/// What the texts of a user's record amount to.
pub enum UserText {
    Prompt(Prompt),
    /// A slash command that may be a request to the agent, as `/name arguments`.
    Command(String),
    BuiltInCommand,
    Shell(String),
    Notification(String),
    Scaffolding,
}

pub fn has_interrupt(texts: &[String]) -> bool {
    texts.iter().any(|text| is_interrupt(text))
}

pub fn is_interrupt(text: &str) -> bool {
    INTERRUPTS.contains(&text.trim())
}

/// A caveat tells the model to ignore the command that comes next, which the CLI has run by itself.
pub fn has_caveat(texts: &[String]) -> bool {
    texts
        .iter()
        .any(|text| text.starts_with("<local-command-caveat>") || text.starts_with(UNTAGGED_CAVEAT))
}

/// The CLI may take a host's hidden input for a paste. The tags come off, so that it is still known.
pub fn input_event(texts: &[String]) -> Kind {
    Kind::Input(texts.iter().map(|text| unwrap_pastes(text).text).collect())
}

pub fn classify(texts: &[String]) -> UserText {
    classify_text(without_scaffolding(texts))
}

/// The same for texts that came with an image, which is a prompt even with no words.
pub fn classify_with_image(texts: &[String]) -> UserText {
    let text = without_scaffolding(texts);
    classify_text(if text.is_empty() { composed::IMAGE_ALONE.to_owned() } else { text })
}

/// What the user typed of a text in a dialog.
pub fn typed_part(text: &str) -> String {
    let prompt = unwrap_pastes(&without_scaffolding_tags(text));
    prompt.own_words.unwrap_or(prompt.text)
}

fn classify_text(text: String) -> UserText {
    if NOTIFICATION_STARTS.iter().any(|start| text.starts_with(start)) && text.contains("</") {
        return UserText::Notification(text);
    }
    if text.starts_with("<command-")
        && let Some(name) = tagged(&text, "command-name")
    {
        return command(name, tagged(&text, "command-args").unwrap_or_default());
    }
    if text.starts_with("<bash-input>")
        && let Some(line) = tagged(&text, "bash-input")
    {
        return UserText::Shell(line.to_owned());
    }
    if text.is_empty() || text.starts_with("<command-message>") {
        return UserText::Scaffolding;
    }
    UserText::Prompt(unwrap_pastes(&text))
}

fn command(name: &str, arguments: &str) -> UserText {
    // The earliest versions leave the slash out.
    let name = name.trim().trim_start_matches('/');
    if BUILT_IN_COMMANDS.contains(&name) {
        return UserText::BuiltInCommand;
    }
    let line = format!("/{name} {}", arguments.trim());
    UserText::Command(line.trim_end().to_owned())
}

/// Each text is taken by itself, since an editor's context and the prompt come in one record.
fn without_scaffolding(texts: &[String]) -> String {
    let mut kept = Vec::new();
    for text in texts {
        if is_interrupt(text) || SCAFFOLDING_STARTS.iter().any(|start| text.starts_with(start)) {
            continue;
        }
        let text = without_scaffolding_tags(text);
        if !text.is_empty() {
            kept.push(text);
        }
    }
    kept.join("\n")
}

/// Drops scaffolding that starts a line or ends the text. Within a sentence, the person is quoting a tag.
fn without_scaffolding_tags(text: &str) -> String {
    let mut kept = String::new();
    let mut rest = text;
    // Searching again for an end tag that is not there would take quadratic time.
    let mut never_closed = Vec::new();
    while let Some((before, after_bracket)) = rest.split_once('<') {
        kept.push_str(before);
        rest = after_bracket;
        let tag = match opened_scaffolding_tag(rest) {
            Some(tag) if !never_closed.contains(&tag) => tag,
            _ => {
                kept.push('<');
                continue;
            }
        };
        let Some((_, after_element)) = rest.split_once(&format!("</{tag}>")) else {
            never_closed.push(tag);
            kept.push('<');
            continue;
        };
        let is_quoted = !is_at_line_start(&kept) && !after_element.trim_start().is_empty();
        if is_quoted {
            kept.push('<');
            kept.push_str(&rest[..rest.len() - after_element.len()]);
        }
        rest = after_element;
    }
    kept.push_str(rest);
    kept.trim().to_owned()
}

fn opened_scaffolding_tag(after_bracket: &str) -> Option<&'static str> {
    SCAFFOLDING_TAGS.iter().copied().find(|tag| {
        after_bracket.strip_prefix(tag).is_some_and(|after| after.starts_with(['>', ' ']))
    })
}

fn is_at_line_start(text_so_far: &str) -> bool {
    let before_indent = text_so_far.trim_end_matches([' ', '\t']);
    before_indent.is_empty() || before_indent.ends_with('\n')
}

/// Takes the tags off what was pasted, and notes what the person wrote around it.
fn unwrap_pastes(text: &str) -> Prompt {
    let mut whole = String::new();
    let mut around = String::new();
    let mut rest = text;
    let mut has_paste = false;
    while let Some(paste) = first_paste(rest) {
        whole.extend([paste.before, paste.content]);
        around.extend([paste.before, " "]);
        rest = paste.after;
        has_paste = true;
    }
    whole.push_str(rest);
    let mut prompt = composed::prompt(whole.trim().to_owned());
    if has_paste {
        around.push_str(rest);
        prompt.own_words = Some(around.trim().to_owned());
    }
    prompt
}

struct Paste<'a> {
    before: &'a str,
    content: &'a str,
    after: &'a str,
}

/// The end tag may carry an id, as the start tag does.
fn first_paste(text: &str) -> Option<Paste<'_>> {
    let (before, in_start_tag) = text.split_once("<pasted_content")?;
    let (_, after_start_tag) = in_start_tag.split_once('>')?;
    let (content, in_end_tag) = after_start_tag.split_once("</pasted_content")?;
    let (_, after) = in_end_tag.split_once('>')?;
    Some(Paste { before, content, after })
}
