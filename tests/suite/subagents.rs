//! Subagents and workflows: their layouts, states and names.

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Sandbox, Session, in_repository, wait_until, write};

fn listed(block: &Value, field: &str) -> Vec<Value> {
    let mut listed: Vec<Value> = block[field]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| json!([one["name"], one["state"]]))
        .collect();
    listed.sort_by_key(Value::to_string);
    listed
}

#[test]
fn recorded_subagents_and_workflows_have_their_free_names() {
    let sandbox = Sandbox::started("");
    let open = |name: &str| {
        sandbox.call("block.open", json!({"block": name, "transcript": in_repository(&format!("tests/fixtures/claude/{name}.jsonl"))}))
    };
    assert_eq!(
        listed(&open("subagents"), "subagents"),
        [json!(["Find rounding losses", "completed"]), json!(["Run the test suite", "completed"])]
    );
    for name in ["headless-subagent", "stream-subagent"] {
        assert_eq!(
            listed(&open(name), "subagents"),
            [json!(["Find rounding losses", "completed"])]
        );
    }
    assert_eq!(
        open("workflow")["dispatches"],
        json!([{"id": "wf_21d0d9a5-5a0", "name": "review-ledger", "state": "completed"}])
    );
    assert_has!(sandbox.run(&["show", "workflow"]), "completed  review-ledger (workflow)");
    assert_has!(sandbox.run(&["show", "workflow"]), "└ completed  review:");
    assert_has!(sandbox.run(&["ls", "--all"]), "0/2");
    assert_eq!(
        sandbox.call(
            "task.dispatch_name",
            json!({"block": "workflow", "dispatch": "wf_21d0d9a5-5a0"})
        )["outcome"],
        "cached"
    );
    assert_has!(
        sandbox
            .try_call("task.subagent_name", json!({"block": "workflow", "subagent": "x"}))
            .unwrap_err(),
        "unknown subagent `x`"
    );
    assert!(sandbox.calls().is_empty());
}

#[test]
fn older_layouts_and_every_end_are_read() {
    let sandbox = Sandbox::started("");
    let session = sandbox.session("s");
    session.user("Audit");
    let inline = session.call("Task", json!({"description": "Inline", "prompt": "one"}));
    session.call("Task", json!({"description": "Beside", "prompt": "two"}));
    let beside = |owner: &str, id: &str| {
        Session::new(
            owner,
            &session.path.with_file_name(format!("agent-{id}.jsonl")),
            &sandbox.path("app"),
        )
        .with("isSidechain", true)
    };
    beside("s", "b1").user("two").record(json!({"type": "assistant", "isApiErrorMessage": true, "message": {"content": "API Error"}}));
    beside("someone-else", "b2").user("theirs");
    beside("s", "b3").user("Warmup");
    let stopped = session.call("Agent", json!({"description": "Stopped"}));
    session.result(&stopped, json!({"status": "async_launched", "agentId": "k1"}));
    assert_eq!(
        listed(&sandbox.block("s"), "subagents"),
        [json!(["Beside", "failed"]), json!(["Inline", "running"]), json!(["Stopped", "running"])]
    );
    session.result(&inline, json!({})).user(
        "<task-notification><task-id>k1</task-id><status>killed</status></task-notification>",
    );
    assert_eq!(
        listed(&sandbox.block("s"), "subagents"),
        [
            json!(["Beside", "failed"]),
            json!(["Inline", "completed"]),
            json!(["Stopped", "abandoned"])
        ]
    );
}

#[test]
fn a_thousand_old_subagents_cost_nothing_until_asked_for() {
    let mut sandbox = Sandbox::new("");
    let session = sandbox.session("s");
    session.turn("Audit", "Done.");
    for number in 0..1000 {
        session
            .subagent(&format!("subagents/agent-{number:04}.jsonl"), &format!("Old task {number}"));
    }
    sandbox.start();
    assert_eq!(sandbox.block("s")["subagents"].as_array().unwrap().len(), 200);
    // By the time a live one has been named, the old ones would have been too.
    sandbox.hosted("witness").subagent("subagents/agent-live.jsonl", "Live task");
    wait_until("the live one's name", || {
        sandbox.block("witness")["subagents"][0]["name"].is_string()
    });
    assert_eq!(sandbox.calls_for("subagent_name").len(), 1);
    assert_eq!(sandbox.call("task.name_backlog", json!({"block": "s"})), json!({"queued": 20}));
    let named = || {
        sandbox.block("s")["subagents"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|one| one["name"].is_string())
            .map(|one| one["id"].clone())
            .collect::<Vec<_>>()
    };
    wait_until("twenty names", || named().len() == 20);
    assert_eq!(
        named(),
        (980..1000).map(|number| json!(format!("{number:04}"))).collect::<Vec<_>>()
    );
}

