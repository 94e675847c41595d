//! Each CLI's model, context, tokens, running tool and trouble, and how the user is told.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::session::{assistant, unique, user};
use crate::support::{Sandbox, Session, in_repository, merged, read, wait_for, wait_until, write};

const RESETS_AT: i64 = 1_900_000_000;
const RESET_TIME: &str = "2030-03-17T17:46:40Z";

#[track_caller]
fn assert_vitals(sandbox: &Sandbox, id: &str, expected: Value) {
    let vitals = sandbox.block(id)["vitals"].take();
    assert_eq!(vitals, merged(&vitals, &expected), "{id}");
}

/// A block whose transcript starts as a copy of a real one.
fn from_fixture(sandbox: &Sandbox, id: &str, fixture: &str) -> Session {
    let session = Session::new(id, &sandbox.path(&format!("host/{id}")), &sandbox.path("app"));
    session.raw(read(in_repository(&format!("tests/fixtures/{fixture}.jsonl"))));
    sandbox.call("block.open", json!({"block": id, "transcript": session.path}));
    session
}

fn append(session: &Session, record: Value) {
    session.raw(format!("{record}\n"));
}

/// One line of a reply that took 1,000 tokens in, most of them cached, and 20 out.
fn reply(session: &Session, id: &str, stop_reason: &str) {
    let mut record = assistant(json!({"type": "text", "text": "Looked."}), stop_reason);
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 90, "output_tokens": 20});
    record["message"] =
        merged(&record["message"], &json!({"id": id, "model": "opus", "usage": usage}));
    session.record(record);
}

fn fail(session: &Session, command: &str) {
    let call = session.call("Bash", json!({"command": command, "description": unique("Try ")}));
    session.record(user(json!([{"type": "tool_result", "tool_use_id": call, "is_error": true}])));
}

fn request(session: &Session, digest: &str) {
    let fields =
        json!({"type": "api-request", "querySource": "repl_main_thread", "requestDigest": digest});
    append(session, merged(&fields, &json!({"timestamp": jiff::Timestamp::now()})));
}

#[test]
fn real_transcripts_give_their_model_context_and_tokens() {
    let sandbox = Sandbox::started("");
    let cases = [
        ("usage/claude", json!(["claude-opus-5-6", 14_222, null, {"input": 28_354, "output": 58}])),
        ("usage/codex", json!(["mock-model", 100, 258_400, {"input": 400, "output": 40}])),
        ("codex/stream-two-turns", json!([null, null, null, {"input": 400, "output": 40}])),
        (
            "usage/gemini",
            json!(["gemini-2.5-flash", 9000, 1_048_576, {"input": 36_000, "output": 40}]),
        ),
        ("gemini/stream-two-turns", json!(["gemini-2.5-flash", null, 1_048_576, null])),
        ("usage/qwen", json!(["mock-model", 9000, null, {"input": 36_000, "output": 40}])),
        ("qwen/headless-api-error", json!([null, null, null, null])),
    ];
    for (fixture, expected) in cases {
        let id = unique("b");
        from_fixture(&sandbox, &id, fixture);
        let vitals = sandbox.block(&id)["vitals"].take();
        let found = ["model", "context_tokens", "context_window", "tokens"].map(|key| &vitals[key]);
        assert_eq!(json!(found), expected, "{fixture}");
    }
}

#[test]
fn a_failure_has_its_reason() {
    let sandbox = Sandbox::started("");
    let cases = [
        ("claude/api-error", "529"),
        ("codex/exec-api-error", "invalid request"),
        ("gemini/stream-api-error", "invalid request"),
        ("qwen/headless-api-error", "invalid request"),
    ];
    for (fixture, reason) in cases {
        let id = unique("b");
        from_fixture(&sandbox, &id, fixture);
        assert_vitals(&sandbox, &id, json!({"trouble": null}));
        assert_has!(sandbox.block(&id)["vitals"]["reason"], reason);
        assert_has!(sandbox.run(&["show", &id]), reason);
    }
}

