//! Tells what a person typed from what AgentMux, or another agent, wrote in a user's record.

use crate::transcript::Kind;
use crate::transcript::hidden::{self, HostMessages};
use crate::transcript::json::{self, Fields};

const PREFIXES: [&str; 5] =
    ["# Session Context", "[JEKT:", "[BROADCAST:", "[AgentMux]", "[SUPERVISOR:"];
const ATTACHMENT_TAGS: [&str; 2] = ["attached_files", "attached_images"];

pub fn host_messages() -> HostMessages {
    HostMessages {
        prefixes: PREFIXES.into(),
        catch_up_prefixes: vec!["AgentMux catch-up: "],
        amenders: vec![amend_prompt],
    }
}

/// Newer records say who wrote them, and which notes were added. Older ones have only their words.
fn amend_prompt(record: &[u8], kind: &mut Kind) {
    let Kind::Prompt(prompt) = kind else { return };
    let record = String::from_utf8_lossy(record);
    let about: Fields =
        json::object::<Fields>(record.trim()).unwrap_or_default().get("amx").object();
    let author = about.get("origin").get("kind").word();
    let is_from_person = matches!(author, "" | "user") || author.contains("broadcast");
    if !is_from_person || is_late_message(&prompt.text) {
        *kind = Kind::Notification(hidden::FROM_HOST.to_owned());
        return;
    }
    let notes: Vec<String> = about.get("notes").parse().unwrap_or_default();
    for text in [Some(&mut prompt.text), prompt.own_words.as_mut()].into_iter().flatten() {
        let typed = text.trim_end().strip_suffix(notes.join("\n").trim_end()).unwrap_or(text);
        if !notes.is_empty() && !typed.trim().is_empty() {
            text.truncate(typed.trim_end().len());
        }
    }
    if let Some(typed) = without_attachments(prompt.own_words.as_ref().unwrap_or(&prompt.text)) {
        prompt.own_words = Some(typed.to_owned());
    }
}

/// One that had to wait starts with `(sent 10:02, delivered 10:07) `.
fn is_late_message(text: &str) -> bool {
    let rest = text.strip_prefix("(sent ").and_then(|rest| rest.split_once(") "));
    rest.is_some_and(|(_, message)| PREFIXES.iter().any(|prefix| message.starts_with(prefix)))
}

/// `None` if it ends in no list of them.
fn without_attachments(text: &str) -> Option<&str> {
    let before_list = ATTACHMENT_TAGS.iter().find_map(|tag| {
        let (before, _) =
            text.trim_end().strip_suffix(&format!("</{tag}>"))?.rsplit_once(&format!("<{tag}>"))?;
        Some(before.trim_end())
    })?;
    Some(without_attachments(before_list).unwrap_or(before_list))
}
