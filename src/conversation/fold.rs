//! Folds events into what is known of a conversation, in bounded memory. All text in it is redacted.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::phase::Phase;
use super::roster::Roster;
use super::titles::{self, LONGEST_TITLE};
use super::{Digest, PREVIEW};
use crate::protocol::Ending;
use crate::transcript::{Context, Event, Kind, Prompt, SubagentNews, ToolCall};
use crate::{redact, text};

const OPEN_TOOLS_KEPT: usize = 64;
const EDITS_KEPT: usize = 64;
const REWINDS_KEPT: usize = 16;
const PROMPTS_PER_TITLE: u64 = 3;

#[derive(Clone, Debug, PartialEq)]
struct OpenTool {
    id: String,
    summary: String,
    asks: bool,
    edits: Vec<PathBuf>,
}

/// Something that may start a task.
#[derive(Debug, PartialEq)]
pub enum Happening {
    TitleDue { message: String },
    BackgroundCommand { call: String, command: String },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conversation {
    pub context: Context,
    pub digest: Digest,
    pub first_prompt: Option<String>,
    pub last_prompt: Option<String>,
    pub provider_title: Option<String>,
    pub custom_title: Option<String>,
    pub last_activity: Option<Timestamp>,
    pub roster: Arc<Roster>,
    /// Files that were changed, and when, oldest first.
    pub edits: Vec<(PathBuf, Timestamp)>,
    pub phase: Phase,
    /// Where the hidden turn that is under way began.
    pub hidden_from: Option<u64>,
    /// Where the newest ordinary input is.
    pub input_at: Option<u64>,
    /// The same, for what the person typed.
    pub prompt_at: Option<u64>,
    /// Where the newest thing was said or done. Results and end markers do not count.
    pub said_at: Option<u64>,
    /// Where the newest turn began.
    pub turn_at: Option<u64>,
    /// Where the newest part of the conversation is.
    pub moved_at: Option<u64>,
    /// The same, for what shows that a wait is over; with its time.
    pub progress: Option<(u64, Option<Timestamp>)>,
    open_tools: Vec<OpenTool>,
    substantial_prompts: u64,
    /// The digest and the last prompt as they were before each of the latest prompts.
    before_prompts: Vec<Arc<(Digest, Option<String>)>>,
}

impl Conversation {
    pub fn starting_with(context: Context) -> Self {
        Self { context, ..Self::default() }
    }

    /// Takes over what was said in another transcript, but none of its positions.
    pub fn go_on_from(&mut self, before: Self) {
        (self.digest, self.first_prompt, self.last_prompt) =
            (before.digest, before.first_prompt, before.last_prompt);
    }

    /// `written` stands in for the time of a record that has none.
    pub fn apply(&mut self, event: Event, written: Timestamp) -> Option<Happening> {
        let at = event.at.unwrap_or(written);
        if self.phase.advance(&event.kind) {
            (self.turn_at, self.hidden_from) = (Some(event.offset), None);
            self.open_tools.clear();
        }
        if !matches!(
            event.kind,
            Kind::Context(_) | Kind::Title { .. } | Kind::Subagent(_) | Kind::Hidden
        ) {
            (self.moved_at, self.last_activity) = (Some(event.offset), Some(at));
            if !matches!(event.kind, Kind::ToolResult { .. } | Kind::TurnEnd { .. }) {
                self.said_at = Some(event.offset);
            }
            if !matches!(event.kind, Kind::ToolCall(_) | Kind::Text { .. }) {
                self.progress = Some((event.offset, event.at));
            }
        }
        match event.kind {
            Kind::Context(context) => self.context = context.or(std::mem::take(&mut self.context)),
            Kind::Prompt(prompt) => {
                (self.input_at, self.prompt_at) = (Some(event.offset), Some(event.offset));
                return self.prompt(&prompt);
            }
            Kind::Notification(_) => self.input_at = Some(event.offset),
            Kind::Text { text, .. } => self.digest.assistant(&text),
            Kind::ToolCall(call) => return self.tool_call(*call),
            Kind::ToolResult { call, failed } => self.tool_result(&call, failed, at),
            Kind::Interrupt => self.digest.interrupted(),
            Kind::Error(message) => self.digest.error(&message),
            Kind::Title { text, custom: true } => {
                self.custom_title = Some(redact::preview(&text, LONGEST_TITLE))
            }
            Kind::Title { text, custom: false } => {
                self.provider_title = Some(redact::preview(&text, LONGEST_TITLE))
            }
            Kind::Subagent(news) => self.hear(news, at),
            Kind::Rewind { prompts: 0 } => {}
            Kind::Rewind { prompts } => {
                let kept = self.before_prompts.len().checked_sub(prompts);
                let undone = self
                    .before_prompts
                    .drain(kept.unwrap_or(0)..)
                    .next()
                    .filter(|_| kept.is_some());
                (self.digest, self.last_prompt) =
                    undone.map(Arc::unwrap_or_clone).unwrap_or_default();
            }
            Kind::Hidden => self.hidden_from = Some(event.offset),
            Kind::Cleared => {
                *self =
                    Self { moved_at: self.moved_at, ..Self::starting_with(self.context.clone()) }
            }
            Kind::Shell(_) | Kind::TurnEnd { .. } | Kind::Input(_) => {}
        }
        if !self.phase.is_open() {
            self.open_tools.clear();
        }
        None
    }

