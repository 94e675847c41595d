use serde_json::{Value, json};

use super::FORMATS;
use super::workspace::Workspace;
use crate::providers::shared::decoder_cases::{check, with};

fn event(kind: &str, data: Value) -> Value {
    json!({"type": kind, "data": data})
}

#[test]
fn events_become_events() {
    let of_subagent = |record| with(record, json!({"agentId": "a"}));
    let request = json!({"kind": "shell", "fullCommandText": "rm a"});
    let denial = json!({"kind": "denied-interactively-by-user", "feedback": "Keep it"});
    let prompt = |data| event("user.message", with(json!({"content": "Go"}), data));
    check(
        &FORMATS[0],
        &[
            (
                "of a subagent, only its dialogs count",
                &[
                    of_subagent(prompt(json!({}))),
                    of_subagent(event(
                        "permission.requested",
                        json!({"requestId": "r", "permissionRequest": request}),
                    )),
                    event(
                        "permission.completed",
                        json!({"requestId": "r", "toolCallId": "c", "result": denial}),
                    ),
                ],
                &["may call r: shell rm a", "settled r", "[Refusal(Keep it)]"],
            ),
            (
                "who wrote a message, and when",
                &[
                    prompt(json!({"delivery": "steering"})),
                    prompt(json!({"source": "skill-pdf"})),
                    prompt(json!({"isAutopilotContinuation": true})),
                ],
                &["mid-turn prompt: Go", "notification: Go"],
            ),
            (
                "a resume ends a turn that a crash cut off, and no other",
                &[
                    prompt(json!({})),
                    event("session.resume", json!({})),
                    event("session.resume", json!({})),
                ],
                &["prompt: Go", "interrupt"],
            ),
            (
                "a limit",
                &[event("session.error", json!({"errorType": "quota", "message": "No more"}))],
                &["request Limited { resets_at: None }", "error: No more"],
            ),
        ],
    );
}

#[test]
fn a_name_is_read_however_it_is_quoted() {
    let folder = tempfile::tempdir().unwrap();
    for (written, expected) in [
        ("Fix it", Some("Fix it")),
        ("'It''s: broken'", Some("It's: broken")),
        (r#""Say \"hi\"""#, Some(r#"Say "hi""#)),
        ("|-\n  Two\n  lines", None),
    ] {
        let content = format!("client_name: cli\r\nname: {written}\r\nuser_named: true\r\n");
        std::fs::write(folder.path().join("workspace.yaml"), content).unwrap();
        let name = Workspace::read(folder.path()).name.filter(|name| name.is_custom);
        assert_eq!(name.map(|name| name.text).as_deref(), expected);
    }
}
