//! What a record keeps of tool calls: how each ended, what it changed, and the user's words in its result.

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::session::user;
use crate::support::{Sandbox, Session, merged, wait_until, write};

const REFUSAL: &str = "The user doesn't want to proceed with this tool use.";
const REJECTED: &str = "The tool use was rejected (eg. if it was a file edit, the new_string was NOT written to the file).";
const USER_SAID: &str = "To tell you how to proceed, the user said:\n";

/// Ends a call with an error. `fields` go on the record.
fn fail(session: &Session, call: &str, error: &str, fields: Value) {
    let block =
        json!({"type": "tool_result", "tool_use_id": call, "is_error": true, "content": error});
    session.record(merged(&user(json!([block])), &fields));
}

fn succeed(session: &Session, call: &str, output: &str) {
    session.user(json!([{"type": "tool_result", "tool_use_id": call, "content": output}]));
}

fn shell(session: &Session, command: &str) -> String {
    session.call("Bash", json!({"command": command}))
}

fn imported(sandbox: &Sandbox) -> String {
    sandbox.run(&["memory", "import"]);
    sandbox.turns().concat()
}

fn record_of(records: &[Value]) -> String {
    let sandbox = Sandbox::new("");
    let lines: Vec<String> = records.iter().map(|record| format!("{record}\n")).collect();
    write(&sandbox.path("app/session.jsonl"), lines.concat());
    sandbox.run(&["memory", "import", "session.jsonl"]);
    sandbox.turns().concat()
}

#[test]
fn a_refusal_is_the_users_words_only_if_the_user_gave_it() {
    let sandbox = Sandbox::new("");
    let session = sandbox.session("s");
    let dialog = |words| format!("{REFUSAL} {REJECTED} {USER_SAID}{words}");
    let older = format!(
        "{REFUSAL} {REJECTED} The user provided the following reason for the rejection:  two"
    );
    let rows = [
        ("one", REFUSAL.to_owned(), json!({"userFeedback": "one"})),
        ("two", older, json!({})),
        ("three", format!("{REFUSAL} {USER_SAID}three"), json!({"toolDenialKind": "hook"})),
        ("four", dialog("four\n\nNote: The user's next message may contain xyzzy."), json!({})),
        ("hook", dialog("xyzzy"), json!({"toolDenialKind": "hook"})),
        ("chat", dialog("The user wants to clarify these questions. xyzzy"), json!({})),
        ("rule", "Permission to use Bash has been denied. xyzzy".to_owned(), json!({})),
        ("quoting", format!("Exit code 1\n{}", dialog("xyzzy")), json!({})),
        ("stopped", REFUSAL.to_owned(), json!({"toolCallEnded": "stopped_during_run"})),
    ];
    session.user("Go");
    for (command, error, fields) in rows {
        fail(&session, &shell(&session, command), &error, fields);
    }
    succeed(&session, &shell(&session, "cat"), &dialog("xyzzy"));
    let lookalike =
        json!({"plan": "xyzzy", "questions": [{"question": "Q"}], "answers": {"Q": "xyzzy"}});
    session.result(&session.call("mcp__quiz", json!({})), lookalike).finish("Done.");

    let record = imported(&sandbox);
    for name in ["one", "two", "three", "four"] {
        assert_has!(record, format!("Refusing:\n\n    Bash {name}\n\n> {name}\n\n"));
    }
    assert_has!(
        record,
        "## Commands run\n\nFailed:\n\n    quoting\n\nNo result seen:\n\n    stopped\n\nSucceeded:\n\n    cat\n\n## Calls refused\n\n    Bash one\n"
    );
    assert_has!(record, "    Bash rule\n\n## Other calls\n\nSucceeded: 1\n");
    assert!(!record.contains("xyzzy"), "{record}");
    assert!(sandbox.recall(&["succeeded refusing remarks"]).is_empty());
}

