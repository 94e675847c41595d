//! Discovery, and the states that a block goes through.

use std::fs;

use serde_json::json;

use crate::assert_has;
use crate::support::session::assistant;
use crate::support::{Running, Sandbox, Session, wait_until, write};

fn goes_through_its_states(sandbox: &Sandbox) {
    let agent = Running::sleeper();
    let events = sandbox.subscribe();
    let session = sandbox.session("s");
    let pid = agent.pid();
    session.register(pid, "idle", None);
    sandbox.wait_for_block(json!({"id": "s", "state": "idle", "pid": pid}));
    session.register(pid, "busy", None).user("Fix the refund test");
    sandbox.wait_for_block(
        json!({"state": "working", "title": "Fix the refund test", "title_source": "prompt"}),
    );
    let edit = session.call("Edit", json!({"file_path": "/app/ledger.py"}));
    session.register(pid, "waiting", Some("permission prompt"));
    sandbox.wait_for_block(json!({"state": "waiting", "waiting_for": "permission", "asking": "Edit ledger.py", "ending": "mid_tool"}));
    session.result(&edit, json!({})).finish("Fixed. Shall I commit?").register(pid, "idle", None);
    sandbox.wait_for_block(
        json!({"state": "waiting", "waiting_for": "question", "asking": "Shall I commit?"}),
    );
    session.user("yes").record(json!({"type": "assistant", "isApiErrorMessage": true, "message": {"content": "API Error: 529"}}));
    sandbox.wait_for_block(json!({"state": "failed"}));
    // Esc before any output leaves nothing in the transcript.
    session.register(pid, "busy", None).user("try again");
    sandbox.wait_for_block(json!({"state": "working"}));
    session.register(pid, "idle", None);
    sandbox.wait_for_block(json!({"state": "idle", "ending": "user_last"}));
    drop(agent);
    assert_eq!(events.first("block.ended")["block"]["id"], "s");
    assert!(sandbox.blocks().is_empty());
    assert_eq!(sandbox.json(&["ls", "--all"])["blocks"][0]["state"], "ended");
}

#[test]
fn states_follow_file_events() {
    goes_through_its_states(&Sandbox::started("sweep.interval = '1h'"));
}

#[test]
fn states_follow_by_polling_when_watching_fails() {
    let mut sandbox = Sandbox::new("sweep.interval = '1h'");
    sandbox.set_env("PANEWISE_POLL", "1");
    sandbox.start();
    goes_through_its_states(&sandbox);
    assert_eq!(sandbox.status()["watching"], "polling");
}

#[test]
fn clear_ends_one_block_and_starts_another() {
    let sandbox = Sandbox::started("");
    let agent = Running::sleeper();
    let neighbour = Running::sleeper();
    sandbox.session("old").turn("First topic", "Done.").register(agent.pid(), "idle", None);
    sandbox.session("other").user("Same folder").register(neighbour.pid(), "busy", None);
    sandbox.wait_for_block(json!({"id": "old", "state": "idle", "pid": agent.pid()}));
    sandbox.session("new").register(agent.pid(), "idle", None);
    sandbox.wait_for_end("old");
    // Bookkeeping that is written on the way out does not bring it back.
    sandbox.session("old").record(json!({"type": "cost-state"}));
    sandbox.sync();
    let live: Vec<_> = sandbox
        .blocks()
        .iter()
        .map(|block| json!([block["id"], block["state"], block["title"]]))
        .collect();
    assert_eq!(live, [json!(["other", "working", "Same folder"]), json!(["new", "idle", null])]);
}

#[test]
fn a_half_written_registry_entry_or_a_reused_pid_misleads_nobody() {
    let sandbox = Sandbox::started("");
    let agent = Running::sleeper();
    let entry = sandbox.path(&format!(".claude/sessions/{}.json", agent.pid()));
    sandbox.session("s").user("Go").register(agent.pid(), "busy", None);
    sandbox.sync();
    write(&entry, "{\"pid\":");
    assert_eq!(sandbox.block("s")["state"], "working");
    write(
        &entry,
        json!({"pid": agent.pid(), "sessionId": "s", "procStart": "1", "status": "busy"})
            .to_string(),
    );
    sandbox.wait_for_end("s");
}

