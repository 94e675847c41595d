//! Decodes pi's session files, of versions 1 to 3. From version 2 on, their entries form a tree.

use std::path::PathBuf;

use crate::protocol::Tokens;
use crate::providers::shared::commits::CommittingCalls;
use crate::providers::shared::record_history::RecordHistory;
use crate::providers::shared::{composed, parts, relayed, tools, usage};
use crate::transcript::format::{Decoder, Output};
use crate::transcript::json::{self, Field, Fields, fields};
use crate::transcript::{CallFact, CallStatus, Context, Finality, Kind, Prompt, Usage};

/// What pi says of a call that an extension did not let run, unless that gave another reason.
const REFUSALS: [&str; 2] = ["Tool execution was blocked", "Blocked by user"];
const ABORTS: [&str; 2] = ["Command aborted", "Operation aborted"];
const SKILL_START: &str = "<skill name=";
const SKILL_END: &str = "</skill>";

fields! {
    Entry {
        kind = "type",
        id,
        parent = "parentId",
        timestamp,
        cwd,
        message,
        name,
        custom_type = "customType",
        data,
        /// The entry that a `context_edit` changes.
        target = "targetId",
    }
}

fields! {
    Message {
        role,
        content,
        model,
        usage,
        stop_reason = "stopReason",
        error = "errorMessage",
        call = "toolCallId",
        is_error = "isError",
        details,
        command,
        /// A `!!` line, which the user has kept from the model.
        is_kept_from_model = "excludeFromContext",
    }
}

pub fn is_header(record: &Fields) -> bool {
    record.get("type").word() == "session" && record.has("id") && record.has("cwd")
}

#[derive(Default)]
pub struct PiDecoder {
    history: RecordHistory,
    /// The entry on the line before. One with another parent begins a new branch.
    last_id: Option<String>,
    /// The error of the entry on the line before.
    last_error: Option<String>,
    /// The model has yet to answer a tool's result, so a prompt now joins its turn.
    is_in_turn: bool,
    is_headless: bool,
    committing: CommittingCalls,
}

#[derive(Clone, Copy, PartialEq)]
enum Runner {
    Person,
    Script,
}

impl Runner {
    fn noted_in(note: Field) -> Self {
        if note.get("headless").is_true() { Self::Script } else { Self::Person }
    }
}

impl Decoder for PiDecoder {
    fn decode(&mut self, line: &str, out: &mut Output) -> bool {
        let Some(entry) = json::object::<Entry>(line) else { return false };
        out.at = entry.timestamp.time();
        // An id has only 32 bits, which is too few to tell the turns of all sessions apart.
        out.id = entry.id.string().map(|id| format!("{id} {}", entry.timestamp.word()));
        if entry.kind.word() == "session" {
            let cwd = entry.cwd.string().map(PathBuf::from);
            let session = entry.id.string();
            out.push(Kind::Context(Context { session, cwd, ..Context::default() }));
            return true;
        }
        self.follow_branch(&entry, out);
        let events_before = out.events.len();
        self.decode_entry(&entry, out);
        if out.events[events_before..].iter().any(|event| event.kind.is_opening_prompt()) {
            self.history.note_prompt(entry.id.word());
        } else {
            self.history.note_other(entry.id.word());
        }
        self.last_id = entry.id.string();
        true
    }
}

impl PiDecoder {
    fn follow_branch(&mut self, entry: &Entry, out: &mut Output) {
        let parent = entry.parent.word();
        if !entry.id.exists() || self.last_id.as_deref().is_none_or(|last| last == parent) {
            return;
        }
        // A parent that is not known may be a line that could not be read, or lie on a branch that
        // was left. Neither shows what was taken back.
        if !parent.is_empty() && !self.history.has(parent) {
            return;
        }
        self.is_in_turn = false;
        let prompts = self.history.drop_after(parent);
        if prompts > 0 {
            out.push(Kind::Rewind { prompts });
        }
    }

