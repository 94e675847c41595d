//! Titles that come with summaries, and the calls that a day's turns cost.

use serde_json::{Value, json};

use crate::support::{Sandbox, Session, wait_until, write};

const SCRIBE: &str = "tasks.scribe = 'always'";
const NO_GOAL: &str = r"answer '# Title\nTopics: a\n## Outcome\nDone.'";

fn with_goal(goal: &str) -> String {
    format!(r"answer '# Title\nTopics: a\n## Goal\n{goal}\n## Outcome\nDone.'")
}

fn work(session: &Session, prompt: &str) {
    session.user(prompt).tool("Edit", json!({"file_path": "src/ledger.py"})).finish("Done.");
}

fn wait_for_quiet(sandbox: &Sandbox) {
    sandbox.sync();
    wait_until("the calls", || {
        let status = sandbox.status();
        status["queue"] == json!({"running": 0, "waiting": 0}) && status["summaries_waiting"] == 0
    });
}

/// A summary is announced once its goal has been offered to the block.
fn title_after_summary(sandbox: &Sandbox, goal: &str, act: impl FnOnce()) -> Value {
    let events = sandbox.subscribe();
    sandbox.script("script.scribe", goal);
    act();
    wait_until("the summary", || {
        events.of("memory.written").iter().any(|event| event["summary"] == "model")
    });
    sandbox.block("s")["title"].take()
}

/// Another block's recovery shows that a whole sweep has passed.
fn pass_two_sweeps(sandbox: &Sandbox, name: &str) {
    for name in [format!("{name}-first"), format!("{name}-second")] {
        sandbox.session(&name).turn("Wait for the sweep", "Waiting.");
        sandbox.wait_for_block(json!({"id": name, "title_source": "model"}));
    }
}

#[test]
fn a_day_costs_one_call_for_each_turn_of_real_work() {
    let sandbox = Sandbox::started(SCRIBE);
    sandbox.script("script.scribe", NO_GOAL);
    let session = sandbox.session("s");
    session.record(json!({"type": "ai-title", "aiTitle": "The provider's title"}));
    let command = json!({"command": "make"});
    for number in 0..6 {
        session
            .user(format!("Build part {number} again"))
            .tool("Bash", command.clone())
            .finish("Built.");
        wait_for_quiet(&sandbox);
    }
    session.turn("Which branch is this?", "It is main.").turn("thanks", "You're welcome.");
    session.user("commit").tool("Bash", command).finish("Committed.");
    session.turn("Why does it round up?", &"It is a long story. ".repeat(30));
    work(&session, "yes.");
    session.user("ok").tool("Bash", json!({"command": "sed -i s/a/b/ ledger.py"})).finish("Done.");
    wait_for_quiet(&sandbox);
    assert_eq!((sandbox.calls_for("scribe").len(), sandbox.calls().len()), (9, 9));
}

#[test]
fn trivial_turns_get_no_summary_title_or_suggestion() {
    let sandbox = Sandbox::started(&format!(
        "{SCRIBE}\ntasks.suggestion = 'always'\nsweep.interval = '30ms'"
    ));
    let session = sandbox.session("s");
    for prompt in ["thanks", "Which zebra is this?", "commit"] {
        session.user(prompt).tool("Bash", json!({"command": "zebra"})).finish("A zebra.");
        sandbox.sync();
    }
    pass_two_sweeps(&sandbox, "witness");
    assert!(sandbox.calls().iter().all(|call| !call.prompt.contains("zebra")));
}

#[test]
fn a_summarys_goal_is_the_title_if_it_passes_a_titles_checks() {
    let sandbox = Sandbox::started(SCRIBE);
    let session = sandbox.session("s");
    let after = |goal: &str| {
        title_after_summary(&sandbox, &with_goal(goal), || work(&session, "Fix the cents"))
    };
    assert_eq!(after("Round refunds to even."), "Round refunds to even");
    assert_eq!(after("Unclear session goal"), "Round refunds to even");
    assert_eq!(after("Export statements as CSV"), "Export statements as CSV");
    assert_eq!(sandbox.block("s")["title_source"], "model");
    assert_eq!(sandbox.calls().len(), 3);
}

#[test]
fn a_goal_is_no_title_unless_titles_are_automatic() {
    let sandbox = Sandbox::started(&format!("{SCRIBE}\ntasks.title = 'on-demand'"));
    let act = || work(&sandbox.session("s"), "Fix the cents");
    assert_eq!(title_after_summary(&sandbox, &with_goal("Round refunds"), act), "Fix the cents");
}

#[test]
fn one_prompt_does_not_replace_the_providers_title_but_a_host_does() {
    let sandbox = Sandbox::started(SCRIBE);
    let session = sandbox.session("s");
    session.record(json!({"type": "ai-title", "aiTitle": "Refund rounding"}));
    let after = |prompt: &str| {
        title_after_summary(&sandbox, &with_goal("Export as CSV"), || work(&session, prompt))
    };
    assert_eq!(after("Export the statements"), "Refund rounding");
    assert_eq!(after("yes."), "Refund rounding");
    assert_eq!(after("Add a header row"), "Export as CSV");
    session.record(json!({"type": "ai-title", "aiTitle": "Monthly statements"}));
    assert_eq!(sandbox.block("s")["title"], "Monthly statements");
    sandbox.call("task.title", json!({"block": "s"}));
    assert_eq!(sandbox.block("s")["title"], "Made for title");
}

#[test]
fn a_goal_that_comes_after_its_conversation_has_left_the_block_is_no_title() {
    let sandbox = Sandbox::started(SCRIBE);
    let title =
        title_after_summary(&sandbox, &format!("hold; {}", with_goal("Round refunds")), || {
            work(&sandbox.hosted("s"), "Fix the cents");
            wait_until("the call", || !sandbox.calls().is_empty());
            let next = Session::new("next", &sandbox.path("host/next.jsonl"), &sandbox.path("app"));
            next.turn("Look at the export", "OK.");
            sandbox.call("block.open", json!({"block": "s", "transcript": next.path}));
            write(&sandbox.path("fake/go"), "");
        });
    assert_eq!(title, "Look at the export");
}

#[test]
fn recovery_waits_for_a_summary_and_makes_up_for_one_with_no_goal() {
    let sandbox = Sandbox::started(&format!("{SCRIBE}\nsweep.interval = '30ms'"));
    sandbox.script("script.scribe", &format!("hold; {NO_GOAL}"));
    let session = sandbox.session("s");
    session.user("Fix the cents").tool("Edit", json!({"file_path": "src/ledger.py"}));
    pass_two_sweeps(&sandbox, "while-open");
    session.finish("Done.");
    pass_two_sweeps(&sandbox, "while-queued");
    assert_eq!(sandbox.block("s")["title_source"], "prompt");
    write(&sandbox.path("fake/go"), "");
    sandbox.wait_for_block(json!({"id": "s", "title": "Made for recovered_title"}));
}
