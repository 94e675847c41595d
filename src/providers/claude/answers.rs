//! Answers to Claude Code's dialogs: how its hook gives one, and how its transcript holds one.

use serde_json::{Map, Value, json};

use crate::protocol::Decision;
use crate::providers::screens::ApprovalKeys;
use crate::transcript::json;

pub const KEYS: ApprovalKeys = ApprovalKeys { first_option: "Yes", yes: "1" };

/// Claude Code words a refusal in its own dialog so. One from a hook is worded alike, so that
/// both the model and memory take it for the user's.
pub const REFUSAL: &str = "The user doesn't want to proceed with this tool use.";
pub const BEFORE_USERS_WORDS: &str = "To tell you how to proceed, the user said:\n";

/// A subagent's dialog does not show until its hook has ended, and a script has none.
pub fn shows_dialog_beside_hook(payload: &[u8]) -> bool {
    let payload: Value = json::parse_leniently(payload).unwrap_or_default();
    let is_scripted =
        std::env::var("CLAUDE_CODE_ENTRYPOINT").is_ok_and(|way| way.starts_with("sdk"));
    payload["hook_event_name"] == "PermissionRequest"
        && payload["agent_id"].is_null()
        && !is_scripted
}

pub fn hook_output(payload: &[u8], decision: &Decision) -> String {
    let mut payload: Value = json::parse_leniently(payload).unwrap_or_default();
    let mut input = payload["tool_input"].take();
    let decision = match decision {
        // As with "No" in its own dialog, the turn ends.
        Decision::Deny { message: None } => {
            json!({"behavior": "deny", "message": REFUSAL, "interrupt": true})
        }
        Decision::Deny { message: Some(words) } => {
            json!({"behavior": "deny", "message": format!("{REFUSAL} {BEFORE_USERS_WORDS}{words}")})
        }
        // A plan is approved only if its input comes back.
        Decision::Allow if input["plan"].is_string() => {
            json!({"behavior": "allow", "updatedInput": input})
        }
        Decision::Allow => json!({"behavior": "allow"}),
        Decision::Choose(choices) => {
            let questions = input["questions"].as_array().into_iter().flatten();
            let texts = questions.filter_map(|question| question["question"].as_str());
            let answers: Map<String, Value> = texts
                .zip(choices)
                .map(|(text, chosen)| (text.to_owned(), chosen.join(", ").into()))
                .collect();
            if let Some(fields) = input.as_object_mut() {
                fields.insert("answers".into(), answers.into());
            }
            json!({"behavior": "allow", "updatedInput": input})
        }
    };
    json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}})
        .to_string()
}
