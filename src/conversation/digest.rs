//! The bounded, redacted view of a conversation that a model is shown, and how it ends.

use std::collections::VecDeque;
use std::sync::Arc;

use super::question;
use crate::protocol::Ending;
use crate::redact::{Redacted, Redactor};
use crate::transcript::hidden::{self, HostMessages};

/// The most characters in a one-line view of a prompt or a question.
pub const PREVIEW_CHARS: usize = 240;
const MOST_LINES: usize = 14;
const LINE_CHARS: usize = 700;
const TOTAL_CHARS: usize = 6000;
/// How much of a long prompt's start is kept. Of a message only the end is, since that has its conclusion.
const PROMPT_START_CHARS: usize = 200;
const TOOL_OR_ERROR_CHARS: usize = 120;
/// In a host's entries, the tools that put something to the user.
const ASKING_TOOLS: [&str; 2] = ["AskUserQuestion", "ExitPlanMode"];

#[derive(Clone, Debug, PartialEq)]
struct DigestLine {
    /// Counts every line that there has been.
    number: u64,
    text: Arc<Redacted>,
    /// A tool's line with its command or file, which a person is shown and a model is not.
    call: Option<Arc<Redacted>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Digest {
    newest: VecDeque<DigestLine>,
    /// These two keep a place however many tools followed.
    last_prompt: Option<DigestLine>,
    last_message: Option<DigestLine>,
    line_count: u64,
    ending: Option<Ending>,
    question: Option<Redacted>,
}

impl Digest {
    /// Entries that a host translated itself. Those in any other form, and hidden turns, are dropped.
    pub fn of_entries<'a>(
        entries: impl IntoIterator<Item = &'a str>,
        host_messages: &HostMessages,
        redactor: &Redactor,
    ) -> Self {
        let mut digest = Self::default();
        let mut is_hiding = false;
        for entry in entries.into_iter().map(str::trim) {
            let (tag, text) = entry.split_once(char::is_whitespace).unwrap_or((entry, ""));
            if tag != "[user]" {
                if !is_hiding {
                    digest.add_agents_entry(tag, text, redactor);
                }
            } else if hidden::is_marked(text) {
                is_hiding = true;
            } else if host_messages.is_catch_up(text) {
                is_hiding = false;
            } else if !host_messages.is_from_host(text) && !text.is_empty() {
                is_hiding = false;
                digest.add_prompt(&redactor.redact(text));
            }
        }
        digest
    }

    fn add_agents_entry(&mut self, tag: &str, text: &str, redactor: &Redactor) {
        match tag {
            "[assistant]" => self.add_message(&redactor.redact(text), redactor),
            "[tool]" if !text.is_empty() => {
                // Whatever follows the name is the tool's input.
                let name =
                    text.trim_start().split([' ', '\n', '\t', '(']).next().unwrap_or_default();
                self.add_tool(&redactor.redact(name));
                if ASKING_TOOLS.contains(&name) {
                    self.ending = Some(Ending::AskedUser);
                    self.question = None;
                }
            }
            "[error]" => self.add_error(&redactor.redact(text)),
            "[interrupted]" if text.is_empty() => self.add_interrupt(),
            _ => {}
        }
    }

    pub fn add_prompt(&mut self, prompt: &Redacted) {
        self.ending = Some(Ending::UserLast);
        if let Some(line) = long_line("[user] ", prompt, PROMPT_START_CHARS) {
            self.last_prompt = Some(self.push(line, Ending::UserLast));
        }
    }

    pub fn add_message(&mut self, message: &Redacted, redactor: &Redactor) {
        let Some(line) = long_line("[assistant] ", message, 0) else { return };
        let question = question::closing_question(message);
        self.question = question.map(|question| redactor.preview(&question, PREVIEW_CHARS));
        let ending =
            if self.question.is_some() { Ending::AssistantAsked } else { Ending::Statement };
        self.last_message = Some(self.push(line, ending));
    }

    pub fn add_tool(&mut self, name: &Redacted) {
        self.push(tagged("[tool] ", &name.one_line(TOOL_OR_ERROR_CHARS)), Ending::MidTool);
    }

    /// `summary` is the tool's name and what it acts on.
    pub fn add_call(&mut self, name: &Redacted, summary: &Redacted) {
        self.add_tool(name);
        if let Some(line) = self.newest.back_mut() {
            line.call = Some(Arc::new(tagged("[tool] ", &summary.one_line(TOOL_OR_ERROR_CHARS))));
        }
    }