    fn decode_entry(&mut self, entry: &Entry, out: &mut Output) {
        let last_error = self.last_error.take();
        match entry.kind.word() {
            "message" => self.message(&entry.message.object(), out),
            // pi takes a failed reply out of the context before it tries again.
            "context_edit" if self.last_id.as_deref() == Some(entry.target.word()) => {
                if let Some(error) = last_error {
                    out.push(Kind::Retry(error));
                }
            }
            "compaction" => out.push(Kind::Usage(Usage::of_compaction(None))),
            "session_info" => {
                if let Some(text) = entry.name.string() {
                    out.push(Kind::Title { text, custom: true });
                }
            }
            "custom" if entry.custom_type.word() == "panewise" => {
                self.note_runner(Runner::noted_in(entry.data), out);
            }
            _ => {}
        }
    }

    fn note_runner(&mut self, runner: Runner, out: &mut Output) {
        let is_headless = runner == Runner::Script;
        if is_headless != self.is_headless {
            self.is_headless = is_headless;
            out.push(Kind::Context(Context { headless: Some(is_headless), ..Context::default() }));
        }
    }

    fn message(&mut self, message: &Message, out: &mut Output) {
        match message.role.word() {
            "user" => self.user(message, out),
            "assistant" => self.assistant(message, out),
            "toolResult" => self.result(message, out),
            "bashExecution" if !message.is_kept_from_model.is_true() && !self.is_in_turn => {
                if let Some(command) = message.command.string() {
                    out.push(Kind::Shell(command));
                }
            }
            _ => {}
        }
    }

    fn user(&mut self, message: &Message, out: &mut Output) {
        let texts = parts::texts(message.content);
        let text =
            if texts.is_empty() { composed::IMAGE_ALONE.to_owned() } else { texts.join("\n") };
        let mut prompt = Prompt { mid_turn: self.is_in_turn, ..composed::prompt(text) };
        if prompt.text.starts_with(SKILL_START) {
            prompt.own_words =
                prompt.text.rsplit_once(SKILL_END).map(|(_, typed)| typed.trim().to_owned());
        }
        out.push(Kind::Input(texts));
        if let Some(opener) = relayed::opener(prompt) {
            out.push(opener);
        }
        // The extension marks each turn of a script anew.
        self.note_runner(Runner::Person, out);
    }

    fn assistant(&mut self, message: &Message, out: &mut Output) {
        let counts: Fields = message.usage.object();
        let tokens = Tokens {
            input: usage::sum(&counts, &["input", "cacheRead", "cacheWrite"]),
            output: usage::sum(&counts, &["output"]),
        };
        if tokens != Tokens::default() {
            out.push(Kind::Usage(Usage::of_reply(message.model.string(), tokens, tokens)));
        }
        let stop_reason = message.stop_reason.word();
        self.is_in_turn = stop_reason == "toolUse";
        let text = parts::texts(message.content).join("\n\n");
        if !text.trim().is_empty() {
            let finality = if self.is_in_turn { Finality::MoreFollows } else { Finality::Final };
            out.push(Kind::Text { text, finality });
        }
        match stop_reason {
            "toolUse" => {
                for block in message.content.items().into_iter().map(json::Field::object::<Fields>)
                {
                    if block.get("type").word() == "toolCall" {
                        let id = block.get("id").word();
                        tools::push_call(id, block.get("name").word(), block.get("arguments"), out);
                    }
                }
                self.committing.note(&out.events);
            }
            "aborted" => out.push(Kind::Interrupt),
            "error" => {
                let error = message.error.string().unwrap_or_default();
                usage::note_limit_in(&error, out);
                out.push(Kind::Error(error.clone()));
                self.last_error = Some(error);
            }
            _ => out.push(Kind::TurnEnd { sealed: false }),
        }
    }

    fn result(&self, message: &Message, out: &mut Output) {
        let call = message.call.word();
        let mut facts = self.committing.made_by(call, message.content);
        let details: Fields = message.details.object();
        if let Some(question) = details.get("question").string()
            && let Some(words) = details.get("answer").string()
        {
            facts.push(CallFact::Answer { question, words });
        }
        tools::push_final_result(call, status_of(message), facts, out);
    }
}

fn status_of(result: &Message) -> CallStatus {
    if !result.is_error.is_true() {
        return CallStatus::Succeeded;
    }
    let said = parts::texts(result.content).concat();
    if REFUSALS.iter().any(|start| said.starts_with(start)) {
        CallStatus::Refused
    } else if ABORTS.iter().any(|end| said.ends_with(end)) {
        CallStatus::Unknown
    } else {
        CallStatus::Failed
    }
}
