//! Folds events into what is known of a conversation, in bounded memory.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::checkpoints::{Checkpoint, Checkpoints};
use super::digest::{Digest, PREVIEW_CHARS};
use super::effort::{Effort, Weight};
use super::loops::Loops;
use super::offsets::{self, Offsets};
use super::open_calls::{OpenCall, OpenCalls};
use super::phase::Phase;
use super::progress::Progress;
use super::recent_turns::RecentTurns;
use super::roster::Roster;
use super::shells::Shells;
use super::titles::{self, LONGEST_TITLE, TitleCandidates};
use super::usage::Meter;
use crate::protocol::Ending;
use crate::redact::{Redacted, Redactor};
use crate::transcript::{CallStatus, Context, Event, Kind, Prompt, SubagentNews, ToolCall};

const EDITS_KEPT: usize = 64;
const PROMPTS_PER_TITLE: u64 = 3;
const LONGEST_PATH: usize = 1024;
const LONGEST_BACKGROUND_COMMAND: usize = 1000;

/// Something in a conversation that may start a model task.
#[derive(Debug, PartialEq)]
pub enum TaskTrigger {
    TitleDue { prompt: Redacted },
    BackgroundCommand { call: String, command: Redacted },
}

#[derive(Clone, Debug, PartialEq)]
pub struct EditedFile {
    /// Redacted.
    pub path: PathBuf,
    pub at: Timestamp,
}

/// The turns whose words the policy has kept from a conversation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Withheld {
    pub turns: u64,
    /// If the latest turn is one: the time of the last activity before it.
    pub since: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conversation {
    pub context: Context,
    pub digest: Digest,
    pub titles: TitleCandidates,
    pub last_prompt: Option<Redacted>,
    /// The time of the last prompt.
    pub prompted_at: Option<Timestamp>,
    pub last_activity: Option<Timestamp>,
    pub roster: Arc<Roster>,
    pub shells: Shells,
    pub open_calls: OpenCalls,
    /// Oldest first.
    pub edits: Vec<EditedFile>,
    pub phase: Phase,
    pub offsets: Offsets,
    pub withheld: Withheld,
    pub meter: Meter,
    pub progress: Progress,
    pub recent_turns: RecentTurns,
    /// That of the newest turn.
    pub effort: Effort,
    /// Some turn has been more than trivial.
    pub has_subject: bool,
    /// A substantial prompt counts toward a title once its turn is more than trivial.
    uncounted_prompt: Option<Redacted>,
    substantial_prompts: u64,
    checkpoints: Checkpoints,
}

impl Conversation {
    pub fn starting_with(context: Context) -> Self {
        Self { context, ..Self::default() }
    }

    /// Takes over what was said in another transcript, but none of its offsets. `undone` is the
    /// rest of that transcript.
    pub fn go_on_from(&mut self, before: Self, undone: Range<u64>) {
        self.prompted_at = before.prompted_at;
        self.titles.take_back(undone, None);
        self.digest = before.digest;
        self.titles.first_prompt = before.titles.first_prompt;
        self.last_prompt = before.last_prompt;
        self.has_subject = before.has_subject;
        self.withheld.turns = before.withheld.turns;
    }

    /// For a conversation that was taken up in the middle, and whose start has been read apart.
    pub fn take_opening(&mut self, opening: Self) {
        self.titles.first_prompt = opening.titles.first_prompt.or(self.titles.first_prompt.take());
        if opening.withheld.turns > 0 {
            // The CLI made its title of that turn, and only repeats it later.
            self.titles.provided = None;
            self.withheld.turns = self.withheld.turns.max(opening.withheld.turns);
        }
    }

    /// `written_at` stands in for the time of a record that has none.
    pub fn apply(
        &mut self,
        event: Event,
        written_at: Timestamp,
        redactor: &Redactor,
    ) -> Option<TaskTrigger> {
        let trigger = self.add_event(event, written_at, redactor);
        if self.effort.weight() == Weight::Trivial {
            return trigger;
        }
        self.has_subject = true;
        trigger.or_else(|| self.count_prompt())
    }

