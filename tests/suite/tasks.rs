//! When each small task runs, and what becomes of its text.

use serde_json::json;

use crate::assert_has;
use crate::support::{Running, Sandbox, wait_until, write};

#[test]
fn every_third_substantial_prompt_asks_for_a_title() {
    let sandbox = Sandbox::started("");
    let session = sandbox.session("s");
    for prompt in [
        "Fix the refund test",
        "ok",
        "Now cover zero fees",
        "yes, go ahead",
        "Which branch is this?",
        "Export statements as CSV",
    ] {
        assert!(sandbox.calls_for("title").is_empty());
        session.turn(prompt, "Done.");
        sandbox.sync();
    }
    sandbox.wait_for_block(json!({"title": "Made for title", "title_source": "model"}));
    let prompt = &sandbox.calls_for("title")[0].prompt;
    assert_has!(prompt, "<first_prompt>\nFix the refund test\n");
    assert_has!(prompt, "<new_message>\nExport statements as CSV\n");
}

#[test]
fn a_title_is_recovered_only_after_growth_and_three_times_at_most() {
    let sandbox = Sandbox::started("sweep.interval = '30ms'");
    sandbox.script("script", "answer SKIP");
    let session = sandbox.session("s");
    let tries = || {
        sandbox
            .calls_for("recovered_title")
            .iter()
            .filter(|call| call.prompt.contains("[user] hi"))
            .count()
    };
    // Another block's try shows that a whole sweep has passed.
    let pass_a_sweep = |name: &str| {
        sandbox.session(name).user(name);
        wait_until("a sweep", || {
            sandbox.calls().iter().any(|call| call.prompt.contains(name))
                && sandbox.status()["queue"]["running"] == 0
        });
    };
    for (round, expected) in [1, 2, 3, 3].into_iter().enumerate() {
        session.user("hi");
        pass_a_sweep(&format!("witness-a{round}"));
        pass_a_sweep(&format!("witness-b{round}"));
        assert_eq!(tries(), expected);
    }
}

#[test]
fn a_suggestion_comes_when_a_turn_ends_and_goes_with_the_next_prompt() {
    let sandbox = Sandbox::started("tasks.suggestion = 'always'");
    let session = sandbox.session("s");
    session.turn("Fix the refund test", "Fixed.");
    sandbox.wait_for_block(json!({"suggestion": "Made for suggestion"}));
    assert_eq!(sandbox.call("task.suggest", json!({"block": "s"}))["outcome"], "cached");
    session.user("Commit");
    sandbox.wait_for_block(json!({"last_prompt": "Commit", "suggestion": null}));
    assert_eq!(sandbox.calls_for("suggestion").len(), 1);
}

#[test]
fn two_narrations_in_one_block_do_not_cancel_each_other() {
    let sandbox = Sandbox::started("");
    sandbox.hosted("b");
    let events = sandbox.subscribe();
    sandbox.script("script", "hold; answer 'ANSWER: Started a build.'");
    let params = |event: &str, kind: &str| json!({"block": "b", "event": event, "kind": kind, "context": {"command": "make"}});
    let both =
        ["e1", "e2"].map(|event| sandbox.begin("task.narrate", params(event, "background_task")));
    wait_until("both calls", || sandbox.calls().len() == 2);
    write(&sandbox.path("fake/go"), "");
    assert_eq!(both.map(|call| call.join().unwrap()["outcome"].clone()), ["accepted", "accepted"]);
    wait_until("both events", || events.of("narration").len() == 2);
    assert_eq!(sandbox.call("task.narrate", params("e3", "other"))["outcome"], "gated");
}

#[test]
fn a_background_command_with_no_description_is_narrated() {
    let sandbox = Sandbox::started("tasks.narration = 'always'");
    let session = sandbox.hosted("b");
    let events = sandbox.subscribe();
    session.user("Build").tool(
        "Bash",
        json!({"command": "make a", "run_in_background": true, "description": "Build a"}),
    );
    let call = session.call("Bash", json!({"command": "make b", "run_in_background": true}));
    assert_eq!(
        events.first("narration"),
        json!({"type": "narration", "block": "b", "event": call, "text": "Made for narration"})
    );
    assert_eq!(sandbox.calls_for("narration").len(), 1);
}

#[test]
fn a_newer_continued_note_supersedes_an_older_one_and_typing_drops_it() {
    let sandbox = Sandbox::started("");
    let session = sandbox.hosted("b");
    let events = sandbox.subscribe();
    sandbox.script(
        "script",
        "grep -q older $call/prompt && hold; answer 'ANSWER: The export is half done.'",
    );
    let older = sandbox
        .begin("task.continued_note", json!({"block": "b", "record": "older", "generation": 1}));
    wait_until("the older call", || sandbox.calls().len() == 1);
    let record = format!("SUMMARY{}MIDDLE{}LATEST", "a ".repeat(2000), "b ".repeat(2000));
    assert_eq!(
        sandbox
            .call("task.continued_note", json!({"block": "b", "record": record, "generation": 2}))
            ["outcome"],
        "accepted"
    );
    assert_eq!(older.join().unwrap()["outcome"], "superseded");
    assert_eq!(
        ["SUMMARY", "MIDDLE", "LATEST"].map(|part| sandbox.calls()[1].prompt.contains(part)),
        [true, false, true]
    );
    assert_eq!(events.first("note")["text"], sandbox.block("b")["note"]);
    session.user("Go on");
    sandbox.wait_for_block(json!({"last_prompt": "Go on", "note": null}));
}

#[test]
fn a_resumed_session_gets_a_note() {
    let sandbox = Sandbox::started("tasks.continued_note = 'always'");
    let agent = Running::sleeper();
    sandbox
        .session("s")
        .with("timestamp", "2026-01-01T00:00:00Z")
        .turn("Export as CSV", "Half done.");
    let entry = json!({"pid": agent.pid(), "sessionId": "s", "status": "idle", "startedAt": jiff::Timestamp::now().as_millisecond()});
    write(&sandbox.path(&format!(".claude/sessions/{}.json", agent.pid())), entry.to_string());
    sandbox.wait_for_block(json!({"continued": true, "note": "Made for continued_note"}));
}

#[test]
fn a_suggestion_goes_when_the_turn_continues() {
    let sandbox = Sandbox::started("");
    let session = sandbox.hosted("b");
    sandbox.call("task.suggest", json!({"block": "b"}));
    assert_eq!(sandbox.block("b")["suggestion"], "Made for suggestion");
    session.finish("A Stop hook made me go on.");
    assert_eq!(sandbox.block("b")["suggestion"], json!(null));
}