    pub fn hear(&mut self, news: SubagentNews, at: Timestamp) {
        if self.roster.concerns(&news) {
            Arc::make_mut(&mut self.roster).hear(news, at);
        }
    }

    fn prompt(&mut self, prompt: &Prompt) -> Option<Happening> {
        if !prompt.mid_turn {
            self.before_prompts.push(Arc::new((self.digest.clone(), self.last_prompt.clone())));
            self.before_prompts.drain(..self.before_prompts.len().saturating_sub(REWINDS_KEPT));
        }
        self.digest.user(&prompt.text);
        let preview = redact::preview(prompt.own_words.as_ref().unwrap_or(&prompt.text), PREVIEW);
        if preview.is_empty() {
            return None;
        }
        let substantial = titles::is_substantial(&preview);
        self.substantial_prompts += u64::from(substantial);
        self.first_prompt.get_or_insert_with(|| preview.clone());
        self.last_prompt = Some(preview);
        let due = substantial && self.substantial_prompts.is_multiple_of(PROMPTS_PER_TITLE);
        due.then(|| Happening::TitleDue {
            message: text::clip_middle(&redact::redact(&prompt.text), 1200, 300).into_owned(),
        })
    }

    fn tool_call(&mut self, call: ToolCall) -> Option<Happening> {
        self.digest.tool(&call.name);
        let summary = redact::preview(&call.summary(), PREVIEW);
        let cwd = self.context.cwd.clone().unwrap_or_default();
        let edits = call
            .files
            .iter()
            .filter(|_| call.edits)
            .take(EDITS_KEPT)
            .map(|file| redact::preview(&cwd.join(file).to_string_lossy(), 1024).into())
            .collect();
        self.open_tools.push(OpenTool {
            id: call.id.clone(),
            summary,
            asks: call.question.is_some(),
            edits,
        });
        self.open_tools.drain(..self.open_tools.len().saturating_sub(OPEN_TOOLS_KEPT));
        let command = call.command.filter(|_| call.unexplained)?;
        Some(Happening::BackgroundCommand {
            call: call.id,
            command: redact::preview(&command, 1000),
        })
    }

    fn tool_result(&mut self, call: &str, failed: bool, at: Timestamp) {
        let Some(open) = self.open_tools.iter().position(|tool| tool.id == call) else { return };
        for file in self.open_tools.remove(open).edits.into_iter().filter(|_| !failed) {
            self.edits.retain(|(known, _)| *known != file);
            self.edits.push((file, at));
        }
        self.edits.drain(..self.edits.len().saturating_sub(EDITS_KEPT));
    }

    pub fn ending(&self) -> Option<Ending> {
        match self.digest.ending() {
            Some(Ending::MidTool) if self.open_tools.iter().any(|tool| tool.asks) => {
                Some(Ending::AskedUser)
            }
            ending => ending,
        }
    }

    pub fn has_open_tool(&self) -> bool {
        !self.open_tools.is_empty()
    }

    /// The question or the call that the user would have to answer first.
    pub fn pending(&self) -> Option<&str> {
        let tool = self.open_tools.iter().find(|tool| tool.asks).or(self.open_tools.first());
        tool.map(|tool| tool.summary.as_str())
    }
}
