//! Recognises the messages that a compression writes, which look like new turns.
//!
//! To compress, Gemini CLI sets the chat up again and writes a summary as the user. It then replays the
//! turns that it keeps, under new ids, and ends with an edit that removes all the old messages.

use jiff::Timestamp;

use super::records::Record;
use crate::transcript::Event;
use crate::transcript::format::Output;

/// The model is asked to wrap its summary in one of these, but does not always do so.
const SUMMARY_TAGS: [&str; 2] = ["<state_snapshot>", "<scratchpad>"];
/// A replay is written all at once, so a message that is later than this is a new one.
const LONGEST_REPLAY_MILLIS: i128 = 1000;

/// What a message looks like by itself.
#[derive(Clone, Copy, PartialEq)]
pub enum MessageForm {
    TaggedSummary,
    User,
    /// A reply that is made of parts. A live reply is one string.
    CopiedReply,
    /// A live reply or a notice, which no replay contains.
    Live,
}

impl MessageForm {
    pub fn of(message: &Record, texts: &[String]) -> Self {
        match message.kind.word() {
            "user" if texts.first().is_some_and(|text| has_summary_tag(text)) => {
                Self::TaggedSummary
            }
            "user" => Self::User,
            "gemini" if message.content.is_array() => Self::CopiedReply,
            _ => Self::Live,
        }
    }
}

fn has_summary_tag(text: &str) -> bool {
    SUMMARY_TAGS.iter().any(|tag| text.trim_start().starts_with(tag))
}

#[derive(Default)]
pub struct Compression {
    /// The chat has just been set up again, so the next message may be a summary with no tag.
    is_after_restart: bool,
    /// That message's events, until the next record shows whether it was a prompt.
    held: Vec<Event>,
    replay: Option<Replay>,
}

struct Replay {
    began_at: Option<Timestamp>,
}

impl Replay {
    fn is_over_at(&self, time: Option<Timestamp>) -> bool {
        let Some(began_at) = self.began_at else { return false };
        time.is_some_and(|time| time.duration_since(began_at).as_millis() > LONGEST_REPLAY_MILLIS)
    }
}

impl Compression {
    pub fn is_replaying(&self) -> bool {
        self.replay.is_some()
    }

    pub fn may_be_under_way(&self) -> bool {
        self.is_replaying() || !self.held.is_empty()
    }

    /// Starts or ends a replay as the next message shows, and gives out what was wrongly held back.
    pub fn note_message(&mut self, form: MessageForm, out: &mut Output) {
        let held_was_summary = form == MessageForm::CopiedReply && !self.held.is_empty();
        if form == MessageForm::TaggedSummary || held_was_summary {
            self.replay = Some(Replay { began_at: out.at });
            self.discard_held();
        }
        self.release_held(out);
        if let Some(replay) = &self.replay
            && (form == MessageForm::Live || replay.is_over_at(out.at))
        {
            self.end_replay();
        }
    }

    /// An edit ends a replay. One that sets the session's id has set the chat up again.
    pub fn note_edit(&mut self, edit: &Record) {
        self.end_replay();
        self.is_after_restart = edit.set.get("sessionId").exists();
    }

    pub fn end_replay(&mut self) {
        self.replay = None;
    }

    /// Whether this is the first message since the chat was set up again. It says so only once.
    pub fn take_restart(&mut self) -> bool {
        std::mem::take(&mut self.is_after_restart)
    }

    pub fn hold(&mut self, events: Vec<Event>) {
        self.held = events;
    }

    pub fn release_held(&mut self, out: &mut Output) {
        out.events.append(&mut self.held);
    }

    pub fn discard_held(&mut self) {
        self.held.clear();
    }
}
