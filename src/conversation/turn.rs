//! Gathers events into turns, in bounded memory.

use std::mem;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::identity::{self, Aliases};
use super::phase::Phase;
use super::question;
use crate::protocol::Ending;
use crate::redact::{Redacted, Redactor, private};
use crate::transcript::{Context, Event, Finality, Format, Kind, ToolCall};

/// How many characters are kept of each end of a long text.
#[derive(Clone, Copy)]
struct Kept {
    front: usize,
    back: usize,
}

const REQUEST_KEPT: Kept = Kept { front: 8000, back: 4000 };
const RESPONSE_KEPT: Kept = Kept { front: 12_000, back: 6000 };
const COMMAND_KEPT: Kept = Kept { front: 800, back: 200 };
const TITLE_CHARS: usize = 80;
const ERROR_CHARS: usize = 500;
const PATH_CHARS: usize = 500;
const TOOL_NAME_CHARS: usize = 100;
const CALL_CHARS: usize = 2000;
const ALL_CALLS_CHARS: usize = 40_000;
const MOST_COMMANDS: usize = 60;
const MOST_FILES: usize = 100;
const MOST_FOLDERS: usize = 100;
const MOST_TOUCHED_PATHS: usize = 1000;
/// File names give the time to the millisecond.
const SMALLEST_TIME_STEP: Duration = Duration::from_millis(1);
/// A turn that is dated further than this before the last one follows a change of the clock.
const LARGEST_TIME_SHIFT_MILLIS: i128 = 1000;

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
    pub aliases: Aliases,
    /// Where the record that opens it lies.
    pub offset: u64,
    /// The id of the turn before, if a notification opened this one.
    pub continues: Option<String>,
    pub trigger: Trigger,
    /// As the transcript gives it, and so not redacted.
    pub context: Context,
    /// Every folder that it worked in.
    pub folders: Vec<PathBuf>,
    /// The full paths that its tool calls read or changed. They are not redacted, and never stored.
    pub touched_paths: Vec<PathBuf>,
    pub created: Timestamp,
    pub last_record_at: Timestamp,
    pub last_record_offset: u64,
    /// How many events it has. It grows with a late continuation, and a copy has no more.
    pub extent: u32,
    pub title: Redacted,
    pub request: Redacted,
    pub ending: Option<Ending>,
    pub error: Option<Redacted>,
    pub commands: Vec<Redacted>,
    pub files: Vec<Redacted>,
    /// The name and input of each tool call that there was room for, and never its result.
    pub calls: Vec<Redacted>,
    pub call_count: usize,
    calls_chars: usize,
    /// The texts that the transcript marks as final.
    final_text: Redacted,
    /// The texts since the last tool call or final text.
    trailing_text: Redacted,
    /// The last texts that a tool call followed.
    narration: Redacted,
}

impl Turn {
    /// The final response; in a turn that was cut short, the last thing said.
    pub fn response(&self) -> Redacted {
        let mut response = self.final_text.clone();
        append(&mut response, &self.trailing_text, RESPONSE_KEPT);
        if response.is_empty() { self.narration.clone() } else { response }
    }

    /// Whether the last thing in it that the agent did was to speak.
    pub fn ends_in_text(&self) -> bool {
        !self.trailing_text.is_empty()
    }

    /// Whether it is only the end of a turn, as a fork copies after a compaction. That shows in a
    /// session file by the missing opener, but a stream may lack openers anyway.
    pub fn is_fragment(&self, format: &Format) -> bool {
        self.trigger == Trigger::Unknown && !format.is_stream()
    }

