//! What each real CLI records of its model, its failing commands and its failing requests.

use serde_json::{Value, json};

use crate::assert_has;
use crate::cli::{CLAUDE, CODEX, Cli, GEMINI, QWEN};
use crate::rig::Rig;
use crate::support::{wait_for, wait_until};

const RESETS_AT: i64 = 1_900_000_000;

#[track_caller]
fn wait_for_vitals(rig: &Rig, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
    wait_for(what, || rig.blocks().into_iter().map(|block| block["vitals"].clone()).find(&holds))
}

/// Goes through a reply and a loop, and then sends a prompt that the API answers with `refusal`.
fn trouble_after(cli: &Cli, refusal: Value) -> Value {
    let rig = Rig::logged_in();
    // Some CLIs stop a loop themselves, unless another call comes between its tries.
    let mut tries = Vec::new();
    for number in 0..5 {
        tries.extend([json!({"shell": format!("echo {number}")}), json!({"shell": "ls nowhere"})]);
    }
    tries.push(json!({"text": "I give up.", "delay": 3}));
    rig.reply(json!([
        {"match": "Keep trying", "steps": tries},
        {"match": "Be refused", "steps": [refusal]},
    ]));
    rig.run(&["setup", "--yes"]);
    let pane = rig.shell();
    rig.launch(cli, &pane, cli.name);
    rig.make_it_ask(cli, &pane);
    rig.prompt(&pane, "Say hello");
    let known = ["model", "context_tokens", "context_window", "tokens"];
    wait_for_vitals(&rig, "the counts", |vitals| known.iter().all(|key| !vitals[key].is_null()));

    rig.prompt(&pane, "Keep trying");
    wait_until("the loop", || {
        if rig.screen(&pane).contains(cli.approval) {
            rig.press(&pane, "Enter");
        }
        rig.blocks().iter().any(|block| block["vitals"]["trouble"] == "looping")
    });
    assert_has!(rig.run(&["ls"]), "ls nowhere keeps failing");
    rig.wait_for_block(json!({"state": "idle", "result": "I give up."}));

    rig.prompt(&pane, "Be refused");
    wait_for_vitals(&rig, "the trouble", |vitals| !vitals["trouble"].is_null())
}

#[test]
#[ignore = "needs tmux and Claude Code"]
fn claude_code_loops_and_retries() {
    let broken = json!({"status": 500, "error": {"type": "api_error", "message": "Broken"}});
    assert_eq!(trouble_after(&CLAUDE, broken)["trouble"], "retrying");
}

#[test]
#[ignore = "needs tmux and Codex"]
fn codex_loops_and_stops_at_a_limit() {
    let limit = json!({
        "status": 429, "error": {"type": "usage_limit_reached", "resets_at": RESETS_AT},
        "headers": {"x-codex-primary-used-percent": 100, "x-codex-primary-reset-at": RESETS_AT},
    });
    let vitals = trouble_after(&CODEX, limit);
    assert_eq!([&vitals["trouble"], &vitals["resets_at"]], ["limit", "2030-03-17T17:46:40Z"]);
}

#[test]
#[ignore = "needs tmux and Gemini CLI"]
fn gemini_loops_and_stops_at_a_limit() {
    let limit = json!({"status": 403, "error": {"code": 403, "message": "Quota exceeded"}});
    assert_eq!(trouble_after(&GEMINI, limit)["trouble"], "limit");
}

#[test]
#[ignore = "needs tmux and Qwen Code"]
fn qwen_loops_and_retries() {
    let vitals = trouble_after(&QWEN, json!({"status": 500, "error": {"message": "Broken"}}));
    assert_eq!(vitals["trouble"], "retrying");
    assert_has!(vitals["reason"], "Broken");
}
