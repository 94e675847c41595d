//! What a subscriber is told without asking. `sync` puts the sidecar's work in order and so hides
//! races. No test here calls it, and the sweep is too slow to help.

use serde_json::json;

use crate::assert_has;
use crate::support::{Running, Sandbox, read, wait_until};

const NO_SWEEP: &str = "sweep.interval = '1h'";

#[test]
fn each_state_and_wait_is_announced() {
    let sandbox = Sandbox::started(NO_SWEEP);
    let agent = Running::sleeper();
    let mut events = sandbox.subscribe();
    let session = sandbox.session("s");
    session.register(agent.pid(), "busy", None).user("Fix the refund test");
    events.next_block(json!({"id": "s", "state": "working", "last_prompt": "Fix the refund test"}));

    let call = session.call("Bash", json!({"command": "make test"}));
    session.register(agent.pid(), "waiting", Some("permission prompt"));
    events.next_block(
        json!({"state": "waiting", "waiting_for": "permission", "asking": "Bash make test"}),
    );

    session.result(&call, json!({})).register(agent.pid(), "busy", None);
    events.next_block(json!({"state": "working", "waiting_for": null, "asking": null}));

    session.finish("Fixed. Shall I commit?").register(agent.pid(), "idle", None);
    events.next_block(
        json!({"state": "waiting", "waiting_for": "question", "asking": "Shall I commit?"}),
    );

    session.turn("yes", "Committed.").register(agent.pid(), "idle", None);
    events.next_block(json!({"state": "idle", "ending": "statement", "last_prompt": "yes"}));

    drop(agent);
    assert_eq!(events.first("block.ended")["block"]["id"], "s");
}

#[test]
fn each_better_title_is_announced() {
    let sandbox = Sandbox::started(NO_SWEEP);
    let mut events = sandbox.subscribe();
    let session = sandbox.session("s");
    session.turn("Fix the refund test", "Done.");
    events.next_block(json!({"title": "Fix the refund test", "title_source": "prompt"}));
    session.record(json!({"type": "ai-title", "aiTitle": "Refund rounding"}));
    events.next_block(json!({"title": "Refund rounding", "title_source": "provider"}));
    session.record(json!({"type": "custom-title", "customTitle": "Mine"}));
    events.next_block(json!({"title": "Mine", "title_source": "custom"}));
}

#[test]
fn a_burst_of_turns_is_recorded_once_each_and_in_order() {
    const TURNS: usize = 20;
    let sandbox = Sandbox::started(NO_SWEEP);
    let events = sandbox.subscribe();
    let session = sandbox.session("s");
    let prompts: Vec<String> = (0..TURNS).map(|number| format!("Request {number}")).collect();
    for prompt in &prompts {
        session.user(prompt.as_str()).tool("Bash", json!({"command": "make"})).finish("Done.");
    }
    wait_until("every turn", || events.of("memory.written").len() >= TURNS);
    let written = events.of("memory.written");
    let titles: Vec<&str> = written.iter().map(|event| event["title"].as_str().unwrap()).collect();
    assert_eq!(titles, prompts);
    for event in &written {
        assert_has!(read(event["path"].as_str().unwrap()), "> Done.");
    }
    assert_eq!(sandbox.turns().len(), TURNS);
}

#[test]
fn a_turn_can_be_found_as_soon_as_it_is_announced() {
    let sandbox = Sandbox::started(NO_SWEEP);
    let events = sandbox.subscribe();
    sandbox.session("s").turn("Fix the refund rounding", "It rounds to even.");
    let written = events.first("memory.written");
    let found =
        sandbox.call("memory.search", json!({"agent": written["agent"], "query": "refund"}));
    assert_eq!(found["hits"][0]["id"], written["id"]);
}