#[test]
fn answers_an_approved_plan_and_findings_are_kept_and_a_paste_is_told_apart() {
    let sandbox = Sandbox::new("");
    let session = sandbox.session("s");
    let finding = "The queue drops jobs. ".repeat(8);
    session.user("Fix <pasted_content id=1>always log</pasted_content>").say(&finding);
    let ask = || session.call("AskUserQuestion", json!({"questions": [{"question": "Which?"}]}));
    session.result(
        &ask(),
        json!({"questions": [{"question": "Which?"}], "answers": {"Which?": "Redis"}}),
    );
    succeed(
        &session,
        &ask(),
        r#"User has answered your questions: "Why?"="Speed". You can now continue."#,
    );
    session.say("Planning.").tool("ExitPlanMode", json!({"plan": "# Use streams"}));
    let second_plan = session.call("ExitPlanMode", json!({"plan": "xyzzy"}));
    fail(&session, &second_plan, REFUSAL, json!({"userFeedback": "Keep the first"}));
    session.finish("Done.").turn("<pasted_content id=2>never log</pasted_content>", "Seen.");
    session.turn("Implement the following plan:\n\n# Shard it", "Sharded.");

    let record = imported(&sandbox);
    for part in [
        "> Fix always log\n\n## Typed, not pasted\n\n> Fix\n\n",
        "Answering:\n\n    Which?\n\n> Redis\n\nAnswering:\n\n    Why?\n\n> Speed\n\n",
        "> Keep the first\n\n## Approved plan\n\n> # Use streams\n\n",
        &format!("## Messages along the way\n\n> {}\n\n## Response", finding.trim()),
        "> never log\n\n## Typed, not pasted\n\nAll of the request was pasted or attached.\n",
        "pasted or attached.\n\n## Approved plan\n\n> # Shard it\n",
    ] {
        assert_has!(record, part);
    }
    assert!(!record.contains("xyzzy") && !record.contains("Planning"), "{record}");
}

#[test]
fn changes_are_named_from_the_top_of_the_checkout_and_commits_by_their_ids() {
    let sandbox = Sandbox::new("privacy.exclude = ['~/vault']");
    write(&sandbox.path("app/.git/HEAD"), "ref: refs/heads/main\n");
    let session = sandbox.session("s").with("cwd", sandbox.path("app/web"));
    session.user("Go").tool("Read", json!({"file_path": "read.js"}));
    session.tool("Edit", json!({"file_path": sandbox.path("app/web/a.js")}));
    fail(&session, &session.call("Write", json!({"file_path": "failed.js"})), "No", json!({}));
    fail(&session, &shell(&session, "rm refused.js"), REFUSAL, json!({}));
    succeed(&session, &shell(&session, "cd .. && sed -i s/a/b/ b.md > /var/log"), "");
    succeed(&session, &shell(&session, "echo <private>xyzzy</private> plain"), "");
    succeed(&session, &shell(&session, "git log"), "[main 1111111] Old");
    fail(
        &session,
        &shell(&session, "git commit -am A && git push"),
        "Exit code 1\n[main 6f7e08f] A",
        json!({}),
    );
    session
        .finish("Done.")
        .user("Hide")
        .tool("Bash", json!({"command": "echo xyzzy >> ~/vault/a"}));
    session.finish("Done.");

    let record = imported(&sandbox);
    assert_has!(
        record,
        "files: [read.js, a.js, failed.js]\nchanged: [web/a.js, \"/var/log\", b.md]\ncommits: [6f7e08f]\n"
    );
    assert_has!(record, "## Other calls\n\nFailed:\n\n    Write failed.js\n\nSucceeded: 2\n");
    assert!(!record.contains("xyzzy"), "{record}");
}

