//! A turn: what is kept of a request and of all that came of it, in bounded memory.

mod call;
mod calls;
mod kept;
mod turns;

use std::mem;
use std::path::{Path, PathBuf};

pub use call::{Call, shown_path};
pub use calls::Calls;
use jiff::Timestamp;
pub use kept::Kept;
use kept::add_once;
pub use turns::Turns;

use super::identity::Aliases;
use super::question;
use crate::protocol::Ending;
use crate::redact::{MASK, Redacted, Redactor, private};
use crate::text;
use crate::transcript::{
    CallFact, CallNews, CallStatus, Context, Finality, Format, Kind, Prompt, RemarkKind, ToolCall,
};

const REQUEST_KEPT: Kept = Kept { front: 8000, back: 4000 };
const RESPONSE_KEPT: Kept = Kept { front: 12_000, back: 6000 };
const PLAN_KEPT: Kept = Kept { front: 8000, back: 2000 };
const REMARK_KEPT: Kept = Kept { front: 1500, back: 500 };
const REMARKS_KEPT: Kept = Kept { front: 10, back: 20 };
const MESSAGE_KEPT: Kept = Kept { front: 1500, back: 500 };
const MESSAGES_KEPT: Kept = Kept { front: 2, back: 4 };
/// A message with fewer words only announces the next call.
const SUBSTANTIAL_WORDS: usize = 30;
const TITLE_CHARS: usize = 80;
const QUESTION_CHARS: usize = 300;
const ERROR_CHARS: usize = 500;
const MOST_FILES: usize = 100;
const MOST_COMMITS: usize = 100;