#[test]
fn with_no_registry_quiet_ends_a_turn_and_then_the_block() {
    let sandbox = Sandbox::started("sweep = {interval = '100ms', stale_after = '4s'}");
    let session = sandbox.session("s");
    let events = sandbox.subscribe();
    session
        .user("Explain it")
        .record(assistant(json!({"type": "text", "text": "It rounds."}), None::<&str>));
    events.first("block.ended");
    let mut states: Vec<_> = events
        .of("block.updated")
        .iter()
        .map(|event| event["block"]["state"].clone())
        .skip_while(|state| state != "working")
        .collect();
    states.dedup();
    assert_eq!(states, ["working", "idle", "ended"]);
    session.user("And again");
    sandbox.wait_for_block(json!({"id": "s", "state": "working"}));
}

#[test]
fn a_transcript_that_is_torn_rewritten_or_moved_is_followed() {
    let sandbox = Sandbox::started("");
    let session = sandbox.session("s");
    let line = session.turn("one", "Done.").line(&crate::support::session::user("two"));
    session.raw(&line[..40]);
    assert_eq!(sandbox.block("s")["last_prompt"], "one");
    session.raw(&line[40..]);
    sandbox.wait_for_block(json!({"id": "s", "last_prompt": "two"}));
    write(&session.path, "");
    session.turn(&"longer than before ".repeat(200), "Done.").user("three");
    sandbox.wait_for_block(json!({"id": "s", "last_prompt": "three"}));
    let moved =
        Session::new("s", &sandbox.path(".claude/projects/worktree/s.jsonl"), &sandbox.path("app"));
    fs::rename(&session.path, &moved.path).unwrap();
    moved.user("four");
    sandbox.wait_for_block(json!({"id": "s", "last_prompt": "four"}));
}

#[test]
fn a_missing_root_is_named_and_is_picked_up_when_it_appears() {
    let sandbox = Sandbox::started("sources.claude.roots = ['~/later', '~/.claude']");
    assert_has!(sandbox.status()["problems"], "later does not exist");
    Session::new("s", &sandbox.path("later/projects/p/s.jsonl"), &sandbox.path("app"))
        .user("Hello");
    sandbox.wait_for_block(json!({"id": "s"}));
    wait_until("health", || sandbox.status()["healthy"] == true);
}

#[test]
fn the_users_title_wins_and_survives_a_restart() {
    let mut sandbox = Sandbox::started("");
    let session = sandbox.session("s");
    let title = |sandbox: &Sandbox| {
        json!([sandbox.block("s")["title"], sandbox.block("s")["title_source"]])
    };
    session
        .turn("Fix it", "Done.")
        .record(json!({"type": "ai-title", "aiTitle": "Refund rounding"}));
    sandbox.wait_for_block(json!({"title": "Refund rounding", "title_source": "provider"}));
    sandbox.call("block.rename", json!({"block": "s", "title": "Mine"}));
    session.record(json!({"type": "ai-title", "aiTitle": "CSV export"}));
    sandbox.crash_and_restart();
    assert_eq!(title(&sandbox), json!(["Mine", "custom"]));
    sandbox.call("block.rename", json!({"block": "s", "title": null}));
    assert_eq!(title(&sandbox), json!(["CSV export", "provider"]));
    session.record(json!({"type": "custom-title", "customTitle": "By /rename"}));
    sandbox.wait_for_block(json!({"title": "By /rename", "title_source": "custom"}));
}

#[test]
fn a_session_that_a_host_shows_is_listed_once() {
    let sandbox = Sandbox::started("");
    let session = sandbox.session("session-id");
    session.turn("Hello", "Hi.");
    sandbox.wait_for_block(json!({"id": "session-id"}));
    sandbox.call("block.open", json!({"block": "pane-1", "transcript": session.path}));
    session.user("More");
    sandbox.sync();
    assert_eq!(
        sandbox.blocks().iter().map(|block| block["id"].clone()).collect::<Vec<_>>(),
        ["pane-1"]
    );
}

#[cfg(debug_assertions)]
/// The last is the watcher of the block of that id.
pub const ACTORS: [&str; 12] = [
    "Supervisor",
    "Publisher",
    "Admission",
    "ReinjectionRegistry",
    "HistoryMemo",
    "IndexKeeper",
    "Embedder",
    "SubagentNaming",
    "Scribe",
    "Blocks",
    "ActivitySweep",
    "s0",
];