    pub fn add_error(&mut self, message: &Redacted) {
        self.push(tagged("[error] ", &message.one_line(TOOL_OR_ERROR_CHARS)), Ending::Failed);
    }

    /// Goes back to the lines of `earlier`, and keeps only how the exchange ends now.
    pub fn restore_lines(&mut self, earlier: Self) {
        *self = Self { ending: self.ending, question: self.question.take(), ..earlier };
    }

    pub fn add_interrupt(&mut self) {
        self.push(Redacted::literal("[interrupted]"), Ending::Interrupted);
    }

    /// The question is the CLI's and not the agent's, so it adds no line.
    pub fn end_asking(&mut self, question: Redacted) {
        self.ending = Some(Ending::AskedUser);
        self.question = Some(question);
    }

    fn push(&mut self, text: Redacted, ending: Ending) -> DigestLine {
        let line = DigestLine { number: self.line_count, text: Arc::new(text), call: None };
        self.line_count += 1;
        self.ending = Some(ending);
        if self.newest.len() == MOST_LINES {
            self.newest.pop_front();
        }
        self.newest.push_back(line.clone());
        line
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ending
    }

    /// What the newest message or the CLI asks, if the conversation ends with that.
    pub fn question(&self) -> Option<&Redacted> {
        let asks = matches!(self.ending, Some(Ending::AssistantAsked | Ending::AskedUser));
        if asks { self.question.as_ref() } else { None }
    }

    /// Whether anybody has said anything. Tools and errors alone tell a model nothing.
    pub fn has_substance(&self) -> bool {
        self.last_prompt.is_some() || self.last_message.is_some()
    }

    /// Whether older entries could no longer change it.
    pub fn is_full(&self) -> bool {
        self.newest.len() == MOST_LINES && self.last_prompt.is_some() && self.last_message.is_some()
    }

    /// Its tool lines name their commands and files, so it is not for a model.
    pub fn render_with_calls(&self) -> Option<Redacted> {
        let mut digest = self.clone();
        for line in &mut digest.newest {
            if let Some(call) = line.call.take() {
                line.text = call;
            }
        }
        digest.render()
    }

    pub fn render(&self) -> Option<Redacted> {
        if !self.has_substance() {
            return None;
        }
        let by_importance =
            self.last_prompt.iter().chain(&self.last_message).chain(self.newest.iter().rev());
        let mut chosen: Vec<&DigestLine> = Vec::new();
        let mut chars = 0;
        for line in by_importance {
            if chosen.iter().any(|taken| taken.number == line.number) {
                continue;
            }
            chars += line.text.chars().count();
            let newlines = chosen.len();
            if chosen.len() == MOST_LINES || chars + newlines > TOTAL_CHARS {
                break;
            }
            chosen.push(line);
        }
        chosen.sort_by_key(|line| line.number);
        Some(Redacted::join(chosen.iter().map(|line| &*line.text), "\n"))
    }
}

fn tagged(tag: &'static str, text: &Redacted) -> Redacted {
    let mut line = Redacted::literal(tag);
    line.push(text);
    line
}

/// On one line, so that no text can pass for another entry. `None` if there is no text.
fn long_line(tag: &'static str, text: &Redacted, start_chars: usize) -> Option<Redacted> {
    let whole = text.one_line(text.len());
    if whole.is_empty() {
        return None;
    }
    let end_chars = LINE_CHARS - tag.len() - start_chars - "…".chars().count();
    Some(tagged(tag, &whole.clip_middle(start_chars, end_chars)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_person_is_shown_what_a_tool_acts_on() {
        let mut digest = Digest::default();
        digest.add_prompt(&Redacted::literal("Go"));
        digest.add_call(&Redacted::literal("Bash"), &Redacted::literal("Bash make"));
        assert_eq!(digest.render().unwrap().as_str(), "[user] Go\n[tool] Bash");
        assert_eq!(digest.render_with_calls().unwrap().as_str(), "[user] Go\n[tool] Bash make");
    }

    fn rendered(entries: &[String]) -> Vec<String> {
        let digest = Digest::of_entries(
            entries.iter().map(String::as_str),
            &HostMessages::default(),
            &Redactor::default(),
        );
        digest.render().unwrap_or_default().lines().map(str::to_owned).collect()
    }

    #[test]
    fn the_newest_prompt_and_message_outlast_any_number_of_tools() {
        let mut entries =
            vec!["[user] old".to_owned(), "[user] fix it".into(), "[assistant] On it.".into()];
        entries.extend((0..40).map(|number| format!("[tool] T{number}")));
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