/// What the user said in refusing a call or in answering a question.
#[derive(Clone, Debug)]
pub struct Remark {
    pub kind: RemarkKind,
    /// The call or the question, on one line.
    pub about: Redacted,
    pub words: Redacted,
}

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
    /// What the user typed of the request, without what was pasted or attached.
    pub own_words: Redacted,
    pub remarks: Vec<Remark>,
    pub ending: Option<Ending>,
    pub error: Option<Redacted>,
    /// The files that its tools read or changed.
    pub files: Vec<Redacted>,
    pub calls: Calls,
    pub call_count: usize,
    /// The ids of the commits that it made.
    pub commits: Vec<Redacted>,
    /// The last plan that the user approved.
    pub plan: Option<Redacted>,
    /// The plan in the latest call that proposed one.
    proposed_plan: Option<Redacted>,
    /// The substantial texts that a tool call followed.
    messages: Vec<Redacted>,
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
        RESPONSE_KEPT.append(&mut response, &self.trailing_text);
        if response.is_empty() { self.narration.clone() } else { response }
    }

    /// The substantial things that the agent said before its response.
    pub fn messages(&self) -> &[Redacted] {
        match self.messages.split_last() {
            Some((last, earlier)) if *last == MESSAGE_KEPT.of(&self.response()) => earlier,
            _ => &self.messages,
        }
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

    /// Returns whether the event is one that counts toward the turn's extent. `folder` is where it happened.
    fn add_event(&mut self, kind: Kind, folder: Option<&Path>, redactor: &Redactor) -> bool {
        match kind {
            Kind::Prompt(prompt) => self.add_prompt(&prompt, redactor),
            Kind::Notification(text) => {
                let first_line = text.lines().next().unwrap_or_default();
                // Redacting a part alone could miss a private passage that spans it.
                let title = if private::has_tag(&text) { &text } else { first_line };
                self.add_request(Trigger::Notification, &text, title, redactor);
            }
            Kind::Shell(line) => {
                let request = format!("! {line}");
                self.add_request(Trigger::Shell, &request, &request, redactor);
            }
            Kind::Text { text, finality } => self.add_text(&redactor.redact(&text), finality),
            Kind::ToolCall(call) => self.add_call(&call, folder.unwrap_or(Path::new("")), redactor),
            Kind::Question(_) => self.ending = Some(Ending::AskedUser),
            // They do not count toward the extent, or a turn that was recorded without them would seem to have grown.
            Kind::ToolResult { call, status } => {
                self.end_call(&call, status);
                return false;
            }
            Kind::CallNews(news) => {
                self.add_news(news, redactor);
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

    fn add_prompt(&mut self, prompt: &Prompt, redactor: &Redactor) {
        let whole =
            self.add_request(Trigger::Prompt, &prompt.text, prompt.naming_words(), redactor);
        self.ending = Some(Ending::UserLast);
        let Some(own_words) = &prompt.own_words else {
            return REQUEST_KEPT.append(&mut self.own_words, &whole);
        };
        // Only the paste beside it may show that a word is a secret.
        let own_words = redactor.redact(own_words);
        if text::holds_words_of(&whole, &own_words.replace(MASK, " ")) {
            REQUEST_KEPT.append(&mut self.own_words, &own_words);
        }
    }

    /// `title` is the part of the request that names the turn best. Returns the request, redacted.
    fn add_request(
        &mut self,
        trigger: Trigger,
        request: &str,
        title: &str,
        redactor: &Redactor,
    ) -> Redacted {
        if self.extent == 0 {
            self.trigger = trigger;
            self.title = redactor.preview(title, TITLE_CHARS);
        }
        let request = redactor.redact(request);
        REQUEST_KEPT.append(&mut self.request, &request);
        request
    }

    fn add_text(&mut self, text: &Redacted, finality: Finality) {
        let asks = question::closing_question(text).is_some();
        self.ending = Some(if asks { Ending::AssistantAsked } else { Ending::Statement });
        RESPONSE_KEPT.append(&mut self.trailing_text, text);
        if finality == Finality::Final {
            RESPONSE_KEPT.append(&mut self.final_text, &mem::take(&mut self.trailing_text));
        }
    }

    fn add_call(&mut self, call: &ToolCall, folder: &Path, redactor: &Redactor) {
        let asks = call.question.is_some();
        self.ending = Some(if asks { Ending::AskedUser } else { Ending::MidTool });
        self.call_count += 1;
        if !self.trailing_text.is_empty() {
            self.narration = mem::take(&mut self.trailing_text);
            if text::word_count(&self.narration) >= SUBSTANTIAL_WORDS {
                self.messages.push(MESSAGE_KEPT.of(&self.narration));
                MESSAGES_KEPT.shorten(&mut self.messages);
            }
        }
        let first_folder = self.context.cwd.as_deref().unwrap_or(Path::new(""));
        for file in &call.files {
            add_once(&mut self.files, &shown_path(file, first_folder, redactor), MOST_FILES);
        }
        if call.proposes_plan {
            self.proposed_plan =
                call::plan_in(call).map(|plan| PLAN_KEPT.of(&redactor.redact(&plan)));
        }
        if !call.wraps_calls {
            self.calls.push(Call::new(call, folder, redactor));
        }
    }

    fn end_call(&mut self, id: &str, status: CallStatus) {
        let Some(call) = self.calls.find(id) else { return };
        call.end(status);
        if call.proposes_plan && call.status == CallStatus::Succeeded {
            self.plan = self.proposed_plan.take().or(self.plan.take());
        }
    }

    /// Any tool could return what looks like an answer or a plan, so each counts only from its own kind of call.
    fn add_news(&mut self, news: CallNews, redactor: &Redactor) {
        let call = news.call.as_deref().and_then(|id| self.calls.find(id)).cloned();
        let may_hold_plan =
            news.call.is_none() || call.as_ref().is_some_and(|call| call.proposes_plan);
        for fact in news.facts {
            match (fact, &call) {
                (CallFact::ApprovedPlan(plan), _) if may_hold_plan => {
                    self.plan = Some(PLAN_KEPT.of(&redactor.redact(&plan)));
                }
                (CallFact::Refusal(words), Some(call)) => {
                    self.add_remark(
                        RemarkKind::Refusal,
                        call.summary.clone(),
                        &redactor.redact(&words),
                    );
                }
                (CallFact::Answer { question, words }, Some(call)) if call.asks_user => {
                    let about = redactor.preview(&question, QUESTION_CHARS);
                    self.add_remark(RemarkKind::Answer, about, &redactor.redact(&words));
                }
                (CallFact::Commit(id), Some(call)) if call.command.is_some() => {
                    add_once(&mut self.commits, &redactor.redact(&id), MOST_COMMITS);
                }
                (CallFact::Ended(status), Some(call)) => self.end_call(&call.id, status),
                _ => {}
            }
        }
    }

    fn add_remark(&mut self, kind: RemarkKind, about: Redacted, words: &Redacted) {
        let words = REMARK_KEPT.of(words);
        if !words.is_empty() {
            self.remarks.push(Remark { kind, about, words });
            REMARKS_KEPT.shorten(&mut self.remarks);
        }
    }
}
