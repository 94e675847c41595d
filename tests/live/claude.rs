//! The real Claude Code, with no hooks installed.

use serde_json::json;

use crate::assert_has;
use crate::rig::Rig;
use crate::support::{wait_until, write};

#[test]
#[ignore = "needs tmux and Claude Code"]
fn a_session_is_followed_and_gets_a_title_and_a_suggestion() {
    let mut rig = Rig::new("");
    write(&rig.path("app/notes.txt"), "CONTENT OF THE MENTIONED FILE");
    let prompt = format!("Clean up as @{} says", rig.path("app/notes.txt").display());
    rig.reply(json!([
        {"match": "Clean up as", "steps": [{"delay": 1, "tools": [{"name": "Bash", "input": {"command": "touch cleaned"}}]}, {"text": "The folder is clean."}]},
    ]));
    rig.start();
    let events = rig.subscribe();
    let pane = rig.claude("app", "");
    let id = rig.wait_for_block(json!({"state": "idle"}))["id"].clone();
    rig.submit(&pane, &prompt);
    rig.wait_for_block(
        json!({"state": "waiting", "waiting_for": "permission", "asking": "Bash touch cleaned"}),
    );
    assert!(events.of("block.updated").iter().any(|event| event["block"]["state"] == "working"));
    wait_until("the approval", || {
        rig.press(&pane, "Enter");
        rig.blocks()[0]["state"] != "waiting"
    });
    rig.wait_for_block(json!({"state": "idle", "ending": "statement", "last_prompt": prompt}));

    for (method, answer) in
        [("task.title", "Tidy the project folder"), ("task.suggest", "Commit the clean-up")]
    {
        rig.reply(json!([{"in": "system", "match": "for a dashboard", "steps": [{"delay": 0.5, "text": format!("ANSWER: {answer}")}]}]));
        let generated = rig.call(method, json!({"block": id}));
        assert_eq!(generated["text"], answer, "{generated}");
        assert!(generated["tokens"]["input"].as_u64() > Some(0));
    }
    rig.wait_for_block(
        json!({"title": "Tidy the project folder", "suggestion": "Commit the clean-up"}),
    );
    let own = rig.requests_with("for a dashboard");
    assert_has!(own[0], prompt);
    assert!(
        own.iter().all(|request| !request.to_string().contains("CONTENT OF THE MENTIONED FILE")
            && request["tools"].as_array().is_none_or(Vec::is_empty))
    );
    assert!(
        !rig.requests_with("CONTENT OF THE MENTIONED FILE").is_empty(),
        "the session itself did attach it"
    );
    assert!(events.of("block.updated").iter().all(|event| event["block"]["id"] == id));
    assert_eq!(rig.json(&["ls", "--all"])["blocks"].as_array().unwrap().len(), 1);
}

#[test]
#[ignore = "needs tmux and Claude Code"]
fn subagents_and_a_workflow_are_named_and_complete() {
    let mut rig = Rig::new("");
    let agent = |name: &str| json!({"name": "Agent", "input": {"description": name, "prompt": "Look around slowly.", "subagent_type": "Explore"}});
    let script = "export const meta = { name: 'review-ledger', description: 'Review', phases: [{ title: 'Review' }] }\nphase('Review')\n\
        return await parallel(['bugs', 'tests'].map(label => () => agent('Look around slowly.', {label})))";
    rig.reply(json!([
        {"match": "Use two helpers", "steps": [{"tools": [agent("Find losses"), agent("Run tests")]}, {"text": "Both are running."}]},
        {"match": "Use a workflow", "steps": [{"tools": [{"name": "Workflow", "input": {"script": script}}]}, {"text": "It is running."}]},
        {"match": "Look around slowly", "steps": [{"delay": 2, "text": "Nothing found."}]},
    ]));
    write(
        &rig.path(".claude/settings.json"),
        json!({"permissions": {"allow": ["Workflow"]}}).to_string(),
    );
    rig.start();
    let pane = rig.claude("app", "");
    let wait_for = |field: &str, expected: &[&str]| {
        wait_until(&format!("{expected:?}"), || {
            let blocks = rig.blocks();
            let listed = blocks.iter().flat_map(|block| block[field].as_array().unwrap());
            let mut listed: Vec<_> = listed
                .map(|one| format!("{} {}", one["name"], one["state"]).replace('"', ""))
                .collect();
            listed.sort();
            listed == expected
        });
    };
    rig.submit(&pane, "Use two helpers");
    wait_for("subagents", &["Find losses running", "Run tests running"]);
    wait_for("subagents", &["Find losses completed", "Run tests completed"]);
    rig.wait_for_block(json!({"state": "idle"}));
    rig.submit(&pane, "Use a workflow");
    wait_for("dispatches", &["review-ledger running"]);
    wait_for("dispatches", &["review-ledger completed"]);
    wait_for(
        "subagents",
        &["Find losses completed", "Run tests completed", "bugs completed", "tests completed"],
    );
    assert_eq!(rig.status()["outcomes"].get("subagent_name"), None);
}
