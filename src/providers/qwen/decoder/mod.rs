//! Decodes Qwen Code's session files. Its stream is in Claude Code's format, and is not decoded here.

mod records;
mod results;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use records::Record;

use crate::protocol::Tokens;
use crate::providers::shared::commits::CommittingCalls;
use crate::providers::shared::recent_ids::RecentIds;
use crate::providers::shared::record_history::RecordHistory;
use crate::providers::shared::{composed, parts, relayed, tools, usage};
use crate::transcript::format::{Decoder, Output};
use crate::transcript::json::{self, Field, Fields};
use crate::transcript::{Context, Finality, Kind, Prompt, Usage};

/// The id of a user's prompt is the session's id and a number, with this between them.
const PROMPT_ID_SEPARATOR: &str = "########";

/// The statuses after which the CLI tries again.
const TOO_MANY_REQUESTS: u16 = 429;
const FIRST_SERVER_ERROR: u16 = 500;

#[derive(Default)]
pub struct QwenDecoder {
    /// A record that is written again keeps its id.
    record_ids: RecentIds,
    history: RecordHistory,
    context: Context,
    committing: CommittingCalls,
}

impl Decoder for QwenDecoder {
    fn decode(&mut self, line: &str, out: &mut Output) -> bool {
        let Some(record) = json::object::<Record>(line) else { return false };
        self.decode_record(&record, out);
        true
    }
}

impl QwenDecoder {
    fn decode_record(&mut self, record: &Record, out: &mut Output) {
        out.id = record.uuid.string();
        out.at = record.timestamp.time();
        if let Some(id) = &out.id
            && !self.record_ids.insert(id)
        {
            return;
        }
        out.note_context(&mut self.context, context_of(record));
        let content = record.message.get("parts");
        let events_before = out.events.len();
        match record.kind.word() {
            "user" => user(record, content, out),
            "assistant" if content.exists() => {
                push_usage(record, out);
                assistant(content, out);
                self.committing.note(&out.events);
            }
            "tool_result" => results::push(record, content, &self.committing, out),
            "system" => self.system(record, out),
            _ => out.is_unrecognised = true,
        }
        if out.events[events_before..].iter().any(|event| event.kind.is_opening_prompt()) {
            self.history.note_prompt(record.uuid.word());
        } else {
            self.history.note_other(record.uuid.word());
        }
    }

    fn system(&mut self, record: &Record, out: &mut Output) {
        match record.subtype.word() {
            "ui_telemetry" => telemetry(&record.payload.get("uiEvent").object(), out),
            "turn_result" => out.push(Kind::TurnEnd { sealed: false }),
            "chat_compression" => {
                let left = record.payload.get("info").get("newTokenCount").parse();
                out.push(Kind::Usage(Usage::of_compaction(left)));
            }
            "rewind" => {
                let prompts = self.history.drop_after(record.parent.word());
                out.push(Kind::Rewind { prompts });
            }
            "custom_title" => {
                let title: Fields = record.payload.object();
                if let Some(text) = title.get("customTitle").string() {
                    let custom = title.get("titleSource").word() != "auto";
                    out.push(Kind::Title { text, custom });
                }
            }
            _ => {}
        }
    }
}

fn context_of(record: &Record) -> Context {
    Context {
        session: record.session.string(),
        cwd: record.cwd.string().map(PathBuf::from),
        branch: record.branch.string(),
        headless: None,
        subagent: Some(record.is_sidechain.is_true()),
    }
}

/// Scheduled jobs, goals and notifications are written as the user too, each with a subtype.
fn user(record: &Record, content: Field<'_>, out: &mut Output) {
    let texts = parts::texts(content);
    let shown = record.payload.get("displayText").string();
    let Some(text) = shown.or_else(|| parts::typed_text(&texts)) else { return };
    let subtype = record.subtype.word();
    let mid_turn = subtype == "mid_turn_user_message";
    let may_be_typed = (mid_turn || subtype.is_empty())
        && matches!(record.provenance.word(), "" | "real_user")
        && !record.is_sidechain.is_true();
    out.push(Kind::Input(texts));
    if !may_be_typed {
        out.push(Kind::Notification(text));
    } else if let Some(opener) = relayed::opener(Prompt { mid_turn, ..composed::prompt(text) }) {
        out.push(opener);
    }
}

/// The CLI seldom marks the end of a turn. A reply that calls no tool is its last.
fn assistant(content: Field<'_>, out: &mut Output) {
    let calls: Vec<Fields> = content
        .items()
        .iter()
        .map(|part| part.get("functionCall").object::<Fields>())
        .filter(|call| call.has("name"))
        .collect();
    let text = parts::texts(content).concat();
    if !text.trim().is_empty() {
        let finality = if calls.is_empty() { Finality::Final } else { Finality::MoreFollows };
        out.push(Kind::Text { text, finality });
    }
    for call in calls {
        tools::push_call(call.get("id").word(), call.get("name").word(), call.get("args"), out);
    }
}

/// The output's count takes in the model's thoughts.
fn push_usage(record: &Record, out: &mut Output) {
    if !record.usage.exists() && !record.model.exists() {
        return;
    }
    let counts: Fields = record.usage.object();
    let tokens = Tokens {
        input: usage::sum(&counts, &["promptTokenCount"]),
        output: usage::sum(&counts, &["candidatesTokenCount"]),
    };
    let usage = Usage::of_reply(record.model.string(), tokens, tokens);
    out.push(Kind::Usage(Usage { context_window: record.context_window.parse(), ..usage }));
}

/// An error of the model's API is written only as telemetry.
fn telemetry(event: &Fields, out: &mut Output) {
    if event.get("event.name").word() != "qwen-code.api_error" {
        return;
    }
    // The failures of subagents and of the CLI's own side queries are logged here too.
    let prompt_id = event.get("prompt_id").word();
    let is_side_query = !prompt_id.is_empty() && !prompt_id.contains(PROMPT_ID_SEPARATOR);
    if is_side_query || event.has("subagent_name") {
        return;
    }
    let message = event.first_string(&["error_message", "error"]).unwrap_or_default();
    usage::note_limit_in(&message, out);
    match event.get("status_code").parse() {
        Some(TOO_MANY_REQUESTS | FIRST_SERVER_ERROR..) => out.push(Kind::Retry(message)),
        _ => out.push(Kind::Error(message)),
    }
}
