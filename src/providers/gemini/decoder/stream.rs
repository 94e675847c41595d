//! Decodes the stream of `gemini -o stream-json`, in which a reply comes in many small pieces.

use super::records::Record;
use super::user_text::{self, Sender};
use super::{results, vitals};
use crate::providers::shared::tools::{self, CallResult};
use crate::providers::shared::{parts, usage};
use crate::transcript::format::Output;
use crate::transcript::{CallStatus, Context, Event, Finality, Kind};

/// A reply stops growing at this size, so that an endless one cannot fill the memory.
const LONGEST_REPLY_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Stream {
    /// The pieces so far, as one text. It is given out when any other record comes.
    unfinished_reply: Option<Event>,
}

impl Stream {
    pub fn decode(&mut self, record: &Record, sender: Sender, out: &mut Output) {
        out.at = record.timestamp.time();
        if record.kind.word() == "message" && record.role.word() == "assistant" {
            self.add_to_reply(&record.content.string().unwrap_or_default(), out);
            return;
        }
        if let Some(reply) = self.unfinished_reply.take() {
            out.events.push(reply);
        }
        match record.kind.word() {
            "init" => {
                let session = record.stream_session.string();
                out.push(Kind::Context(Context { session, ..Context::default() }));
                vitals::stream_start(record, out);
            }
            "message" => user_message(record, sender, out),
            "tool_use" => {
                tools::push_call(
                    record.tool_id.word(),
                    record.tool_name.word(),
                    record.parameters,
                    out,
                );
            }
            "tool_result" => tool_result(record, out),
            "result" => {
                if record.status.word() == "error" {
                    let error = record.error.get("message").string().unwrap_or_default();
                    usage::note_limit_in(&error, out);
                    out.push(Kind::Error(error));
                }
                out.push(Kind::TurnEnd { sealed: true });
            }
            // It may be only a warning. The `result` says whether the turn failed.
            "error" => {}
            _ => out.is_unrecognised = true,
        }
    }

    fn add_to_reply(&mut self, piece: &str, out: &Output) {
        let reply = self.unfinished_reply.get_or_insert_with(|| {
            out.stamp(Kind::Text { text: String::new(), finality: Finality::MoreFollows })
        });
        if let Kind::Text { text, .. } = &mut reply.kind
            && text.len() < LONGEST_REPLY_BYTES
        {
            text.push_str(piece);
        }
    }
}

fn user_message(record: &Record, sender: Sender, out: &mut Output) {
    let texts = vec![record.content.string().unwrap_or_default()];
    let typed = parts::typed_text(&texts);
    user_text::push_message(texts, typed, sender, out);
}

fn tool_result(record: &Record, out: &mut Output) {
    let status = record.status.word();
    let error = || record.error.get("message").string().unwrap_or_default();
    // The stream has no exit codes, and a command that fails is a `success` too.
    let is_command = record.tool_id.word().starts_with(results::SHELL_TOOL);
    let result = CallResult {
        call: record.tool_id.word(),
        status: match results::status_of(status, error) {
            CallStatus::Succeeded if is_command => CallStatus::Unknown,
            other => other,
        },
        subagent: None,
        subagent_state: tools::run_state(status),
    };
    tools::push_result(result, out);
}
