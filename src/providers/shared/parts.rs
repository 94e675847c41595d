//! Reads messages that are lists of parts, each a text, a thought, a tool call or a tool's response.

use crate::transcript::json::{Field, Fields};

/// A CLI wraps what it adds to a prompt in these, and may glue that to the front of the same part.
const CONTEXT_TAGS: [&str; 3] = ["hook_context", "session_context", "system-reminder"];

/// A call's error starts with one of these if the user or a policy did not let it run.
const DENIAL_STARTS: [&str; 4] = [
    "[Operation Cancelled] Reason: User denied",
    "[Operation Cancelled] Reason: User did not allow",
    "User denied execution",
    "Tool execution denied by policy",
];

pub fn is_denial(error: &str) -> bool {
    DENIAL_STARTS.iter().any(|start| error.starts_with(start))
}

/// The texts of a string or of a list of parts, without the model's thoughts.
pub fn texts(content: Field<'_>) -> Vec<String> {
    match content.string() {
        Some(whole) => vec![whole],
        None => content.items().into_iter().filter_map(text_of_part).collect(),
    }
}

fn text_of_part(part: Field<'_>) -> Option<String> {
    if let Some(text) = part.string() {
        return Some(text);
    }
    let part: Fields = part.object();
    if part.get("thought").is_true() {
        return None;
    }
    part.get("text").string()
}

/// What the user typed, which is the first text that is not context.
///
/// The texts after it are the contents of the files that it mentions.
pub fn typed_text(texts: &[String]) -> Option<String> {
    let typed = texts.iter().map(|text| without_context(text)).find(|text| !text.is_empty())?;
    Some(typed.to_owned())
}

fn without_context(text: &str) -> &str {
    let mut rest = text.trim();
    while let Some(after) = CONTEXT_TAGS.iter().find_map(|tag| after_leading_element(rest, tag)) {
        rest = after.trim_start();
    }
    rest
}

/// What follows `<tag>…</tag>`, if `text` starts with that.
fn after_leading_element<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let inside = text.strip_prefix('<')?.strip_prefix(tag)?.strip_prefix('>')?;
    let (_, after) = inside.split_once(&format!("</{tag}>"))?;
    Some(after)
}
