//! Decodes Gemini CLI's session file, which is a log of edits to a list of messages.
//!
//! A message that is written again under the same id replaces the earlier one, so only what is new in
//! it becomes events.

use super::compression::{Compression, MessageForm};
use super::records::{Call, Record};
use super::results::Results;
use super::user_text::{self, Sender};
use super::vitals;
use crate::providers::shared::parts;
use crate::providers::shared::recent_ids::RecentIds;
use crate::providers::shared::record_history::RecordHistory;
use crate::providers::shared::tools;
use crate::providers::shared::usage::{self, CountedReplies};
use crate::transcript::format::Output;
use crate::transcript::json::Field;
use crate::transcript::{Finality, Kind};

#[derive(Default)]
pub struct SessionLog {
    /// The texts, calls and results that have been decoded.
    decoded: RecentIds,
    history: RecordHistory,
    compression: Compression,
    replies: CountedReplies,
    results: Results,
    has_prompt: bool,
    /// The latest event of a message was an interrupt.
    was_cancelled: bool,
}

impl SessionLog {
    pub fn message(&mut self, message: &Record, sender: Sender, out: &mut Output) {
        let id = message.id.word();
        out.id = message.id.string();
        out.at = message.timestamp.time();
        let texts = parts::texts(message.content);
        let form = MessageForm::of(message, &texts);
        self.compression.note_message(form, out);
        if self.compression.is_replaying() {
            // A later rewind names the replayed prompts by their new ids.
            if form == MessageForm::User && !texts.is_empty() {
                self.history.note_prompt(id);
            } else {
                self.history.note_other(id);
            }
            return;
        }

        let events_before = out.events.len();
        self.push_message(message, texts, sender, out);
        let added = &out.events[events_before..];
        if let Some(last) = added.last() {
            self.was_cancelled = last.kind == Kind::Interrupt;
        }
        let is_after_restart = self.compression.take_restart();
        if added.iter().any(|event| matches!(event.kind, Kind::Prompt(_))) {
            self.has_prompt = true;
            self.results.drafted_plan = None;
            self.history.note_prompt(id);
            if is_after_restart {
                self.compression.hold(out.events.split_off(events_before));
            }
        } else {
            self.history.note_other(id);
        }
        vitals::reply(message, &mut self.replies, out);
    }

    pub fn edit(&mut self, edit: &Record, sender: Sender, out: &mut Output) {
        let removed_ids = edit.patch.get("removeIds").items();
        let new_history = edit.set.get("messages");
        let new_messages = new_history.items();
        if !self.compression.may_be_under_way() {
            let prompts = self.drop_newest(&removed_ids, &new_messages);
            if prompts > 0 {
                out.push(Kind::Rewind { prompts });
            }
        }
        // Only a compression removes several messages straight after writing one.
        if removed_ids.len() > 1 || new_history.exists() {
            self.compression.discard_held();
        } else {
            self.compression.release_held(out);
        }
        self.compression.note_edit(edit);
        if edit.rewind_to.exists() {
            self.rewind(edit.rewind_to.word(), out);
        }
        // A whole history repeats what has been decoded, unless it comes before the first prompt.
        if !self.has_prompt {
            for message in new_messages {
                self.message(&message.object(), sender, out);
            }
            self.compression.end_replay();
        }
    }

    /// Returns how many of the newest prompts an edit takes back.
    ///
    /// An edit that leaves no earlier prompt is a compression or a resume, and takes back none.
    fn drop_newest(&mut self, removed_ids: &[Field], new_messages: &[Field]) -> usize {
        if new_messages.is_empty() {
            let removed: Vec<&str> = removed_ids.iter().map(|id| id.word()).collect();
            self.history.drop_newest_among(&removed)
        } else {
            let kept: Vec<&str> = new_messages.iter().map(|kept| kept.get("id").word()).collect();
            self.history.drop_newest_except(&kept)
        }
    }

    fn rewind(&mut self, first_removed_id: &str, out: &mut Output) {
        let prompts = self.history.drop_from(first_removed_id);
        // Esc takes its prompt back too, but that turn stays: it was asked for, and was interrupted.
        let is_part_of_interrupt = self.was_cancelled && prompts <= 1;
        self.was_cancelled = false;
        if !is_part_of_interrupt {
            out.push(Kind::Rewind { prompts });
        }
    }

    fn push_message(
        &mut self,
        message: &Record,
        texts: Vec<String>,
        sender: Sender,
        out: &mut Output,
    ) {
        let text = texts.concat();
        // A message may be written with no text at first, which must not use up its id.
        let is_new = !text.trim().is_empty() && self.decoded.insert(message.id.word());
        match message.kind.word() {
            "user" if !message.content.exists() => out.is_unrecognised = true,
            "user" if is_new => push_user_message(message, texts, sender, out),
            "gemini" => {
                let calls = message.tool_calls.items();
                if is_new {
                    // A reply with no calls may yet be written again with some.
                    let finality =
                        if calls.is_empty() { Finality::Unknown } else { Finality::MoreFollows };
                    out.push(Kind::Text { text, finality });
                }
                for call in calls {
                    self.push_call(message.id.word(), &call.object(), out);
                }
            }
            "error" if is_new && text.starts_with("[API Error") => {
                usage::note_limit_in(&text, out);
                out.push(Kind::Error(text));
            }
            "info" if is_new && text.starts_with("Request cancelled") => out.push(Kind::Interrupt),
            "user" | "info" | "error" | "warning" => {}
            _ => out.is_unrecognised = true,
        }
    }

    /// A reply is written again as its calls are made, and again as they finish.
    fn push_call(&mut self, message_id: &str, call: &Call, out: &mut Output) {
        let key = format!("{message_id} {}", call.id.word());
        if self.decoded.insert(&key) {
            tools::push_call(call.id.word(), call.name.word(), call.args, out);
            self.results.committing.note(&out.events);
        }
        let is_finished = matches!(call.status.word(), "success" | "error" | "cancelled");
        if is_finished && self.decoded.insert(&format!("{key} done")) {
            self.results.push(call, out);
        }
    }
}

fn push_user_message(message: &Record, texts: Vec<String>, sender: Sender, out: &mut Output) {
    let shown = parts::typed_text(&parts::texts(message.shown_content));
    let typed = shown.or_else(|| parts::typed_text(&texts));
    user_text::push_message(texts, typed, sender, out);
}
