//! Tells Gemini CLI's session files from its stream, and reads its older one-document files.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::decoder::GeminiDecoder;
use crate::transcript::format::{Format, Medium};
use crate::transcript::json::{Fields, parse_leniently};
use crate::transcript::subagent_files;

pub const NAME: &str = "gemini";

pub static FORMATS: [Format; 2] = [
    Format {
        name: "gemini",
        aliases: &[],
        provider: NAME,
        medium: Medium::SessionFile,
        recognise: is_session_record,
        shows_provider: |_| true,
        decoder: |head| Box::new(GeminiDecoder::new(head)),
        folder_beside: Some(folder_beside),
    },
    Format {
        name: "gemini-stream",
        aliases: &[],
        provider: NAME,
        medium: Medium::Stream,
        recognise: |record| record.get("type").word() == "init" && record.has("session_id"),
        shows_provider: |_| true,
        decoder: |head| Box::new(GeminiDecoder::new(head)),
        folder_beside: None,
    },
];

fn is_session_record(record: &Fields) -> bool {
    match record.get("type").word() {
        "" => record.has("sessionId") && record.has("projectHash"),
        "gemini" => record.has("id") && record.has("content"),
        _ => false,
    }
}

/// No record names the project's folder. A file above `chats` does, which for a subagent is one level further.
fn folder_beside(transcript: &Path) -> Option<PathBuf> {
    for above in transcript.ancestors().skip(2).take(2) {
        let named = PathBuf::from(subagent_files::read_text(&above.join(".project_root")).trim());
        if named.is_absolute() {
            return Some(named);
        }
    }
    None
}

/// Older versions wrote one document. This gives it as the log that newer ones write.
pub fn document_as_lines(bytes: &[u8]) -> Option<String> {
    let document: Value = parse_leniently(bytes)?;
    let header = json!({
        "sessionId": document.get("sessionId")?,
        "projectHash": document["projectHash"],
        "kind": document["kind"],
    });
    let mut lines = format!("{header}\n");
    for message in document["messages"].as_array()? {
        lines += &format!("{message}\n");
    }
    Some(lines)
}