#[test]
fn every_actor_comes_back_from_a_panic_and_status_says_so() {
    let sandbox = Sandbox::started("");
    let session = sandbox.hosted("s0");
    let events = sandbox.subscribe();
    for actor in ACTORS {
        assert_eq!(sandbox.call("fault.panic", json!({"actor": actor}))["panicked"], true);
        assert_eq!(
            sandbox.status()["restarts"][if actor == "s0" { "BlockWatcher" } else { actor }],
            1
        );
    }
    assert_eq!(sandbox.status()["healthy"], false);
    session.turn("After the panics", "Fine.");
    wait_until("an event", || {
        events
            .of("block.updated")
            .iter()
            .any(|event| event["block"]["last_prompt"] == "After the panics")
    });
    assert_eq!(sandbox.call("task.suggest", json!({"block": "s0"}))["outcome"], "accepted");
}

#[test]
fn a_host_can_adopt_a_session_move_on_from_it_and_see_it_die() {
    let mut sandbox = Sandbox::started("");
    let agent = Running::sleeper();
    let first = sandbox.session("one");
    first.turn("First", "Done.").register(agent.pid(), "idle", None);
    sandbox.wait_for_block(json!({"id": "one", "pid": agent.pid()}));
    sandbox.call("block.open", json!({"block": "one", "agent": "ledger"}));
    first.user("Second");
    sandbox.wait_for_block(json!({"id": "one", "last_prompt": "Second"}));
    let second = sandbox.session("two");
    second.user("After /clear");
    sandbox.call("block.open", json!({"block": "one", "transcript": second.path}));
    assert_eq!(sandbox.block("one")["state"], "working");
    second.register(agent.pid(), "waiting", Some("permission prompt"));
    assert_eq!(
        (sandbox.block("one")["state"].as_str(), sandbox.blocks().len()),
        (Some("waiting"), 1)
    );
    drop(agent);
    sandbox.wait_for_end("one");
    sandbox.crash_and_restart();
    assert_eq!(sandbox.block("one")["state"], "ended");
}

#[test]
fn a_new_redaction_pattern_applies_to_what_was_already_read() {
    let sandbox = Sandbox::started("");
    sandbox.session("s").turn("Look at ACME-123456", "Done.");
    sandbox.wait_for_block(json!({"last_prompt": "Look at ACME-123456"}));
    sandbox.configure("privacy.redact = ['ACME-[0-9]+']");
    assert!(!sandbox.block("s").to_string().contains("123456"));
}

#[test]
fn blocks_that_edited_one_file_collide_until_one_ends() {
    let sandbox = Sandbox::started("");
    let agent = Running::sleeper();
    let edit = |id: &str, file: &str| {
        sandbox
            .session(id)
            .user("Edit")
            .tool("Edit", json!({"file_path": sandbox.path(file)}))
            .clone()
    };
    edit("a", "app/x.py");
    edit("worktree", "wt/x.py");
    sandbox
        .session("reader")
        .user("Read")
        .tool("Read", json!({"file_path": sandbox.path("app/x.py")}));
    sandbox
        .session("earlier")
        .with("timestamp", "2025-01-01T00:00:00Z")
        .user("Edit")
        .tool("Edit", json!({"file_path": sandbox.path("app/x.py")}));
    edit("b", "app/x.py").register(agent.pid(), "busy", None);
    assert_eq!(
        sandbox.block("a")["collisions"],
        json!([{"block": "b", "path": sandbox.path("app/x.py")}])
    );
    assert_eq!(sandbox.run(&["ls"]).matches("[collision]").count(), 2);
    let events = sandbox.subscribe();
    drop(agent);
    wait_until("the news for a", || {
        events
            .of("block.updated")
            .iter()
            .any(|event| event["block"]["id"] == "a" && event["block"]["collisions"] == json!([]))
    });
}

#[test]
fn a_slow_notify_command_runs_once_for_each_occasion_and_delays_nothing() {
    let sandbox = Sandbox::started(
        "notify.command = ['sh', '-c', 'cat >>$HOME/notified; while [ -d $HOME ]; do sleep 0.2; done']",
    );
    let notified = || {
        crate::support::read(sandbox.path("notified"))
            .lines()
            .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["state"].clone())
            .collect::<Vec<_>>()
    };
    let session = sandbox.session("s");
    session.user("Fix it");
    sandbox.wait_for_block(json!({"id": "s", "state": "working"}));
    session.finish("Fixed.");
    wait_until("the first", || notified().len() == 1);
    sandbox.call("block.rename", json!({"block": "s", "title": "No news"}));
    session.turn("Commit", "Which branch?");
    wait_until("the second", || notified().len() > 1);
    assert_eq!(notified(), ["idle", "waiting"]);
}