#[test]
fn fifty_subagents_in_new_folders_are_all_seen_and_a_workflow_gets_one_name() {
    let sandbox = Sandbox::started("sweep.interval = '1h'");
    let session = sandbox.session("s");
    session.user("Review everything");
    sandbox.wait_for_block(json!({"id": "s"}));
    for number in 0..50 {
        session.subagent(
            &format!("subagents/workflows/wf_{}/agent-{number}.jsonl", number / 10),
            "Review a file",
        );
    }
    wait_until("fifty subagents", || {
        sandbox.blocks()[0]["subagents"].as_array().unwrap().len() == 50
    });
    wait_until("five names", || {
        listed(&sandbox.blocks()[0], "dispatches")
            == vec![json!(["Made for dispatch_name", "running"]); 5]
    });
    assert_eq!(sandbox.calls().len(), 5);
}

#[test]
fn a_failed_naming_is_tried_again_and_a_name_is_paid_for_once() {
    let mut sandbox = Sandbox::started("");
    let session = sandbox.hosted("b");
    sandbox.script("script.subagent_name", "[ -e $here/failed ] || { touch $here/failed; exit 1; }; hold; answer 'ANSWER: Check the totals'");
    session.subagent(
        "subagents/agent-a1.jsonl",
        &format!("HEAD{}MIDDLE{}TAIL", "a ".repeat(700), "b ".repeat(700)),
    );
    session.subagent("subagents/agent-a2.jsonl", "Described a moment later");
    sandbox.sync();
    write(
        &session.path.with_extension("").join("subagents/agent-a2.meta.json"),
        r#"{"description": "Free name"}"#,
    );
    wait_until("the second try", || sandbox.calls_for("subagent_name").len() == 2);
    let params = json!({"block": "b", "subagent": "a1"});
    let asked = sandbox.begin("task.subagent_name", params.clone());
    write(&sandbox.path("fake/go"), "");
    assert_eq!(asked.join().unwrap()["text"], "Check the totals");
    sandbox.crash_and_restart();
    assert_eq!(sandbox.call("task.subagent_name", params)["outcome"], "cached");
    let calls = sandbox.calls_for("subagent_name");
    assert_eq!(
        (calls.len(), ["HEAD", "MIDDLE", "TAIL"].map(|part| calls[1].prompt.contains(part))),
        (2, [true, false, true])
    );
}

#[test]
fn a_name_is_paid_for_once_though_the_id_comes_late_or_the_model_declines() {
    let sandbox = Sandbox::started("");
    let session = sandbox.hosted("b");
    sandbox.script("script", "hold; answer SKIP");
    let call = session.user("Go").call("Agent", json!({"prompt": "Check the totals"}));
    wait_until("the call", || sandbox.calls().len() == 1);
    session.result(&call, json!({"status": "async_launched", "agentId": "a1"}));
    sandbox.sync();
    assert_eq!(sandbox.call("task.name_backlog", json!({})), json!({"queued": 1}));
    write(&sandbox.path("fake/go"), "");
    wait_until("the attempt", || {
        sandbox.status()["outcomes"]["subagent_name"] == json!({"skipped": 1})
    });
    wait_until("an empty backlog", || {
        sandbox.call("task.name_backlog", json!({})) == json!({"queued": 0})
    });
    assert_eq!(sandbox.calls().len(), 1);
}

#[test]
fn a_subagent_that_recovers_from_an_error_completes() {
    let sandbox = Sandbox::started("tasks.names = 'off'");
    let subagent = sandbox.hosted("b").subagent("subagents/agent-a1.jsonl", "Check");
    subagent.record(
        json!({"type": "assistant", "isApiErrorMessage": true, "message": {"content": "529"}}),
    );
    wait_until("the subagent to have failed", || {
        sandbox.blocks()[0]["subagents"][0]["state"] == "failed"
    });
    subagent.finish("Checked.");
    wait_until("the subagent to have completed", || {
        sandbox.blocks()[0]["subagents"][0]["state"] == "completed"
    });
}
