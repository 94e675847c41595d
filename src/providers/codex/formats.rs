//! Tells Codex's rollouts from the stream of `codex exec --json`.

use super::decoder::CodexDecoder;
use crate::transcript::format::{Format, Medium};
use crate::transcript::json::Fields;

pub const NAME: &str = "codex";

pub static FORMATS: [Format; 2] = [
    Format {
        name: "codex",
        aliases: &[],
        provider: NAME,
        medium: Medium::SessionFile,
        recognise: is_rollout_record,
        shows_provider: |_| true,
        decoder: |head| Box::new(CodexDecoder::new(head)),
        folder_beside: None,
    },
    Format {
        name: "codex-stream",
        aliases: &[],
        provider: NAME,
        medium: Medium::Stream,
        recognise: is_stream_record,
        shows_provider: |_| true,
        decoder: |head| Box::new(CodexDecoder::new(head)),
        folder_beside: None,
    },
];

fn is_rollout_record(record: &Fields) -> bool {
    match record.get("type").word() {
        "session_meta" | "response_item" | "event_msg" | "turn_context" => record.has("payload"),
        // The earliest rollouts start with a header that has no type.
        "" => ["id", "timestamp", "instructions"].iter().all(|key| record.has(key)),
        _ => false,
    }
}

fn is_stream_record(record: &Fields) -> bool {
    matches!(record.get("type").word(), "thread.started" | "turn.started" | "item.completed")
}