#[test]
fn the_window_comes_from_a_hook_and_outlasts_a_restart() {
    let mut sandbox = Sandbox::started("");
    let session = sandbox.session("s");
    session.user("Look");
    for id in ["m1", "m1", "m2"] {
        reply(&session, id, "tool_use");
    }
    let tokens = json!({"input": 2000, "output": 40});
    let known = json!({"model": "opus", "context_tokens": 1000, "tokens": tokens});
    assert_vitals(&sandbox, "s", merged(&known, &json!({"context_window": null})));
    assert_has!(sandbox.run(&["ls"]), " 1k ");

    let stop = json!({"hook_event_name": "Stop", "context_window": {"context_window_size": 4000}});
    sandbox.hook(&["event"], &session, stop);
    wait_until("the window", || sandbox.block("s")["vitals"]["context_window"] == 4000);
    sandbox.crash_and_restart();
    assert_vitals(&sandbox, "s", merged(&known, &json!({"context_window": 4000})));
    assert_has!(sandbox.run(&["ls"]), " 25% ");
    assert_has!(sandbox.run(&["show", "s"]), "1k of 4k tokens (25%)");

    let compaction = json!({"trigger": "auto", "postTokens": 300});
    session.record(
        json!({"type": "system", "subtype": "compact_boundary", "compactMetadata": compaction}),
    );
    assert_vitals(&sandbox, "s", json!({"context_tokens": 300, "tokens": tokens}));
}

#[test]
fn tokens_are_unknown_when_only_the_tail_was_read() {
    let mut sandbox = Sandbox::new("");
    let session = sandbox.session("s");
    for turn in 0..40 {
        session.user("Go on").record(json!({"type": "progress", "data": "x".repeat(50_000)}));
        reply(&session, &format!("m{turn}"), "end_turn");
    }
    sandbox.start();
    assert_vitals(&sandbox, "s", json!({"context_tokens": 1000, "tokens": null}));
    reply(session.user("Once more"), "last", "end_turn");
    assert_vitals(&sandbox, "s", json!({"tokens": null}));
}

#[test]
fn the_running_tool_is_named_and_redacted_and_an_excluded_one_has_no_words() {
    let sandbox =
        Sandbox::started("privacy.redact = ['ACME-[0-9]+']\nprivacy.exclude = ['/secret']");
    let session = sandbox.session("s");
    let call = session.user("Deploy").call("Bash", json!({"command": "deploy ACME-42"}));
    let tool = sandbox.block("s")["vitals"]["tool"].to_string();
    assert!(tool.contains("Bash deploy") && !tool.contains("ACME"), "{tool}");
    session.result(&call, json!({}));
    assert_vitals(&sandbox, "s", json!({"tool": null}));

    let elsewhere = session.with("cwd", "/secret");
    elsewhere.user("Go on").call("Bash", json!({"command": "cat plans"}));
    assert_vitals(&sandbox, "s", json!({"tool": "Bash"}));
    elsewhere.finish("The plans say yes.");
    assert!(!sandbox.block("s").to_string().contains("plans"));
}

#[test]
fn a_loop_ranks_and_notifies_like_a_failure_until_something_changes() {
    let sandbox = Sandbox::started("notify.command = ['sh', '-c', 'cat >>$HOME/notified']");
    sandbox.session("a").user("Work");
    let session = sandbox.session("s");
    session.user("Build");
    for _ in 0..4 {
        fail(&session, "make");
    }
    assert_vitals(&sandbox, "s", json!({"trouble": null}));
    fail(&session, "make");
    assert_vitals(&sandbox, "s", json!({"trouble": "looping", "reason": "Bash make"}));
    assert_eq!(sandbox.blocks()[0]["id"], "s");
    assert_has!(sandbox.run(&["ls"]), "looping");
    let told: Value =
        wait_for("the notification", || serde_json::from_str(&read(sandbox.path("notified"))).ok());
    assert_eq!(told["text"], "Build (app) is looping: Bash make keeps failing");

    session.tool("Edit", json!({"file_path": "Makefile"}));
    fail(&session, "make");
    assert_vitals(&sandbox, "s", json!({"trouble": null, "reason": null}));
}

