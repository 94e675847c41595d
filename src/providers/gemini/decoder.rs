//! Gemini CLI's session files, which are a log of edits to a list of messages, and its stream.

use jiff::Timestamp;

use crate::providers::shared::parts::{self, Trail};
use crate::providers::shared::tools;
use crate::transcript::format::{Decoder, Output};
use crate::transcript::json::{self, Field, Seen, fields};
use crate::transcript::{Context, Event, Finality, Kind};

fields!(Record {
    id, kind = "type", timestamp, content, role, status, error, parameters, tool_name, tool_id, session_id, shown = "displayContent", calls = "toolCalls",
    session = "sessionId", session_kind = "kind", set = "$set", patch = "$patch", rewind_to = "$rewindTo",
});
fields!(Call { id, name, args, status, agent = "agentId" });

const SUMMARY_TAGS: [&str; 2] = ["<state_snapshot>", "<scratchpad>"];
/// Written as the user, by the CLI.
const NOT_TYPED: [&str; 2] =
    ["System: Potential loop detected", "This is the Gemini CLI. We are setting up"];
const SHELL_LINE: &str = "I ran the following shell command:";

#[derive(Default)]
pub struct GeminiDecoder {
    is_subagent: bool,
    seen: Seen,
    trail: Trail,
    has_spoken: bool,
    was_cancelled: bool,
    /// The chat has been set up again, so the next message may be a compression's summary with no tag.
    is_restarting: bool,
    /// That message's events, until the next record shows what it was.
    held: Vec<Event>,
    /// A compression is writing the turns that it keeps again, under new ids, all at about this time.
    replay: Option<Option<Timestamp>>,
    /// A stream's reply so far.
    deltas: Option<Event>,
}

impl GeminiDecoder {
    pub fn new(head: &Context) -> Self {
        Self { is_subagent: head.subagent == Some(true), ..Self::default() }
    }

    fn message(&mut self, message: Record, out: &mut Output) {
        let (id, kind) = (message.id.word(), message.kind.word());
        (out.id, out.at) = (message.id.string(), message.timestamp.time());
        let texts = parts::texts(message.content);
        let is_summary = kind == "user"
            && texts.first().is_some_and(|text| {
                SUMMARY_TAGS.iter().any(|tag| text.trim_start().starts_with(tag))
            });
        // A live reply is a string, and only copied history has parts.
        let is_copy =
            kind == "gemini" && message.content.raw().is_some_and(|raw| raw.starts_with('['));
        if is_summary || (is_copy && !self.held.is_empty()) {
            (self.replay, self.held) = (Some(out.at), Vec::new());
        }
        out.events.append(&mut self.held);
        let is_later = |began: &mut Option<Timestamp>| {
            began.zip(out.at).is_some_and(|(began, at)| at.duration_since(began).as_millis() > 1000)
        };
        self.replay.take_if(|began| is_later(began) || (kind != "user" && !is_copy));
        if self.replay.is_some() {
            return self.trail.note(id, kind == "user" && !is_summary && !texts.is_empty());
        }
        let (text, first_event) = (texts.concat(), out.events.len());
        let is_new = !text.trim().is_empty() && self.seen.is_new(id);
        match kind {
            "user" if !message.content.exists() => out.is_unrecognised = true,
            "user" if is_new => self.user(
                parts::typed(&parts::texts(message.shown)).or_else(|| parts::typed(&texts)),
                texts,
                out,
            ),
            "gemini" => self.reply(id, is_new.then_some(text), message.calls, out),
            "error" if is_new && text.starts_with("[API Error") => out.push(Kind::Error(text)),
            "info" if is_new && text.starts_with("Request cancelled") => out.push(Kind::Interrupt),
            "user" | "info" | "error" | "warning" => {}
            _ => out.is_unrecognised = true,
        }
        let added = &out.events[first_event..];
        let is_prompt = added.iter().any(|event| matches!(event.kind, Kind::Prompt(_)));
        self.was_cancelled =
            added.last().map_or(self.was_cancelled, |event| event.kind == Kind::Interrupt);
        self.has_spoken |= is_prompt;
        self.trail.note(id, is_prompt);
        if std::mem::take(&mut self.is_restarting) && is_prompt {
            self.held = out.events.split_off(first_event);
        }
    }

    fn user(&self, typed: Option<String>, texts: Vec<String>, out: &mut Output) {
        out.push(Kind::Input(texts));
        match typed.filter(|text| !NOT_TYPED.iter().any(|start| text.starts_with(start))) {
            Some(text) if self.is_subagent => out.push(Kind::Notification(text)),
            Some(text) if text.starts_with(SHELL_LINE) => {
                out.push(Kind::Shell(text.lines().nth(2).unwrap_or_default().to_owned()))
            }
            typed => typed.into_iter().for_each(|text| out.push(Kind::prompt(text))),
        }
    }

