//! The scribe's queue.

use serde_json::json;

use crate::assert_has;
use crate::support::{Sandbox, Session, wait_until, write};

const SUMMARY: &str = r"answer 'Here it is:\n# Refund rounding fixed\nTopics: refunds, banker rounding, cents\n### Outcome\nChanged `src/ledger.py` and `src/invented.py`. API_TOKEN=abc'";

fn work(session: &Session) {
    session
        .user("Fix the cents")
        .tool("Edit", json!({"file_path": "src/ledger.py", "new_string": "y".repeat(5000)}))
        .finish("It rounds to even.");
}

fn is_summarised(sandbox: &Sandbox) -> bool {
    sandbox.turns().concat().contains("summary: model")
}

fn wait_for_an_empty_queue(sandbox: &Sandbox) {
    wait_until("an empty queue", || sandbox.status()["summaries_waiting"] == 0);
}

#[test]
fn a_checked_summary_goes_above_the_plain_record() {
    let sandbox = Sandbox::started("tasks.scribe = 'always'");
    sandbox.script("script", SUMMARY);
    let session = sandbox.session("s");
    work(session.turn("thanks", "You're welcome."));
    wait_until("the summary", || is_summarised(&sandbox));
    let hit = sandbox.json(&["recall", "banker"])["hits"][0].take();
    assert_eq!(
        (&hit["title"], &hit["unverified"], &hit["resume"]),
        (&json!("Refund rounding fixed"), &json!(["src/invented.py"]), &json!("claude --resume s"))
    );
    let section = |heading: &str| {
        sandbox.run(&["memory", "show", hit["id"].as_str().unwrap(), "--section", heading])
    };
    assert_eq!(
        section("outcome"),
        "## Outcome\n\nChanged `src/ledger.py` and `src/invented.py`. API_TOKEN=<redacted>\n"
    );
    assert_has!(section("Response"), "> It rounds to even.");
    let calls = sandbox.calls_for("scribe");
    assert_eq!(calls.len(), 1, "small talk is not summarised");
    assert!(
        calls[0].prompt.contains(&"y".repeat(70))
            && !calls[0].prompt.contains(&"y".repeat(80))
            && !calls[0].prompt.contains("TOOL OUTPUT")
    );
}

#[test]
fn a_bad_shape_is_tried_once_more_and_then_the_plain_record_stands() {
    let sandbox = Sandbox::started("tasks.scribe = 'always'");
    work(&sandbox.session("s"));
    sandbox.sync();
    wait_for_an_empty_queue(&sandbox);
    assert_eq!(
        (sandbox.calls_for("scribe").len(), is_summarised(&sandbox), sandbox.turns().len()),
        (2, false, 1)
    );
}

#[test]
fn the_queue_survives_a_kill_and_a_spent_budget() {
    let mut sandbox = Sandbox::started("tasks.scribe = 'always'");
    sandbox.script("script", "hold");
    work(&sandbox.session("s"));
    wait_until("the call", || sandbox.calls().len() == 1);
    sandbox.script("script", SUMMARY);
    sandbox.configure("tasks.scribe = 'always'\nmodel.daily_calls = 1");
    sandbox.crash_and_restart();
    wait_until("the refusal", || sandbox.status()["outcomes"]["scribe"]["over_budget"] == 1);
    assert_eq!(sandbox.recall(&["cents"]), ["Fix the cents"]);
    sandbox.configure("tasks.scribe = 'always'");
    wait_until("the summary", || is_summarised(&sandbox));
}

#[test]
fn a_file_that_is_edited_meanwhile_is_not_overwritten() {
    let sandbox = Sandbox::started("tasks.scribe = 'always'");
    sandbox.script("script", &format!("hold; {SUMMARY}"));
    work(&sandbox.session("s"));
    wait_until("the call", || sandbox.calls().len() == 1);
    let edited = sandbox.turns()[0].clone() + "My own remark.\n";
    write(&sandbox.turn_files()[0], &edited);
    write(&sandbox.path("fake/go"), "");
    wait_for_an_empty_queue(&sandbox);
    assert_eq!(sandbox.turns(), [edited]);
}

#[test]
fn an_import_is_summarised_only_when_asked_and_says_the_cost() {
    let mut sandbox = Sandbox::new("tasks.scribe = 'always'");
    sandbox.script("script", SUMMARY);
    work(&sandbox.session("s").with("timestamp", "2025-03-07T10:00:00Z"));
    sandbox.run(&["memory", "import"]);
    sandbox.start();
    assert_eq!(sandbox.status()["summaries_waiting"], 0);
    assert_has!(sandbox.run(&["memory", "import", "--summarize"]), "Queued 1 summaries: about 1");
    wait_until("the summary", || is_summarised(&sandbox));
    assert_has!(sandbox.run(&["memory", "import", "--summarize"]), "Queued 0");
}

#[test]
fn a_job_is_dropped_after_a_day() {
    let mut sandbox = Sandbox::new("");
    work(&sandbox.session("s"));
    sandbox.run(&["memory", "import", "--summarize"]);
    let aged = rusqlite::Connection::open(sandbox.path("pw/state.db"))
        .unwrap()
        .execute("UPDATE jobs SET queued = queued - 86401", [])
        .unwrap();
    sandbox.start();
    wait_for_an_empty_queue(&sandbox);
    assert_eq!((aged, sandbox.calls().len()), (1, 0));
}