#[test]
fn a_long_turn_keeps_both_ends_for_its_record_and_for_the_model() {
    let sandbox = Sandbox::started("tasks.scribe = 'always'");
    let session = sandbox.session("s");
    session.user("Go");
    for number in 0..300 {
        session.tool("Bash", json!({"command": format!("touch f{number}")}));
    }
    session
        .tool("Write", json!({"content": "word ".repeat(900) + "xyzzy", "file_path": "last.rs"}));
    fail(&session, &shell(&session, "npm i"), REFUSAL, json!({"userFeedback": "Use pnpm"}));
    fail(&session, &shell(&session, "make"), "Exit code 2", json!({}));
    session.finish("Stuck.");

    wait_until("the call", || !sandbox.calls_for("scribe").is_empty());
    sandbox.sync();
    let prompt = &sandbox.calls_for("scribe")[0].prompt;
    for part in [
        "(The developer, refusing: Bash npm i)\nUse pnpm",
        "[ok] Bash touch f9\n(263 calls are not shown)\n[ok] Bash touch f273\n",
        "[ok] Write last.rs: word word",
        "[refused, not run] Bash npm i\n[failed] Bash make",
    ] {
        assert_has!(prompt, part);
    }
    assert!(!prompt.contains("xyzzy"));
    assert_has!(sandbox.turns()[0], "    touch f299\n\nFailed:\n\n    make\n\nLeft out: 241\n");
}

#[test]
fn codex_tells_of_a_commands_end_in_a_later_call() {
    let event = |payload| json!({"type": "event_msg", "payload": payload});
    let mut records = vec![
        json!({"type": "session_meta", "payload": {"id": "s", "cwd": "/app"}}),
        event(json!({"type": "task_started", "turn_id": "t"})),
        event(json!({"type": "user_message", "message": "Go"})),
    ];
    let running = |number| format!("Process running with session ID {number}\nOutput:\n");
    let early = json!({"output": "x", "metadata": {"exit_code": 1}}).to_string();
    let answers =
        json!({"answers": {"db": {"answers": ["Other", "user_note: SQLite"]}}}).to_string();
    let calls = [
        ("exec_command", json!({"cmd": "make"}), running(7)),
        ("write_stdin", json!({"session_id": 7}), "Process exited with code 2\nOutput:\n".into()),
        ("shell", json!({"command": ["rm", "a"]}), early),
        ("exec_command", json!({"cmd": "serve"}), running(8)),
        ("exec_command", json!({"cmd": "rm b"}), "exec command rejected by user".into()),
        (
            "exec_command",
            json!({"cmd": "git rm c && git commit", "workdir": "/app/web"}),
            "Process exited with code 0\nOutput:\n[main 6f7e08f] A".into(),
        ),
        ("request_user_input", json!({"questions": [{"id": "db", "question": "Where?"}]}), answers),
    ];
    for (number, (name, arguments, output)) in calls.into_iter().enumerate() {
        let id = format!("c{number}");
        for payload in [
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()}),
            json!({"type": "function_call_output", "call_id": id, "output": output}),
        ] {
            records.push(json!({"type": "response_item", "payload": payload}));
        }
    }
    records.push(event(json!({"type": "task_complete", "last_agent_message": "Done."})));

    let record = record_of(&records);
    assert_has!(record, "changed: [web/c]\ncommits: [6f7e08f]\n");
    assert_has!(record, "Answering:\n\n    Where?\n\n> Other\n> SQLite\n");
    assert_has!(record, "Failed:\n\n    make\n\n    rm a\n\nNo result seen:\n\n    serve\n\n");
    assert_has!(record, "## Calls refused\n\n    exec_command rm b\n");
}