#[test]
fn a_real_retry_shows_from_its_second_attempt_until_it_fails() {
    let sandbox = Sandbox::started("sweep.stalled_after = '300d'");
    let session = sandbox.hosted("b");
    let mut troubles = Vec::new();
    for line in read(in_repository("tests/fixtures/usage/claude.jsonl")).lines() {
        session.raw(format!("{line}\n"));
        troubles.push(sandbox.block("b")["vitals"]["trouble"].take());
    }
    assert!(troubles[..8].iter().all(Value::is_null), "{troubles:?}");
    assert_eq!(json!(troubles[8..]), json!(["retrying", "retrying", null]));
}

#[test]
fn claude_code_retries_and_stops_at_a_limit() {
    let sandbox = Sandbox::started("");
    let session = sandbox.session("s");
    request(session.user("Go"), "first");
    request(session.user("Go"), "first");
    assert_vitals(&sandbox, "s", json!({"trouble": null}));
    let late_prompt = session.line(&user("Go on"));
    request(&session, "late");
    session.raw(late_prompt);
    assert_vitals(&sandbox, "s", json!({"trouble": null}));
    request(&session, "late");
    assert_vitals(&sandbox, "s", json!({"trouble": "retrying"}));
    reply(&session, "m1", "tool_use");
    request(&session, "second");
    assert_vitals(&sandbox, "s", json!({"trouble": null}));

    let error = assistant(json!({"type": "text", "text": "Out of usage"}), "stop_sequence");
    let marks = json!({"isApiErrorMessage": true, "apiError": "usage_limit_reached", "quotaLimits": {"resetsAt": RESETS_AT}});
    session.record(merged(&error, &marks));
    let limit = json!({"trouble": "limit", "resets_at": RESET_TIME, "reason": "Out of usage"});
    assert_vitals(&sandbox, "s", limit);
    assert_has!(sandbox.run(&["show", "s"]), "Resets at 2030-03-1");
    session.user("Again");
    assert_vitals(&sandbox, "s", json!({"trouble": null, "resets_at": null, "reason": null}));
}

#[test]
fn codex_loops_through_scripts_and_stops_at_a_limit() {
    let sandbox = Sandbox::started("");
    let session = from_fixture(&sandbox, "b", "codex/exec-code-mode");
    let event = |payload| append(&session, json!({"type": "event_msg", "payload": payload}));
    let item = |item| event(json!({"type": "item_completed", "item": item}));
    let response = |payload| append(&session, json!({"type": "response_item", "payload": payload}));
    event(json!({"type": "task_started", "turn_id": "next"}));
    item(json!({"type": "UserMessage", "content": "Build"}));
    for _ in 0..5 {
        let call = unique("call");
        let script = r#"text(await tools.exec_command({cmd: "make all"}))"#;
        response(
            json!({"type": "custom_tool_call", "call_id": call, "name": "exec", "input": script}),
        );
        assert_vitals(&sandbox, "b", json!({"tool": "exec make all", "trouble": null}));
        item(
            json!({"type": "CommandExecution", "id": unique("exec"), "command": "make all", "status": "failed"}),
        );
        response(
            json!({"type": "custom_tool_call_output", "call_id": call, "output": "Script completed"}),
        );
    }
    assert_vitals(&sandbox, "b", json!({"trouble": "looping", "reason": "exec_command make all"}));

    let used_up = json!({"used_percent": 100.0, "resets_at": RESETS_AT});
    let half = json!({"used_percent": 50.0, "resets_at": RESETS_AT + 9000});
    event(json!({"type": "token_count", "rate_limits": {"primary": used_up, "secondary": half}}));
    let error = json!({"message": "Come back later", "codex_error_info": "usage_limit_exceeded"});
    event(json!({"type": "task_complete", "error": error}));
    assert_vitals(&sandbox, "b", json!({"trouble": "limit", "resets_at": RESET_TIME}));
}

