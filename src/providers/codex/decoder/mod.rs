//! Decodes Codex's session files, which it calls rollouts, and the stream of `codex exec --json`.
//!
//! Rollouts have had three forms. The earliest are bare response items under a header with no type.
//! Legacy ones wrap each in a record, and add events. Paginated ones have items in most events' place.

mod events;
mod goal;
mod items;
mod outputs;
mod records;
mod responses;
mod shells;
#[cfg(test)]
mod tests;
mod turn;
mod vitals;

use std::path::PathBuf;

use records::{Record, TurnContext};
use turn::TurnState;

use crate::transcript::format::{Decoder, Output};
use crate::transcript::json::{self, Fields};
use crate::transcript::{Context, Kind, Request, Usage};

pub struct CodexDecoder {
    has_session: bool,
    /// A subagent's rollout starts with a copy of its parent's, which ends before this record.
    first_own_ordinal: u64,
    turn: TurnState,
}

impl Decoder for CodexDecoder {
    fn decode(&mut self, line: &str, out: &mut Output) -> bool {
        let Some(record) = json::object::<Record>(line) else { return false };
        let ordinal: Option<u64> = record.ordinal.parse();
        let is_parents = ordinal.is_some_and(|ordinal| ordinal < self.first_own_ordinal);
        if !is_parents {
            self.decode_record(&record, line, out);
        }
        true
    }
}

impl CodexDecoder {
    pub fn new(head: &Context) -> Self {
        let mut turn = TurnState::default();
        turn.is_subagent = head.subagent == Some(true);
        Self { has_session: head.session.is_some(), first_own_ordinal: 0, turn }
    }

    fn decode_record(&mut self, record: &Record, line: &str, out: &mut Output) {
        out.at = record.timestamp.time();
        let turn = &mut self.turn;
        match record.kind.word() {
            // These are in legacy and paginated rollouts.
            "session_meta" => self.session_meta(&record.payload.object(), out),
            "event_msg" => events::decode(&record.payload.object(), turn, out),
            "response_item" => {
                if !turn.is_copy() {
                    responses::decode(&record.payload.object(), turn, out);
                }
            }
            "turn_context" => {
                let settings: TurnContext = record.payload.object();
                let cwd = settings.cwd.string().map(PathBuf::from);
                out.push(Kind::Context(Context { cwd, ..Context::default() }));
                vitals::push(Usage { model: settings.model.string(), ..Usage::default() }, out);
            }
            "token_usage_record" if !turn.is_copy() => {
                vitals::usage_record(&record.payload.object(), out);
            }
            "compacted" => vitals::push(Usage::of_compaction(None), out),
            "world_state" | "token_usage_record" => {}

            // These are in the earliest rollouts, where the line itself is the payload.
            "" if out.offset == 0 => {
                self.session_meta(&json::object(line).unwrap_or_default(), out);
            }
            "message" => {
                responses::decode_bare_message(&json::object(line).unwrap_or_default(), turn, out);
            }
            "function_call" | "function_call_output" | "local_shell_call" => {
                responses::decode(&json::object(line).unwrap_or_default(), turn, out);
            }
            "" | "reasoning" => {}

            // These are in the stream.
            "thread.started" => {
                let session = record.thread_id.string();
                out.push(Kind::Context(Context { session, ..Context::default() }));
            }
            "turn.started" => turn.start_in_stream(),
            "item.started" | "item.completed" => items::decode(&record.item.object(), turn, out),
            "turn.completed" => {
                vitals::push(
                    Usage { total: vitals::tokens_in(record.usage), ..Usage::default() },
                    out,
                );
                turn.push_end(out);
            }
            "turn.failed" => {
                turn.limits.push_error(
                    record.error.get("message"),
                    record.error.get("codex_error_info"),
                    out,
                );
                turn.push_end(out);
            }
            "error"
                if record.message.string().is_some_and(|text| text.starts_with("Reconnecting")) =>
            {
                out.push(Kind::Request(Request::Repeated));
            }
            // An `error` may be retried. If it ends the turn, `turn.failed` repeats it.
            "item.updated" | "error" => {}

            _ => out.is_unrecognised = true,
        }
    }

    /// Only the first one is the rollout's own. A later one was copied from a parent.
    fn session_meta(&mut self, meta: &Fields, out: &mut Output) {
        if out.offset == 0 {
            self.first_own_ordinal =
                meta.get("subagent_history_start_ordinal").parse().unwrap_or(0);
        }
        if self.has_session {
            return;
        }
        self.has_session = true;
        // The source is an object for a subagent, and a word for any other session.
        let source = meta.get("source");
        self.turn.is_subagent =
            source.get("subagent").exists() || meta.get("thread_source").word() == "subagent";
        let is_headless = source.word() == "exec" || meta.get("originator").word() == "codex_exec";
        out.push(Kind::Context(Context {
            // A subagent's `session_id` is its parent's, and only `id` is its own.
            session: meta.get("id").string(),
            cwd: meta.get("cwd").string().map(PathBuf::from),
            branch: meta.get("git").get("branch").string(),
            headless: Some(is_headless),
            subagent: Some(self.turn.is_subagent),
        }));
    }
}
