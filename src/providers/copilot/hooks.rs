//! Copilot CLI's hooks. They deliver memory and note the pane; the transcript has the states.

use std::path::Path;

use anyhow::Result;
use memchr::memmem;
use serde_json::{Value, json};

use super::workspace;
use crate::providers::redelivery::{Loss, PromptHook};
use crate::providers::shared::hook_json::{self, HookPayload};
use crate::setup::hook_commands::HookCommands;
use crate::text;
use crate::transcript::Transcript;
use crate::transcript::lines::Lines;

/// An event with a capital is given the same payload as in most other CLIs.
const PROMPT_EVENT: &str = "UserPromptSubmit";
const TIMEOUT_SECONDS: u32 = 10;
const COMPACTED: &[u8] = br#""type":"session.compaction_complete","data":{"success":true"#;
const RESUMED: &[u8] = br#""type":"session.resume""#;

/// The whole of `hooks/panewise.json`.
pub fn file(commands: &HookCommands) -> String {
    // The CLI tells the user of a hook that fails, as one would once panewise is uninstalled.
    let handler = |command: String| {
        let quiet = format!("{command} 2>/dev/null || true");
        json!({"type": "command", "bash": quiet, "timeoutSec": TIMEOUT_SECONDS})
    };
    let hooks = json!({
        "SessionStart": commands.session_start().into_iter().map(handler).collect::<Value>(),
        PROMPT_EVENT: [handler(commands.event())],
        "SessionEnd": [handler(commands.event())],
    });
    format!("{:#}\n", json!({"version": 1, "hooks": hooks}))
}

pub fn read_payload(stdin: &[u8], root: &Path) -> Option<HookPayload> {
    let mut payload = hook_json::read_payload(stdin)?;
    text::check_name("session", &payload.session).ok()?;
    let folder = workspace::folder(root, &payload.session);
    payload.transcript.get_or_insert(folder.join(workspace::TRANSCRIPT));
    if payload.source.as_deref() == Some("new") {
        payload.source = Some("startup".to_owned());
    }
    Some(payload)
}

pub fn context_output(text: &str) -> String {
    json!({"additionalContext": text}).to_string()
}

/// A compaction drops what the starting hook added, and does not run it again.
pub struct PromptSubmitted;

impl PromptHook for PromptSubmitted {
    fn event(&self) -> &'static str {
        PROMPT_EVENT
    }

    fn loss_since(&self, transcript: &Transcript, offset: u64) -> Result<Option<Loss>> {
        let mut loss = None;
        Lines::at(offset).read(transcript, transcript.stat.size, |line| {
            let has = |text| memmem::find(line.bytes.unwrap_or_default(), text).is_some();
            if has(COMPACTED) {
                loss = Some(Loss::Compaction);
            } else if has(RESUMED) {
                // The starting hook has made up for it.
                loss = None;
            }
            Ok(())
        })?;
        Ok(loss)
    }

    fn output(&self, text: &str) -> String {
        context_output(text)
    }
}
