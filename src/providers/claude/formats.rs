//! Tells Claude Code's session files from its `stream-json`.

use super::decoder::ClaudeDecoder;
use crate::transcript::format::{Format, Medium};
use crate::transcript::json::Fields;

pub const NAME: &str = "claude";

pub static FORMATS: [Format; 2] = [
    Format {
        name: "claude",
        aliases: &[],
        provider: NAME,
        medium: Medium::SessionFileWithEchoes,
        recognise: is_session_record,
        shows_provider: |_| true,
        decoder: |_| Box::<ClaudeDecoder>::default(),
        folder_beside: None,
    },
    Format {
        name: "claude-stream",
        aliases: &["stream-json"],
        provider: NAME,
        medium: Medium::Stream,
        recognise: is_stream_record,
        // Hosts and other CLIs write the same messages. Only the opening record differs.
        shows_provider: |record| record.get("subtype").word() == "init",
        decoder: |_| Box::<ClaudeDecoder>::default(),
        folder_beside: None,
    },
];

fn is_message(record: &Fields) -> bool {
    matches!(record.get("type").word(), "user" | "assistant")
        && record.get("message").get("content").exists()
}

fn is_session_record(record: &Fields) -> bool {
    match record.get("type").word() {
        "summary" => record.has("leafUuid"),
        "file-history-snapshot" => record.has("messageId"),
        "queue-operation" | "permission-mode" | "ai-title" | "custom-title" | "last-prompt"
        | "attachment" => record.has("sessionId"),
        _ => is_message(record) && (record.has("sessionId") || record.has("parentUuid")),
    }
}

fn is_stream_record(record: &Fields) -> bool {
    match record.get("type").word() {
        "system" | "result" | "stream_event" => {
            record.has("session_id") && !record.has("sessionId")
        }
        _ => is_message(record),
    }
}