    /// The same message is written again as its calls are made and as they finish.
    fn reply(&mut self, id: &str, text: Option<String>, calls: Field, out: &mut Output) {
        let calls: Vec<Call> = calls.items().into_iter().map(Field::object).collect();
        text.into_iter().for_each(|text| {
            out.push(Kind::Text {
                text,
                finality: if calls.is_empty() { Finality::Unknown } else { Finality::MoreFollows },
            })
        });
        for call in calls {
            let (key, status) = (format!("{id} {}", call.id.word()), call.status.word());
            if self.seen.is_new(&key) {
                tools::push_call(call.id.word(), call.name.word(), call.args, out);
            }
            if matches!(status, "success" | "error" | "cancelled")
                && self.seen.is_new(&format!("{key} done"))
            {
                tools::push_result(
                    call.id.word(),
                    status != "success",
                    call.agent.string(),
                    tools::run_state(status),
                    out,
                );
                let report = call
                    .args
                    .get("result")
                    .get("response")
                    .string()
                    .filter(|_| call.name.word() == "complete_task");
                report
                    .into_iter()
                    .for_each(|text| out.push(Kind::Text { text, finality: Finality::Final }));
            }
        }
    }

    fn edit(&mut self, record: Record, out: &mut Output) {
        // Only a compression removes messages straight after writing one.
        let is_compression =
            record.patch.get("removeIds").items().len() > 1 || record.set.get("messages").exists();
        if self.replay.is_none() && self.held.is_empty() {
            let prompts = self.taken_from_the_end(&record);
            (prompts > 0).then(|| out.push(Kind::Rewind { prompts }));
        }
        out.events.extend(std::mem::take(&mut self.held).into_iter().filter(|_| !is_compression));
        (self.replay, self.is_restarting) = (None, record.set.get("sessionId").exists());
        if record.rewind_to.exists() {
            // Esc takes a prompt back too, but that is an interrupt: it was asked, and did not finish.
            let prompts = self.trail.rewind(record.rewind_to.word(), true);
            if !std::mem::take(&mut self.was_cancelled) || prompts > 1 {
                out.push(Kind::Rewind { prompts });
            }
        }
        // The whole history again. It is news only at the start of a file.
        for message in record.set.get("messages").items().into_iter().take(if self.has_spoken {
            0
        } else {
            usize::MAX
        }) {
            self.message(message.object(), out);
        }
        self.replay = None;
    }

    /// How many of the newest prompts an edit removes. One that leaves no earlier prompt is a compression or a resume.
    fn taken_from_the_end(&mut self, record: &Record) -> usize {
        let removed: Vec<&str> =
            record.patch.get("removeIds").items().iter().map(|id| id.word()).collect();
        let kept: Vec<&str> = record
            .set
            .get("messages")
            .items()
            .iter()
            .map(|message| message.get("id").word())
            .collect();
        if kept.is_empty() {
            self.trail.drop_last(&removed, true)
        } else {
            self.trail.drop_last(&kept, false)
        }
    }

    fn streamed(&mut self, record: Record, out: &mut Output) {
        let is_delta = record.kind.word() == "message" && record.role.word() == "assistant";
        out.events.extend(self.deltas.take_if(|_| !is_delta));
        out.at = record.timestamp.time();
        let content = record.content.string().unwrap_or_default();
        match record.kind.word() {
            "init" => out.push(Kind::Context(Context {
                session: record.session_id.string(),
                ..Context::default()
            })),
            "message" if is_delta => {
                let reply = self.deltas.get_or_insert_with(|| {
                    out.stamp(Kind::Text { text: String::new(), finality: Finality::MoreFollows })
                });
                if let Kind::Text { text, .. } = &mut reply.kind
                    && text.len() < 1 << 20
                {
                    text.push_str(&content);
                }
            }
            "message" => {
                self.user(parts::typed(std::slice::from_ref(&content)), vec![content], out)
            }
            "tool_use" => tools::push_call(
                record.tool_id.word(),
                record.tool_name.word(),
                record.parameters,
                out,
            ),
            "tool_result" => tools::push_result(
                record.tool_id.word(),
                record.status.word() != "success",
                None,
                tools::run_state(record.status.word()),
                out,
            ),
            "result" => {
                if record.status.word() == "error" {
                    out.push(Kind::Error(record.error.get("message").string().unwrap_or_default()));
                }
                out.push(Kind::TurnEnd { sealed: true });
            }
            kind => out.is_unrecognised = kind != "error",
        }
    }
}

impl Decoder for GeminiDecoder {
    fn decode(&mut self, line: &str, out: &mut Output) -> bool {
        let Some(record) = json::object::<Record>(line) else { return false };
        if record.set.exists() || record.patch.exists() || record.rewind_to.exists() {
            self.edit(record, out);
        } else if record.session.exists() {
            self.is_subagent = record.session_kind.word() == "subagent";
            out.push(Kind::Context(Context {
                session: record.session.string(),
                subagent: Some(self.is_subagent),
                ..Context::default()
            }));
        } else if record.id.exists() {
            self.message(record, out);
        } else {
            self.streamed(record, out);
        }
        true
    }
}
