//! The JSON that most CLIs give their hooks, and take from them.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::tools;
use crate::conversation::request;
use crate::protocol::WaitingFor;
use crate::protocol::{Request, Subject, WaitKind};
use crate::transcript::ToolCall;
use crate::transcript::json::{self, Field};

/// What a hook was told, in no CLI's words. Its text is not yet redacted.
#[derive(Debug, PartialEq)]
pub struct HookPayload {
    pub session: String,
    pub transcript: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    /// See [`HookEvent::event`](crate::protocol::methods::HookEvent::event).
    pub event: String,
    /// See [`HookEvent::source`](crate::protocol::methods::HookEvent::source).
    pub source: Option<String>,
    pub waiting_for: Option<WaitingFor>,
    /// The command or question that the agent waits on.
    pub asking: Option<String>,
    pub request: Option<Request>,
    pub context_window: Option<u64>,
}

#[derive(Deserialize)]
struct Written {
    session_id: String,
    transcript_path: Option<PathBuf>,
    cwd: Option<PathBuf>,
    hook_event_name: Option<String>,
    source: Option<String>,
    notification_type: Option<String>,
    tool_name: Option<String>,
    tool_input: Option<Box<RawValue>>,
    /// What a notification asks leave for, where it names no tool.
    details: Option<Box<RawValue>>,
    /// The CLIs that give their window give it as one of these two.
    context_window: Option<Box<RawValue>>,
    context_limit: Option<Box<RawValue>>,
    /// A subagent ran the hook, and its window may be another.
    agent_id: Option<Box<RawValue>>,
}

pub fn read_payload(stdin: &[u8]) -> Option<HookPayload> {
    let written: Written = json::parse_leniently(stdin)?;
    let event = written.hook_event_name.unwrap_or_default();
    let input = field_of(written.tool_input.as_deref());
    let call = written.tool_name.map(|name| tools::tool_call("", &name, input));
    let waiting_for = wait_of(&event, written.notification_type.as_deref(), call.as_ref());
    let details = field_of(written.details.as_deref());
    let request = match (waiting_for, &call) {
        (None, _) => None,
        (Some(_), Some(call)) => Some(request::of_call(call)),
        (Some(_), None) => request_in(details),
    };
    let asking = match (waiting_for, call) {
        (None, _) => None,
        (Some(_), Some(call)) => Some(call.summary()),
        (Some(_), None) => details.get("command").string().or(details.get("title").string()),
    };
    let window = field_of(written.context_window.as_deref()).get("context_window_size").parse();
    let window = window.or(field_of(written.context_limit.as_deref()).parse());
    Some(HookPayload {
        session: written.session_id,
        transcript: written.transcript_path,
        cwd: written.cwd,
        event,
        source: written.source,
        waiting_for,
        asking,
        request,
        context_window: if written.agent_id.is_none() { window } else { None },
    })
}

/// `None` for a mere reminder.
fn request_in(details: Field<'_>) -> Option<Request> {
    let words = |key| details.get(key).string();
    let mut request = Request {
        kind: WaitKind::Permission,
        tool: words("toolName").or(words("type")),
        ..Request::default()
    };
    if let Some(command) = words("command") {
        request.detail = command;
        request.subject = Some(Subject::Command);
    } else {
        request.detail = words("fileDiff").or(words("prompt")).or(words("title"))?;
        request.subject = words("fileName").map(Subject::FileName);
    }
    Some(request)
}

fn field_of(raw: Option<&RawValue>) -> Field<'_> {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

fn wait_of(event: &str, notification: Option<&str>, call: Option<&ToolCall>) -> Option<WaitingFor> {
    let is_question = call.is_some_and(|call| call.question.is_some());
    match (event, notification) {
        ("PermissionRequest", _) if is_question => Some(WaitingFor::Question),
        ("PermissionRequest", _)
        | ("Notification", Some("permission_prompt" | "ToolPermission")) => {
            Some(WaitingFor::Permission)
        }
        _ => None,
    }
}

pub fn context_output(text: &str) -> String {
    json!({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}})
        .to_string()
}
