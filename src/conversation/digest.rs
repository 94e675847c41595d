//! The bounded, redacted view of a conversation that a model is shown, and how it ends.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{PREVIEW, question};
use crate::protocol::Ending;
use crate::transcript::hidden;
use crate::{redact, text};

const ENTRIES: usize = 14;
const ENTRY_CHARS: usize = 700;
const TOTAL_CHARS: usize = 6000;
const PROMPT_HEAD_CHARS: usize = 200;
const ERROR_CHARS: usize = 120;

#[derive(Clone, Debug, PartialEq)]
struct Entry {
    position: u64,
    line: Arc<str>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Digest {
    newest: VecDeque<Entry>,
    /// These two keep a place however many tools followed.
    prompt: Option<Entry>,
    message: Option<Entry>,
    count: u64,
    ending: Option<Ending>,
    question: Option<String>,
}

impl Digest {
    /// Entries that a host translated itself. Those in any other form, and hidden turns, are dropped.
    pub fn of_entries<'a>(entries: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut digest, mut hiding) = (Self::default(), false);
        for entry in entries.into_iter().map(str::trim) {
            match entry.split_once(char::is_whitespace).unwrap_or((entry, "")) {
                ("[user]", text) if hidden::is_marked(text) => hiding = true,
                ("[user]", text) if crate::sources::reading::host_messages().is_catch_up(text) => {
                    hiding = false
                }
                ("[user]", text)
                    if !crate::sources::reading::host_messages().is_from_host(text)
                        && !text.is_empty() =>
                {
                    hiding = false;
                    digest.user(text);
                }
                _ if hiding => {}
                ("[assistant]", text) => digest.assistant(text),
                ("[tool]", name) if !name.is_empty() => {
                    // Whatever follows the name is the tool's input.
                    let name =
                        name.trim_start().split([' ', '\n', '\t', '(']).next().unwrap_or_default();
                    digest.tool(name);
                    if matches!(name, "AskUserQuestion" | "ExitPlanMode") {
                        digest.ending = Some(Ending::AskedUser);
                    }
                }
                ("[error]", text) => digest.error(text),
                ("[interrupted]", "") => digest.interrupted(),
                _ => {}
            }
        }
        digest
    }

    pub fn user(&mut self, prompt: &str) {
        let line = long_entry("[user] ", &redact::redact(prompt), PROMPT_HEAD_CHARS);
        self.ending = Some(Ending::UserLast);
        if let Some(line) = line {
            self.prompt = Some(self.push(line, Ending::UserLast));
        }
    }

    pub fn assistant(&mut self, message: &str) {
        let message = redact::redact(message);
        if let Some(line) = long_entry("[assistant] ", &message, 0) {
            self.question = question::closing_question(&message)
                .map(|question| text::one_line(&question, PREVIEW));
            let ending =
                if self.question.is_some() { Ending::AssistantAsked } else { Ending::Statement };
            self.message = Some(self.push(line, ending));
        }
    }

    pub fn tool(&mut self, name: &str) {
        self.push(format!("[tool] {}", redact::preview(name, ERROR_CHARS)), Ending::MidTool);
    }

    pub fn error(&mut self, message: &str) {
        self.push(format!("[error] {}", redact::preview(message, ERROR_CHARS)), Ending::Failed);
    }

    pub fn interrupted(&mut self) {
        self.push("[interrupted]".into(), Ending::Interrupted);
    }

    fn push(&mut self, line: String, ending: Ending) -> Entry {
        let entry = Entry { position: self.count, line: line.into() };
        self.count += 1;
        self.ending = Some(ending);
        self.newest.push_back(entry.clone());
        self.newest.drain(..self.newest.len().saturating_sub(ENTRIES));
        entry
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ending
    }

    /// What the newest message asks, if the conversation ends with it.
    pub fn question(&self) -> Option<&str> {
        self.question.as_deref().filter(|_| self.ending == Some(Ending::AssistantAsked))
    }

    pub fn has_substance(&self) -> bool {
        self.prompt.is_some() || self.message.is_some()
    }

    /// Whether older entries could no longer change it.
    pub fn is_full(&self) -> bool {
        self.newest.len() == ENTRIES && self.prompt.is_some() && self.message.is_some()
    }

    pub fn render(&self) -> Option<String> {
        let mut chosen: Vec<&Entry> = Vec::new();
        let mut room = TOTAL_CHARS + 1;
        for entry in self.prompt.iter().chain(&self.message).chain(self.newest.iter().rev()) {
            if !chosen.iter().any(|taken| taken.position == entry.position) {
                let Some(left) = room
                    .checked_sub(entry.line.chars().count() + 1)
                    .filter(|_| chosen.len() < ENTRIES)
                else {
                    break;
                };
                room = left;
                chosen.push(entry);
            }
        }
        chosen.sort_by_key(|entry| entry.position);
        self.has_substance()
            .then(|| chosen.iter().map(|entry| &*entry.line).collect::<Vec<_>>().join("\n"))
    }
}

/// On one line, so that no text can pass for another entry. The end of a message holds its conclusion.
fn long_entry(tag: &str, redacted: &str, front: usize) -> Option<String> {
    let line = text::one_line(redacted, usize::MAX / 8);
    let back = ENTRY_CHARS - tag.len() - front - 1;
    (!line.is_empty()).then(|| format!("{tag}{}", text::clip_middle(&line, front, back)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(entries: &[String]) -> Vec<String> {
        let digest = Digest::of_entries(entries.iter().map(String::as_str));
        digest.render().unwrap_or_default().lines().map(str::to_owned).collect()
    }

    #[test]
    fn the_newest_prompt_and_message_outlast_any_number_of_tools() {
        let mut entries =
            vec!["[user] old".to_owned(), "[user] fix it".into(), "[assistant] On it.".into()];
        entries.extend((0..40).map(|n| format!("[tool] T{n}")));
        let lines = rendered(&entries);
        assert_eq!(lines.len(), 14);
        assert_eq!(lines[..3], ["[user] fix it", "[assistant] On it.", "[tool] T28"]);
    }

    #[test]
    fn long_entries_keep_their_end_within_the_caps() {
        let body = format!("START{}END", "é".repeat(5000));
        let entries: Vec<String> = (0..7)
            .flat_map(|_| [format!("[user] {body}"), format!("[assistant] {body}")])
            .collect();
        let lines = rendered(&entries);
        assert_eq!(lines.len(), 8);
        assert!(lines.iter().all(|line| line.chars().count() == 700 && line.ends_with("END")));
        assert!(lines[6].starts_with("[user] START") && lines[7].starts_with("[assistant] …é"));
    }

    #[test]
    fn only_prompts_and_messages_are_substance() {
        assert!(
            rendered(&[
                "[tool] Bash".into(),
                "[error] 500".into(),
                "[system] hi".into(),
                "hi".into()
            ])
            .is_empty()
        );
    }
}
