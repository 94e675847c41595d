//! Titles that come with summaries, and the calls that a day's turns cost.

use serde_json::json;

use crate::support::{Sandbox, Session, wait_until, write};

const SCRIBE: &str = "tasks.scribe = 'always'";
const NO_GOAL: &str = r"answer '# Title\nTopics: a\n## Outcome\nDone.'";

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