#[test]
fn gemini_loops_on_an_exit_code_and_stops_at_a_limit() {
    let sandbox = Sandbox::started("");
    let session = from_fixture(&sandbox, "b", "gemini/headless-two-turns");
    append(&session, json!({"id": "u", "type": "user", "content": "Build"}));
    let result =
        json!([{"functionResponse": {"response": {"output": "Output: no\nExit Code: 2"}}}]);
    for _ in 0..5 {
        let call = json!({"id": unique("c"), "name": "run_shell_command", "args": {"command": "make"}, "status": "success", "result": result});
        append(&session, json!({"id": unique("m"), "type": "gemini", "toolCalls": [call]}));
    }
    assert_vitals(&sandbox, "b", json!({"trouble": "looping"}));
    let error = "[API Error: You have exhausted your daily quota on this model.]";
    append(&session, json!({"id": "e", "type": "error", "content": error}));
    assert_vitals(&sandbox, "b", json!({"trouble": "limit", "resets_at": null, "reason": error}));
}

#[test]
fn qwen_loops_on_an_exit_code_and_retries() {
    let sandbox = Sandbox::started("");
    let session = from_fixture(&sandbox, "b", "qwen/headless-two-turns");
    let message = |kind: &str, part| json!({"type": kind, "message": {"parts": [part]}});
    session.record(message("user", json!({"text": "Build"})));
    let outcome =
        json!({"toolCallResult": {"status": "success", "resultDisplay": {"exitCode": 2}}});
    for _ in 0..5 {
        let call =
            json!({"id": unique("c"), "name": "run_shell_command", "args": {"command": "make"}});
        let asked = message("assistant", json!({"functionCall": call}));
        session.record(merged(&asked, &json!({"model": "coder", "contextWindowSize": 200_000})));
        session
            .record(merged(&message("tool_result", json!({"functionResponse": call})), &outcome));
    }
    assert_vitals(&sandbox, "b", json!({"trouble": "looping", "context_window": 200_000}));
    let error = json!({"event.name": "qwen-code.api_error", "status_code": 429, "error_message": "Slow down"});
    session.record(
        json!({"type": "system", "subtype": "ui_telemetry", "systemPayload": {"uiEvent": error}}),
    );
    assert_vitals(&sandbox, "b", json!({"trouble": "retrying", "reason": "Slow down"}));
}

#[test]
fn a_silent_model_stalls_and_a_slow_tool_does_not() {
    let sandbox = Sandbox::started("sweep = {interval = '50ms', stalled_after = '200ms'}");
    sandbox.session("slow").user("Build").call("Bash", json!({"command": "make"}));
    sandbox.sync();
    let silent = sandbox.session("silent");
    silent.user("Think");
    sandbox.sync();
    wait_until("the stall", || sandbox.blocks()[0]["vitals"]["trouble"] == "stalled");
    assert_vitals(&sandbox, "slow", json!({"trouble": null, "tool": "Bash make"}));
    silent.finish("Thought.");
    assert_vitals(&sandbox, "silent", json!({"trouble": null}));
}

#[test]
fn the_desktop_gets_the_line_as_an_argument() {
    let cases = [
        ("notify-send", r"--|panewise|-x (app) is done: Ran &lt;b&gt; &amp; $(ls) \\n.|"),
        ("osascript", r"end run|--|-x (app) is done: Ran <b> & $(ls) \n.|"),
    ];
    for (program, expected) in cases {
        let mut sandbox = Sandbox::new("notify.desktop = true");
        let stand_in = sandbox.path(&format!("fake/{program}"));
        write(&stand_in, "#!/bin/sh\nprintf '%s|' \"$@\" >\"$HOME/shown\"\n");
        fs::set_permissions(&stand_in, fs::Permissions::from_mode(0o755)).unwrap();
        // No real program of either name may be found ahead of the stand-in.
        sandbox.set_env("PATH", sandbox.path("fake"));
        sandbox.start();
        let session = sandbox.session("s");
        session.user("-x");
        sandbox.wait_for_block(json!({"state": "working"}));
        session.finish(r"Ran <b> & $(ls) \n.");
        wait_until(expected, || read(sandbox.path("shown")).ends_with(expected));
    }
}
