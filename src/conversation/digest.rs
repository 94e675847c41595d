//! The bounded, redacted view of a conversation that a model is shown, and how it ends.

use std::collections::VecDeque;
use std::sync::Arc;

use super::question;
use super::tool_run::ToolRun;
use crate::protocol::Ending;
use crate::redact::{Redacted, Redactor};
use crate::transcript::hidden::{self, HostMessages};

/// The most characters in a one-line view of a prompt or a question.
pub const PREVIEW_CHARS: usize = 240;
const MOST_LINES: usize = 14;
const LINE_CHARS: usize = 700;
const TOTAL_CHARS: usize = 6000;
/// How much of a long text's start is kept. The rest goes to its end, which has its conclusion.
const START_CHARS: usize = 200;
const ERROR_CHARS: usize = 120;
/// In a host's entries, the tools that put something to the user.
const ASKING_TOOLS: [&str; 2] = ["AskUserQuestion", "ExitPlanMode"];

#[derive(Clone, Debug, PartialEq)]
struct DigestLine {
    /// Counts every line that there has been.
    number: u64,
    content: Content,
}

#[derive(Clone, Debug, PartialEq)]
enum Content {
    Text(Arc<Redacted>),
    Tools(Arc<ToolRun>),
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
                let shown = redactor.redact(name);
                self.add_call(&shown, &shown);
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
        if let Some(line) = long_line("[user] ", prompt) {
            self.last_prompt = Some(self.push(line, Ending::UserLast));
        }
    }

    pub fn add_message(&mut self, message: &Redacted, redactor: &Redactor) {
        let Some(line) = long_line("[assistant] ", message) else { return };
        let question = question::closing_question(message);
        self.question = question.map(|question| redactor.preview(&question, PREVIEW_CHARS));
        let ending =
            if self.question.is_some() { Ending::AssistantAsked } else { Ending::Statement };
        self.last_message = Some(self.push(line, ending));
    }

    /// `summary` is the tool's name and what it acts on.
    pub fn add_call(&mut self, name: &Redacted, summary: &Redacted) {
        if let Some(DigestLine { content: Content::Tools(run), .. }) = self.newest.back_mut() {
            Arc::make_mut(run).add(name, summary);
            self.ending = Some(Ending::MidTool);
            return;
        }
        let mut run = ToolRun::default();
        run.add(name, summary);
        self.push_content(Content::Tools(Arc::new(run)), Ending::MidTool);
    }

    pub fn add_error(&mut self, message: &Redacted) {
        self.push(tagged("[error] ", &message.one_line(ERROR_CHARS)), Ending::Failed);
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
        self.push_content(Content::Text(Arc::new(text)), ending)
    }

    fn push_content(&mut self, content: Content, ending: Ending) -> DigestLine {
        let line = DigestLine { number: self.line_count, content };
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
        self.render_tools_as(ToolRun::calls)
    }

    pub fn render(&self) -> Option<Redacted> {
        self.render_tools_as(|run| vec![run.names()])
    }

    fn render_tools_as(&self, lines_of: fn(&ToolRun) -> Vec<Redacted>) -> Option<Redacted> {
        if !self.has_substance() {
            return None;
        }
        let is_kept = |line: &&DigestLine| {
            self.last_prompt.iter().chain(&self.last_message).any(|kept| kept.number == line.number)
        };
        let others = self.newest.iter().rev().filter(|line| !is_kept(line));
        let by_importance = self.last_prompt.iter().chain(&self.last_message).chain(others);
        let candidates = by_importance.flat_map(|line| {
            let texts = match &line.content {
                Content::Text(text) => vec![Redacted::clone(text)],
                Content::Tools(run) => lines_of(run),
            };
            texts.into_iter().rev().map(|text| ShownLine { number: line.number, text })
        });
        let mut chosen = Vec::new();
        let mut chars = 0;
        for line in candidates.take(MOST_LINES) {
            chars += line.text.chars().count();
            let newlines = chosen.len();
            if chars + newlines > TOTAL_CHARS {
                break;
            }
            chosen.push(line);
        }
        // The lines of a run share a number, and were chosen last first.
        chosen.reverse();
        chosen.sort_by_key(|line| line.number);
        Some(Redacted::join(chosen.iter().map(|line| &line.text), "\n"))
    }
}

struct ShownLine {
    number: u64,
    text: Redacted,
}

fn tagged(tag: &'static str, text: &Redacted) -> Redacted {
    Redacted::join([&Redacted::literal(tag), text], "")
}

/// On one line, so that no text can pass for another entry. `None` if there is no text.
fn long_line(tag: &'static str, text: &Redacted) -> Option<Redacted> {
    let whole = text.one_line(text.len());
    if whole.is_empty() {
        return None;
    }
    let end_chars = LINE_CHARS - tag.len() - START_CHARS - "…".chars().count();
    Some(tagged(tag, &whole.clip_middle(START_CHARS, end_chars)))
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
    fn a_run_of_tools_is_one_line_for_a_model_and_its_last_calls_for_a_person() {
        let redactor = Redactor::default();
        let mut digest = Digest::default();
        digest.add_prompt(&Redacted::literal("Go"));
        for (number, name) in "Read Read Edit Read Bash Edit Edit Bash".split(' ').enumerate() {
            digest.add_call(&redactor.redact(name), &redactor.redact(&format!("{name} {number}")));
        }
        digest.add_message(&Redacted::literal("Done."), &redactor);
        assert_eq!(
            digest.render().unwrap().as_str(),
            "[user] Go\n[tool] Read ×3, Edit ×3, Bash ×2\n[assistant] Done."
        );
        assert_eq!(
            digest.render_with_calls().unwrap().as_str(),
            "[user] Go\n[tool] 2 earlier\n[tool] Edit 2\n[tool] Read 3\n[tool] Bash 4\n\
            [tool] Edit 5\n[tool] Edit 6\n[tool] Bash 7\n[assistant] Done."
        );
    }

    #[test]
    fn many_tools_push_nothing_out() {
        let mut entries = vec!["[user] old".to_owned(), "[user] fix it".into()];
        entries.extend((0..40).map(|number| format!("[tool] T{number}")));
        assert_eq!(
            rendered(&entries),
            ["[user] old", "[user] fix it", "[tool] 35 earlier, T35, T36, T37, T38, T39"]
        );
    }

    #[test]
    fn the_newest_prompt_and_message_outlast_any_number_of_other_lines() {
        let mut entries =
            vec!["[user] old".to_owned(), "[user] fix it".into(), "[assistant] On it.".into()];
        entries.extend((0..40).map(|number| format!("[error] E{number}")));
        let lines = rendered(&entries);
        assert_eq!(lines.len(), 14);
        assert_eq!(lines[..3], ["[user] fix it", "[assistant] On it.", "[error] E28"]);
    }

    #[test]
    fn long_entries_keep_both_ends_within_the_caps() {
        let body = format!("START{}END", "é".repeat(5000));
        let entries: Vec<String> = (0..7)
            .flat_map(|_| [format!("[user] {body}"), format!("[assistant] {body}")])
            .collect();
        let lines = rendered(&entries);
        assert_eq!(lines.len(), 8);
        assert!(lines.iter().all(|line| line.chars().count() == 700 && line.ends_with("END")));
        assert!(lines[6].starts_with("[user] START") && lines[7].starts_with("[assistant] START"));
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