    fn add_event(
        &mut self,
        event: Event,
        written_at: Timestamp,
        redactor: &Redactor,
    ) -> Option<TaskTrigger> {
        let at = event.at.unwrap_or(written_at);
        let opens_turn = self.phase.advance(&event.kind);
        if opens_turn {
            self.offsets.open_turn(event.offset);
            self.progress = Progress::default();
            self.effort = Effort::default();
            self.uncounted_prompt = None;
        }
        self.progress.follow_requests(&event.kind, at);
        if opens_turn || !self.phase.is_open() {
            self.open_calls = OpenCalls::default();
        }
        self.offsets.advance(&event);
        if offsets::moves_conversation(&event.kind) {
            self.last_activity = Some(at);
        }
        match event.kind {
            Kind::Prompt(prompt) => {
                self.note_prompt(&prompt, event.offset, at);
                self.add_prompt(&prompt, redactor);
            }
            Kind::ToolCall(call) => return self.add_tool_call(*call, redactor),
            Kind::Context(context) => self.context = context.or(std::mem::take(&mut self.context)),
            Kind::Text { text, .. } => self.add_text(&redactor.redact(&text), redactor),
            Kind::ToolResult { call, status } => match self.open_calls.close(&call) {
                Some(tool) if matches!(status, CallStatus::Failed | CallStatus::Refused) => {
                    self.progress.loops.note_failure(tool.likeness, tool.summary);
                }
                Some(tool) if status == CallStatus::Succeeded => self.note_success(tool, at),
                _ => {}
            },
            Kind::ApprovalAsked(call) => self.open_calls.ask_approval(&call, redactor),
            Kind::ApprovalSettled(id) => self.open_calls.settle_approval(&id),
            Kind::Question(text) => self.digest.end_asking(redactor.preview(&text, PREVIEW_CHARS)),
            Kind::Interrupt => self.digest.add_interrupt(),
            Kind::Error(message) | Kind::Retry(message) => {
                let message = redactor.redact(&message);
                self.digest.add_error(&message);
                self.progress.error = Some(message.one_line(PREVIEW_CHARS));
            }
            Kind::Usage(usage) => self.meter.add(usage, redactor),
            Kind::Title { text, custom: true } => {
                self.titles.custom = Some(redactor.preview(&text, LONGEST_TITLE));
            }
            Kind::Title { text, custom: false } => {
                self.titles.provide(redactor.preview(&text, LONGEST_TITLE));
            }
            Kind::Subagent(news) => self.add_subagent_news(news, at, redactor),
            Kind::TakenBack { from_offset } => self.take_back(from_offset..event.offset),
            Kind::BackgroundShell(shell) => self.shells.start(shell, at),
            Kind::Cleared => self.clear(),
            Kind::Notification(text) => self.effort.add_request(&text),
            Kind::CallNews(news) => self.effort.has_remarks |= news.has_users_words(),
            Kind::Shell(_)
            | Kind::Hidden
            | Kind::TurnEnd { .. }
            | Kind::Rewind { .. }
            | Kind::Request(_)
            | Kind::Input(_) => {}
        }
        None
    }

    pub fn begin_withholding(&mut self) {
        if self.withheld.since.is_none() {
            self.withheld.turns += 1;
            self.withheld.since = Some(self.last_activity.unwrap_or_default());
        }
    }

    pub fn add_subagent_news(&mut self, news: SubagentNews, at: Timestamp, redactor: &Redactor) {
        if let Some(id) = &news.id
            && news.state.is_some()
        {
            self.shells.end(id);
        }
        // Every tool's result comes as such news, and most must not cost a copy of the roster.
        if self.roster.is_concerned_by(&news) {
            Arc::make_mut(&mut self.roster).add_news(news, at, redactor);
        }
    }

    fn add_prompt(&mut self, prompt: &Prompt, redactor: &Redactor) {
        let whole = redactor.redact(&prompt.text);
        self.effort.add_request(&whole);
        self.digest.add_prompt(&whole);
        let preview = match &prompt.own_words {
            Some(_) => redactor.preview(prompt.naming_words(), PREVIEW_CHARS),
            None => whole.one_line(PREVIEW_CHARS),
        };
        if preview.is_empty() {
            return;
        }
        if titles::is_substantial(&preview) {
            self.recent_turns.note_prompt_was_substantial();
            self.uncounted_prompt = Some(titles::excerpt_to_name(&whole));
        }
        self.titles.first_prompt.get_or_insert_with(|| preview.clone());
        self.last_prompt = Some(preview);
    }

