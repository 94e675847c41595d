//! Tells Qwen Code's session files from its stream, which is in Claude Code's format.

use super::decoder::QwenDecoder;
use crate::providers::claude::ClaudeDecoder;
use crate::transcript::format::{Format, Medium};
use crate::transcript::json::Fields;

pub const NAME: &str = "qwen";

pub static FORMATS: [Format; 2] = [
    Format {
        name: "qwen",
        aliases: &[],
        provider: NAME,
        medium: Medium::SessionFile,
        recognise: is_session_record,
        shows_provider: |_| true,
        decoder: |_| Box::<QwenDecoder>::default(),
        folder_beside: None,
    },
    Format {
        name: "qwen-stream",
        aliases: &[],
        provider: NAME,
        medium: Medium::Stream,
        recognise: |record| record.has("qwen_code_version"),
        shows_provider: |_| true,
        decoder: |_| Box::<ClaudeDecoder>::default(),
        folder_beside: None,
    },
];

fn is_session_record(record: &Fields) -> bool {
    let has_own_body = record.get("message").get("parts").exists() || record.has("systemPayload");
    has_own_body && record.has("sessionId")
}