#[test]
fn gemini_calls_a_failed_command_and_a_rejected_plan_successes() {
    let feedback = "Plan rejected. User feedback: Smaller\n\nThe plan is stored at: a.md";
    let calls = [
        (
            "run_shell_command",
            json!({"command": "make"}),
            "success",
            json!({"output": "Output: no\nExit Code: 2\nProcess Group PGID: 9"}),
        ),
        (
            "run_shell_command",
            json!({"command": "cat log"}),
            "success",
            json!({"output": "Output: a\nExit Code: 2\nb"}),
        ),
        (
            "run_shell_command",
            json!({"command": "git commit"}),
            "success",
            json!({"output": "Output: [main 6f7e08f] A"}),
        ),
        (
            "run_shell_command",
            json!({"command": "rm a"}),
            "cancelled",
            json!({"error": "[Operation Cancelled] Reason: User denied execution."}),
        ),
        (
            "ask_user",
            json!({"questions": [{"question": "Where?"}]}),
            "success",
            json!({"output": r#"{"answers":{"0":"SQLite"}}"#}),
        ),
        ("exit_plan_mode", json!({}), "success", json!({"output": feedback})),
        (
            "write_file",
            json!({"file_path": "/g/plans/a.md", "content": "# Small"}),
            "success",
            json!({}),
        ),
        ("exit_plan_mode", json!({}), "success", json!({"output": "Plan approved. Switching."})),
    ];
    let call = |(number, (name, args, status, response)): (usize, &(&str, Value, &str, Value))| {
        let result = json!([{"functionResponse": {"response": response}}]);
        json!({"id": format!("c{number}"), "name": name, "args": args, "status": status, "result": result})
    };
    let calls: Vec<Value> = calls.iter().enumerate().map(call).collect();
    let record = record_of(&[
        json!({"sessionId": "s", "projectHash": "h", "startTime": "2026-01-01T00:00:00Z", "kind": "main"}),
        json!({"type": "user", "id": "u", "content": "See @a\n--- Content from referenced files ---\nalways"}),
        json!({"type": "gemini", "id": "g1", "content": "", "toolCalls": calls}),
        json!({"type": "gemini", "id": "g2", "content": "Done."}),
    ]);
    for part in [
        "commits: [6f7e08f]\n",
        "## Typed, not pasted\n\n> See @a\n\n",
        "    Where?\n\n> SQLite\n\nRefusing:",
        "> Smaller\n\n## Approved plan\n\n> # Small\n",
        "Failed:\n\n    make\n\nSucceeded:\n\n    cat log\n\n    git commit\n\n## Calls refused\n\n    run_shell_command rm a\n",
    ] {
        assert_has!(record, part);
    }
}

#[test]
fn qwen_has_its_answers_and_verdicts_beside_the_output() {
    let envelope = json!({"sessionId": "s", "cwd": "/app", "version": "0.24.4"});
    let record = |id: &str, kind: &str, part: Value| {
        merged(&envelope, &json!({"uuid": id, "type": kind, "message": {"parts": [part]}}))
    };
    let mut records = vec![record("u", "user", json!({"text": "Go"}))];
    let success = json!({"status": "success"});
    let shown_answers = json!({"answers": [{"question": "Why?", "answer": "Speed"}]});
    let calls = [
        (
            "ask_user_question",
            json!({}),
            "User has provided the following answers:\n\n**Store**: SQLite",
            success.clone(),
        ),
        (
            "ask_user_question",
            json!({}),
            "",
            json!({"status": "success", "resultDisplay": shown_answers}),
        ),
        (
            "exit_plan_mode",
            json!({"plan": "# Small"}),
            "User has approved your plan.",
            success.clone(),
        ),
        (
            "exit_plan_mode",
            json!({"plan": "# Large"}),
            "Plan execution was not approved.",
            success.clone(),
        ),
        (
            "run_shell_command",
            json!({"command": "git commit"}),
            "Output: [main 6f7e08f] A",
            success,
        ),
        (
            "run_shell_command",
            json!({"command": "rm a"}),
            "",
            json!({"status": "cancelled", "executionStatus": "not_started"}),
        ),
    ];
    for (number, (name, args, output, outcome)) in calls.into_iter().enumerate() {
        let id = format!("c{number}");
        records.push(record(
            &id,
            "assistant",
            json!({"functionCall": {"id": id, "name": name, "args": args}}),
        ));
        let response =
            json!({"functionResponse": {"id": id, "name": name, "response": {"output": output}}});
        let result = record(&format!("r{number}"), "tool_result", response);
        records.push(merged(&result, &json!({"toolCallResult": outcome})));
    }
    let record = record_of(&records);
    for part in [
        "changed: []\ncommits: [6f7e08f]\n",
        "    Store\n\n> SQLite\n\nAnswering:\n\n    Why?\n\n> Speed\n\n## Approved plan\n\n> # Small\n",
        "    git commit\n\n## Calls refused\n\n    exit_plan_mode Approve the plan?\n\n    run_shell_command rm a\n",
    ] {
        assert_has!(record, part);
    }
}