    /// Returns whether the event is one that counts toward the turn's extent.
    fn add_event(&mut self, kind: Kind, redactor: &Redactor) -> bool {
        match kind {
            Kind::Prompt(prompt) => {
                let title = prompt.own_words.as_deref();
                self.add_request(Trigger::Prompt, &prompt.text, title, redactor);
                self.ending = Some(Ending::UserLast);
            }
            Kind::Notification(text) => {
                self.add_request(Trigger::Notification, &text, text.lines().next(), redactor);
            }
            Kind::Shell(line) => {
                self.add_request(Trigger::Shell, &format!("! {line}"), None, redactor);
            }
            Kind::Text { text, finality } => self.add_text(&redactor.redact(&text), finality),
            Kind::ToolCall(call) => self.add_call(&call, redactor),
            Kind::Question(_) => self.ending = Some(Ending::AskedUser),
            // They do not count toward the extent, or a turn that was recorded without them would seem to have grown.
            Kind::UserWords(words) => {
                append(&mut self.request, &redactor.redact(&words), REQUEST_KEPT);
                return false;
            }
            Kind::Interrupt => self.ending = Some(Ending::Interrupted),
            Kind::Error(message) | Kind::Retry(message) => {
                self.ending = Some(Ending::Failed);
                self.error = Some(redactor.preview(&message, ERROR_CHARS));
            }
            _ => return false,
        }
        self.extent += 1;
        true
    }

    /// `title` is the part of the request that names the turn best, if that is not all of it.
    fn add_request(
        &mut self,
        trigger: Trigger,
        request: &str,
        title: Option<&str>,
        redactor: &Redactor,
    ) {
        if self.extent == 0 {
            // Redacting a part alone could miss a private passage that spans it.
            let title = match title {
                Some(title) if !private::has_tag(request) => title,
                _ => request,
            };
            self.trigger = trigger;
            self.title = redactor.preview(title, TITLE_CHARS);
        }
        append(&mut self.request, &redactor.redact(request), REQUEST_KEPT);
    }

    fn add_text(&mut self, text: &Redacted, finality: Finality) {
        let asks = question::closing_question(text).is_some();
        self.ending = Some(if asks { Ending::AssistantAsked } else { Ending::Statement });
        append(&mut self.trailing_text, text, RESPONSE_KEPT);
        if finality == Finality::Final {
            append(&mut self.final_text, &mem::take(&mut self.trailing_text), RESPONSE_KEPT);
        }
    }

    fn add_call(&mut self, call: &ToolCall, redactor: &Redactor) {
        let asks = call.question.is_some();
        self.ending = Some(if asks { Ending::AskedUser } else { Ending::MidTool });
        self.call_count += 1;
        if !self.trailing_text.is_empty() {
            self.narration = mem::take(&mut self.trailing_text);
        }
        if let Some(command) = &call.command {
            let command = redactor.redact(command).trimmed();
            let command = command.clip_middle(COMMAND_KEPT.front, COMMAND_KEPT.back);
            add_once(&mut self.commands, &command, MOST_COMMANDS);
        }
        let folder = self.context.cwd.as_deref().unwrap_or(Path::new(""));
        for file in &call.files {
            let relative = file.strip_prefix(folder).unwrap_or(file).to_string_lossy();
            add_once(&mut self.files, &redactor.preview(&relative, PATH_CHARS), MOST_FILES);
        }
        if self.calls_chars < ALL_CALLS_CHARS {
            let room = CALL_CHARS.min(ALL_CALLS_CHARS - self.calls_chars);
            let line = describe_call(call, redactor).clip(room);
            self.calls_chars += line.chars().count() + "\n".len();
            self.calls.push(line);
        }
    }
}

fn describe_call(call: &ToolCall, redactor: &Redactor) -> Redacted {
    let name = redactor.preview(&call.name, TOOL_NAME_CHARS);
    let input = match serde_json::from_str(&call.input) {
        Ok(input) => redactor.json_text(input),
        Err(_) => redactor.redact(&call.input),
    };
    Redacted::join([&name, &input], " ")
}

fn add_once<Item: Clone + PartialEq>(list: &mut Vec<Item>, item: &Item, most: usize) {
    if list.len() < most && !list.contains(item) {
        list.push(item.clone());
    }
}

/// Adds a paragraph, and cuts the middle out of what has grown too long.
fn append(whole: &mut Redacted, paragraph: &Redacted, kept: Kept) {
    whole.push_literal("\n\n");
    whole.push(&paragraph.trimmed());
    *whole = whole.trimmed().clip_middle(kept.front, kept.back);
}

