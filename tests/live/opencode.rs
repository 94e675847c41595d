//! What only OpenCode has: questions and subagents that are answered through its plugin.

use serde_json::{Value, json};

use crate::answering::{agent, command_rule, run_when_ready, set_up, wait_of, wait_until_idle};
use crate::assert_has;
use crate::cli::OPENCODE;
use crate::rig::Rig;
use crate::support::{read, wait_until};

fn tool(name: &str, input: Value) -> Value {
    json!({"tools": [{"name": name, "input": input}]})
}

fn questions_edits_subagents_and_retries(version: u8, delegation: Value, write: Value) {
    let options = json!([{"label": "Redis", "description": "fast"}, {"label": "SQS", "description": "managed"}]);
    let questions =
        json!({"questions": [{"question": "Which queue?", "header": "Queue", "options": options}]});
    let overloaded =
        json!({"status": 529, "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let rig = set_up(
        Rig::with_opencode(version),
        json!([
            {"match": "Ask me", "steps": [tool("question", questions)]},
            {"match": "Delegate", "steps": [delegation]},
            {"match": "Write it", "steps": [write]},
            {"match": "Overload", "steps": [overloaded]},
            command_rule("three"),
        ]),
    );
    let pane = agent(&rig, &OPENCODE);

    run_when_ready(&rig, &["send", &pane, "Ask me"]);
    assert_eq!(wait_of(&rig, &pane, "Which queue?")["questions"][0]["options"][1]["label"], "SQS");
    rig.run(&["answer", &pane, "--choice", "2"]);
    wait_until("the choice in memory", || rig.turns().concat().contains("Which queue?\n\n> SQS"));

    run_when_ready(&rig, &["send", &pane, "Write it"]);
    wait_of(&rig, &pane, "+hello");
    run_when_ready(&rig, &["answer", &pane, "--allow"]);
    wait_until("the file", || read(rig.path("app/note.txt")) == "hello\n");

    run_when_ready(&rig, &["send", &pane, "Delegate"]);
    wait_of(&rig, &pane, "three.txt");
    run_when_ready(&rig, &["answer", &pane, "--allow"]);
    wait_until_idle(&rig, &pane, "Delegate");
    assert!(rig.path("app/three.txt").exists());
    let blocks = rig.blocks();
    assert_eq!(blocks.len(), 1, "a subagent is no block");
    assert_has!(blocks[0]["subagents"].to_string(), r#""name":"Help out","state":"completed""#);

    run_when_ready(&rig, &["send", &pane, "Overload"]);
    wait_until("the retry", || rig.blocks()[0]["vitals"]["trouble"] == "retrying");
}

#[test]
#[ignore = "needs tmux and OpenCode 1"]
fn version_1() {
    let task =
        json!({"description": "Help out", "prompt": "Make three", "subagent_type": "general"});
    let file = json!({"filePath": "note.txt", "content": "hello\n"});
    questions_edits_subagents_and_retries(1, tool("task", task), tool("write", file));
}

#[test]
#[ignore = "needs tmux and OpenCode 2"]
fn version_2() {
    let task = json!({"description": "Help out", "prompt": "Make three", "agent": "general"});
    let file = json!({"path": "note.txt", "content": "hello\n"});
    questions_edits_subagents_and_retries(2, tool("subagent", task), tool("write", file));
}

#[test]
#[ignore = "needs tmux and OpenCode"]
fn a_new_session_that_waits_at_once_does_not_count_as_resumed() {
    for version in [1, 2] {
        let rig = set_up(Rig::with_opencode(version), json!([command_rule("three")]));
        let pane = rig.shell();
        rig.launch(&OPENCODE, &pane, OPENCODE.name);
        rig.prompt(&pane, "Make three");
        wait_of(&rig, &pane, "three.txt");
        assert_eq!(rig.blocks()[0]["continued"], false);
    }
}
