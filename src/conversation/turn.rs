//! Gathers events into turns, in bounded memory. All text in a turn is redacted.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::phase::Phase;
use super::question;
use crate::protocol::Ending;
use crate::transcript::{Context, Event, Finality, Kind, ToolCall};
use crate::{redact, text};

/// How much of a long text's head and tail is kept.
const REQUEST_KEPT: (usize, usize) = (8000, 4000);
const RESPONSE_KEPT: (usize, usize) = (12_000, 6000);
const CALL_CHARS: usize = 2000;
const ALL_CALLS_CHARS: usize = 40_000;
const COMMANDS_KEPT: usize = 60;
const FILES_KEPT: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Trigger {
    Prompt,
    Notification,
    Shell,
    /// The transcript does not show what started it.
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct Turn {
    pub id: String,
    pub offset: u64,
    pub continues: Option<String>,
    pub trigger: Trigger,
    pub context: Context,
    /// Every folder that it worked in.
    pub folders: Vec<PathBuf>,
    pub created: Timestamp,
    /// The time and the place of its newest record.
    pub last: (Timestamp, u64),
    /// How many events it has. It grows with a late continuation, and a copy has no more.
    pub extent: u32,
    pub title: String,
    pub request: String,
    pub ending: Option<Ending>,
    pub error: Option<String>,
    pub commands: Vec<String>,
    pub files: Vec<String>,
    /// Each tool call's name and input, never its result.
    pub calls: Vec<String>,
    pub call_count: usize,
    calls_chars: usize,
    /// Texts that ended the turn, and those since its last tool call.
    concluded: String,
    trailing: String,
    narration: String,
}

impl Turn {
    /// The final response; in a turn that was cut short, the last thing said.
    pub fn response(&self) -> String {
        let mut response = self.concluded.clone();
        append(&mut response, &self.trailing, RESPONSE_KEPT);
        if response.is_empty() { self.narration.clone() } else { response }
    }

    fn take(&mut self, kind: Kind) {
        match kind {
            Kind::Prompt(prompt) => {
                self.ask(Trigger::Prompt, &prompt.text, prompt.own_words.as_deref());
                self.ending = Some(Ending::UserLast);
            }
            Kind::Notification(text) => self.ask(Trigger::Notification, &text, text.lines().next()),
            Kind::Shell(line) => self.ask(Trigger::Shell, &format!("! {line}"), None),
            Kind::Text { text, finality } => {
                let text = redact::redact(&text);
                self.ending = Some(if question::closing_question(&text).is_some() {
                    Ending::AssistantAsked
                } else {
                    Ending::Statement
                });
                append(&mut self.trailing, &text, RESPONSE_KEPT);
                if finality == Finality::Final {
                    append(&mut self.concluded, &std::mem::take(&mut self.trailing), RESPONSE_KEPT);
                }
            }
            Kind::ToolCall(call) => self.call(*call),
            Kind::Interrupt => self.ending = Some(Ending::Interrupted),
            Kind::Error(message) => {
                (self.ending, self.error) =
                    (Some(Ending::Failed), Some(redact::preview(&message, 500)))
            }
            _ => return,
        }
        self.extent += 1;
    }

    fn ask(&mut self, trigger: Trigger, request: &str, title: Option<&str>) {
        if self.extent == 0 {
            // Redacting a part alone could miss a private passage that spans it.
            let title = title.filter(|_| !request.to_ascii_lowercase().contains("<private>"));
            (self.trigger, self.title) = (trigger, redact::preview(title.unwrap_or(request), 80));
        }
        append(&mut self.request, &redact::redact(request), REQUEST_KEPT);
    }

    fn call(&mut self, call: ToolCall) {
        self.ending =
            Some(if call.question.is_some() { Ending::AskedUser } else { Ending::MidTool });
        self.call_count += 1;
        if !self.trailing.is_empty() {
            self.narration = std::mem::take(&mut self.trailing);
        }
        let command = call.command.map(|command| {
            text::clip_middle(redact::redact(&command).trim(), 800, 200).into_owned()
        });
        if let Some(command) = command.filter(|command| {
            self.commands.len() < COMMANDS_KEPT && !self.commands.contains(command)
        }) {
            self.commands.push(command);
        }
        for file in &call.files {
            let within = file
                .strip_prefix(self.context.cwd.as_deref().unwrap_or(Path::new("")))
                .unwrap_or(file);
            let file = redact::preview(&within.to_string_lossy(), 500);
            if self.files.len() < FILES_KEPT && !self.files.contains(&file) {
                self.files.push(file);
            }
        }
        if self.calls_chars < ALL_CALLS_CHARS {
            let input = serde_json::from_str(&call.input).map_or_else(
                |_| redact::redact(&call.input).into_owned(),
                |input| redact::json(input).to_string(),
            );
            let line = format!("{} {input}", redact::preview(&call.name, 100));
            let line =
                text::clip(&line, CALL_CHARS.min(ALL_CALLS_CHARS - self.calls_chars)).into_owned();
            self.calls_chars += line.chars().count() + 1;
            self.calls.push(line);
        }
    }
}

fn append(whole: &mut String, more: &str, (front, back): (usize, usize)) {
    *whole =
        text::clip_middle(format!("{whole}\n\n{}", more.trim()).trim(), front, back).into_owned();
}

pub struct Turns {
    provider: &'static str,
    context: Context,
    phase: Phase,
    current: Option<Turn>,
    previous: Option<String>,
    open_tools: usize,
}

impl Turns {
    /// `previous` is the id of the turn before the first that will be read.
    pub fn new(provider: &'static str, context: Context, previous: Option<String>) -> Self {
        Self { provider, context, phase: Phase::Between, current: None, previous, open_tools: 0 }
    }

    /// Returns the turn before, when `event` opens a new one. `written` stands in for a missing time.
    pub fn apply(&mut self, event: Event, written: Timestamp) -> Option<Turn> {
        let at = event.at.unwrap_or(written);
        let finished = self.phase.advance(&event.kind).then(|| self.open(&event, at)).flatten();
        match &event.kind {
            Kind::Context(context) => {
                self.context = context.clone().or(std::mem::take(&mut self.context))
            }
            Kind::ToolCall(_) => self.open_tools += 1,
            Kind::ToolResult { .. } => self.open_tools = self.open_tools.saturating_sub(1),
            _ => {}
        }
        if let Some(turn) = self.current.as_mut().filter(|_| self.phase != Phase::Between) {
            let extent = turn.extent;
            turn.take(event.kind);
            if turn.extent > extent {
                turn.last = (at, event.offset);
                let folder = self.context.cwd.as_ref().filter(|folder| {
                    !turn.folders.contains(folder) && turn.folders.len() < FILES_KEPT
                });
                turn.folders.extend(folder.cloned());
            }
        }
        finished
    }

    fn open(&mut self, opener: &Event, at: Timestamp) -> Option<Turn> {
        let session = self.context.session.as_deref().unwrap_or_default();
        let key = opener.id.clone().unwrap_or_else(|| format!("{session}\n{}", opener.offset));
        let id = text::hash(format!("{}\n{key}", self.provider), 16);
        let continues = self
            .previous
            .replace(id.clone())
            .filter(|_| matches!(opener.kind, Kind::Notification(_)));
        self.open_tools = 0;
        // Files sort by this, so turns with the same time still get their order.
        let just_after = self
            .current
            .as_ref()
            .and_then(|before| before.created.checked_add(Duration::from_millis(1)).ok());
        let at = just_after
            .filter(|after| (0..1000).contains(&after.duration_since(at).as_millis()))
            .map_or(at, |after| after.max(at));
        self.current.replace(Turn {
            id,
            offset: opener.offset,
            continues,
            context: self.context.clone(),
            created: at,
            ..Turn::default()
        })
    }

    pub fn latest(&self) -> Option<&Turn> {
        self.current.as_ref()
    }

    /// Whether the transcript itself says that the latest turn is over.
    pub fn is_closed(&self) -> bool {
        !self.phase.is_open()
    }

    /// Whether the latest turn ends in a text and leaves no tool open.
    pub fn is_resting(&self) -> bool {
        matches!(self.phase, Phase::Resting(_)) && self.open_tools == 0
    }
}