/// Takes a transcript's events in order, and holds only the latest turn.
pub struct Turns {
    provider: &'static str,
    redactor: Redactor,
    context: Context,
    phase: Phase,
    latest: Option<Turn>,
    /// The id of the latest turn, which may have ended before the reading began.
    latest_id: Option<String>,
    open_tools: usize,
}

impl Turns {
    /// `previous` is the id of the turn before the first that will be read.
    pub fn new(
        provider: &'static str,
        context: Context,
        previous: Option<String>,
        redactor: &Redactor,
    ) -> Self {
        Self {
            provider,
            redactor: redactor.clone(),
            context,
            phase: Phase::Between,
            latest: None,
            latest_id: previous,
            open_tools: 0,
        }
    }

    /// Returns the turn before, when `event` opens a new one. `written_at` stands in for a missing time.
    pub fn apply(&mut self, event: Event, written_at: Timestamp) -> Option<Turn> {
        let at = event.at.unwrap_or(written_at);
        let opens_turn = self.phase.advance(&event.kind);
        let finished = if opens_turn { self.open(&event, at) } else { None };
        match &event.kind {
            Kind::Context(context) => {
                self.context = context.clone().or(mem::take(&mut self.context));
            }
            Kind::ToolCall(_) => self.open_tools += 1,
            Kind::ToolResult { .. } => self.open_tools = self.open_tools.saturating_sub(1),
            _ => {}
        }
        if self.phase != Phase::Between {
            self.add_to_latest(event, at);
        }
        finished
    }

    fn add_to_latest(&mut self, event: Event, at: Timestamp) {
        let Some(turn) = &mut self.latest else { return };
        turn.aliases.add(&event);
        if let Kind::ToolCall(call) = &event.kind {
            for path in call.full_paths(self.context.cwd.as_deref()) {
                add_once(&mut turn.touched_paths, &path, MOST_TOUCHED_PATHS);
            }
        }
        let has_grown = turn.add_event(event.kind, &self.redactor);
        if !has_grown {
            return;
        }
        turn.last_record_at = at;
        turn.last_record_offset = event.offset;
        if let Some(folder) = &self.context.cwd {
            add_once(&mut turn.folders, folder, MOST_FOLDERS);
        }
    }

    /// Returns the turn that the new one replaces.
    fn open(&mut self, opener: &Event, at: Timestamp) -> Option<Turn> {
        let id = identity::id_of(self.provider, self.context.session.as_deref(), opener);
        let previous_id = self.latest_id.replace(id.clone());
        let is_notification = matches!(opener.kind, Kind::Notification(_));
        let created = match &self.latest {
            Some(previous) => time_after(previous.created, at),
            None => at,
        };
        self.open_tools = 0;
        self.latest.replace(Turn {
            aliases: Aliases::starting_at(opener, &id),
            id,
            offset: opener.offset,
            continues: if is_notification { previous_id } else { None },
            context: self.context.clone(),
            created,
            ..Turn::default()
        })
    }

    pub fn latest(&self) -> Option<&Turn> {
        self.latest.as_ref()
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

/// Files sort by time, so a turn that has the same time as the one before is dated just after it.
fn time_after(previous_at: Timestamp, claimed_at: Timestamp) -> Timestamp {
    let Ok(earliest_at) = previous_at.checked_add(SMALLEST_TIME_STEP) else { return claimed_at };
    let shift_millis = earliest_at.duration_since(claimed_at).as_millis();
    if shift_millis < LARGEST_TIME_SHIFT_MILLIS { earliest_at.max(claimed_at) } else { claimed_at }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_is_dated_after_the_one_before_unless_the_clock_was_set_back() {
        let at = |millis| Timestamp::from_millisecond(millis).unwrap();
        for (claimed, expected) in [(9000, 9000), (5000, 5001), (4002, 5001), (4001, 4001)] {
            assert_eq!(time_after(at(5000), at(claimed)), at(expected), "{claimed}");
        }
    }
}