    fn count_prompt(&mut self) -> Option<TaskTrigger> {
        let prompt = self.uncounted_prompt.take()?;
        self.substantial_prompts += 1;
        let is_due = self.substantial_prompts.is_multiple_of(PROMPTS_PER_TITLE);
        if is_due { Some(TaskTrigger::TitleDue { prompt }) } else { None }
    }

    fn add_text(&mut self, text: &Redacted, redactor: &Redactor) {
        self.digest.add_message(text, redactor);
        if !text.trim().is_empty() {
            self.effort.response_chars = text.chars().count();
            self.progress.reply = Some(text.one_line(PREVIEW_CHARS));
        }
    }

    fn add_tool_call(&mut self, call: ToolCall, redactor: &Redactor) -> Option<TaskTrigger> {
        self.effort.calls += 1;
        self.effort.commands += usize::from(call.command.is_some());
        self.effort.has_changed_files |= call.edits || !call.effects.changed.is_empty();
        let mut edits = Vec::new();
        if call.edits {
            let cwd = self.context.cwd.clone().unwrap_or_default();
            for file in call.files.iter().take(EDITS_KEPT) {
                let path = redactor.preview(&cwd.join(file).to_string_lossy(), LONGEST_PATH);
                edits.push(PathBuf::from(path.as_str()));
            }
        }
        let open = OpenCall::new(&call, edits, redactor);
        self.digest.add_call(&redactor.redact(&call.name), &open.summary);
        self.open_calls.add(open);
        if !call.unexplained {
            return None;
        }
        let command = redactor.preview(&call.command?, LONGEST_BACKGROUND_COMMAND);
        Some(TaskTrigger::BackgroundCommand { call: call.id, command })
    }

    fn note_success(&mut self, tool: OpenCall, at: Timestamp) {
        if tool.edits.is_empty() {
            self.progress.loops.note_success(tool.likeness);
        } else {
            // A test that fails again after a change is work, and no loop.
            self.progress.loops = Loops::default();
            self.note_edits(tool.edits, at);
        }
    }

    fn note_edits(&mut self, paths: Vec<PathBuf>, at: Timestamp) {
        for path in paths {
            self.edits.retain(|known| known.path != path);
            self.edits.push(EditedFile { path, at });
        }
        self.edits.drain(..self.edits.len().saturating_sub(EDITS_KEPT));
    }

    fn note_prompt(&mut self, prompt: &Prompt, offset: u64, at: Timestamp) {
        if !prompt.mid_turn {
            self.checkpoints.push(Checkpoint {
                offset,
                digest: self.digest.clone(),
                last_prompt: self.last_prompt.clone(),
                prompted_at: self.prompted_at,
                first_prompt: self.titles.first_prompt.clone(),
                provided_title: self.titles.provided.clone(),
            });
        }
        self.prompted_at = Some(at);
        self.titles.prompt_offset = offset;
        self.recent_turns.note_prompt(offset);
    }

    fn take_back(&mut self, stretch: Range<u64>) {
        self.recent_turns.take_back_from(stretch.start);
        self.uncounted_prompt = None;
        self.effort = Effort::default();
        let Some(restored) = self.checkpoints.take_from(stretch.start) else { return };
        self.digest = restored.digest;
        self.progress = Progress::default();
        self.meter.context_tokens = None;
        self.last_prompt = restored.last_prompt;
        self.prompted_at = restored.prompted_at;
        self.titles.first_prompt = restored.first_prompt;
        self.titles.take_back(stretch, restored.provided_title);
    }

    fn clear(&mut self) {
        let moved = self.offsets.moved;
        *self = Self::starting_with(self.context.clone());
        self.offsets.moved = moved;
        self.meter = Meter::from_the_start();
    }

    pub fn ending(&self) -> Option<Ending> {
        match self.digest.ending() {
            Some(Ending::MidTool) if self.open_calls.has_question() => Some(Ending::AskedUser),
            ending => ending,
        }
    }
}
