use serde_json::{Value, json};

use super::{FORMATS, Pi};
use crate::providers::Provider;
use crate::providers::shared::decoder_cases::check;

fn entry(id: &str, parent: Option<&str>, message: Value) -> Value {
    json!({"type": "message", "id": id, "parentId": parent, "message": message})
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

fn reply(stop_reason: &str, content: Value) -> Value {
    json!({"role": "assistant", "content": content, "stopReason": stop_reason, "errorMessage": "529"})
}

#[test]
fn entries_become_events() {
    let done = || reply("stop", json!([]));
    let call =
        json!([{"type": "toolCall", "id": "c", "name": "edit", "arguments": {"path": "a.rs"}}]);
    let blocked = json!({"role": "toolResult", "toolCallId": "c", "isError": true, "content": "Blocked by user"});
    let shell = |is_kept: bool| json!({"role": "bashExecution", "command": "ls", "excludeFromContext": is_kept});
    check(
        &FORMATS[0],
        &[
            (
                "a branch takes back the prompts after its parent",
                &[
                    entry("1", None, user("One")),
                    entry("2", Some("1"), done()),
                    entry("3", Some("2"), user("Two")),
                    entry("4", Some("2"), user("Three")),
                ],
                &["prompt: One", "end", "prompt: Two", "rewind 1", "prompt: Three"],
            ),
            (
                "a lost line takes nothing back",
                &[entry("1", None, user("One")), entry("3", Some("2"), user("Two"))],
                &["prompt: One", "prompt: Two"],
            ),
            (
                "version 1 has no ids, and what is unknown is passed over",
                &[json!({"type": "message", "message": user("One")}), json!({"type": "novelty"})],
                &["prompt: One"],
            ),
            (
                "a prompt after a result steers the turn",
                &[
                    entry("1", None, reply("toolUse", call)),
                    entry("2", Some("1"), blocked),
                    entry("3", Some("2"), user("Not that")),
                ],
                &[
                    "call c: edit a.rs edits=[a.rs]",
                    "refused c",
                    "subagent alias=c Abandoned",
                    "mid-turn prompt: Not that",
                ],
            ),
            (
                "an error that is edited out is tried again",
                &[
                    entry("1", None, reply("error", json!([]))),
                    json!({"type": "context_edit", "id": "2", "parentId": "1", "targetId": "1"}),
                ],
                &["error: 529", "retry: 529"],
            ),
            (
                "a line that is kept from the model is kept from memory",
                &[entry("1", None, shell(true)), entry("2", Some("1"), shell(false))],
                &["shell: ls"],
            ),
        ],
    );
}

#[test]
fn its_input_box_is_empty_when_its_rules_meet() {
    for (screen, expected) in [
        ("OK\n───\n \n───\n~/app\n0.2%", true),
        ("───\nhalf a thought\n───\n~/app", false),
        ("bash-5.2$", false),
    ] {
        assert_eq!(Pi.has_empty_input(screen), expected, "{screen}");
    }
}
