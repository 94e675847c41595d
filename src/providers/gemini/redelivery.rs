//! Gemini CLI drops a hook's context whenever it sets its chat up again, to resume or to compress.
//!
//! It ignores the starting hook after the first, and does not run it after the second.

use anyhow::Result;
use memchr::memmem;
use serde_json::json;

use crate::providers::redelivery::{Loss, PromptHook};
use crate::transcript::Transcript;
use crate::transcript::lines::Lines;

const EVENT: &str = "BeforeAgent";
const CHAT_SET_UP: &[u8] = br#"{"$set":{"sessionId":"#;
const EDIT_START: &[u8] = br#"{"$"#;
const SUMMARY_TAG: &[u8] = b"<state_snapshot>";

pub struct BeforeAgent;

impl PromptHook for BeforeAgent {
    fn event(&self) -> &'static str {
        EVENT
    }

    fn loss_since(&self, transcript: &Transcript, offset: u64) -> Result<Option<Loss>> {
        let mut loss = None;
        let mut is_just_set_up = false;
        Lines::at(offset).read(transcript, transcript.stat.size, |line| {
            let bytes = line.bytes.unwrap_or_default();
            // A compression goes on with its summary, as a message or within a new history.
            if is_just_set_up
                && (!bytes.starts_with(EDIT_START) || memmem::find(bytes, SUMMARY_TAG).is_some())
            {
                loss = Some(Loss::Compaction);
            }
            is_just_set_up = bytes.starts_with(CHAT_SET_UP);
            if is_just_set_up {
                loss = loss.or(Some(Loss::Resume));
            }
            Ok(())
        })?;
        Ok(loss)
    }

    fn output(&self, text: &str) -> String {
        json!({"hookSpecificOutput": {"hookEventName": EVENT, "additionalContext": text}})
            .to_string()
    }
}
