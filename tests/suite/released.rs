//! What earlier releases stored. These fixtures are never regenerated: a later version must open them as they are.

use serde_json::json;

use crate::assert_has;
use crate::support::{Sandbox, files_under, in_repository, write};

#[test]
fn a_home_of_version_0_1_opens_whole() {
    let (mut sandbox, fixture) = (Sandbox::new(""), in_repository("tests/fixtures/home-0.1"));
    for file in files_under(&fixture) {
        write(
            &sandbox.path("pw").join(file.strip_prefix(&fixture).unwrap()),
            std::fs::read(&file).unwrap(),
        );
    }
    sandbox.set_env("PANEWISE_AGENT", "ledger");
    let (stored, transcript) = (sandbox.turns(), sandbox.path("pw/transcript.jsonl"));
    assert_eq!(sandbox.recall(&["banker"]), ["Refund rounding fixed"]);
    ["## style\n\nUse tabs.", "## money\n\nInteger cents.", "Export statements"]
        .iter()
        .for_each(|part| assert_has!(sandbox.deliver(&sandbox.session("new"), "startup"), part));

    // The ledger, a forgotten turn, a hidden range and a scrubbed text all still hold.
    assert_has!(
        sandbox.run(&["memory", "import", transcript.to_str().unwrap()]),
        "Recorded 0 turns"
    );
    assert_eq!((stored.len(), sandbox.turns()), (2, stored));
    let digest = sandbox.inspect(&transcript)["digest"].to_string();
    assert!(
        digest.contains("Forget this") && !digest.contains("xyzzy") && !digest.contains("plugh"),
        "{digest}"
    );

    // An agent named by the environment does not stand in the way of the wider flags.
    sandbox.note(&["--global", "more"], "Short lines.");
    assert_eq!(sandbox.recall(&["--everywhere", "banker"]), ["Refund rounding fixed"]);
    assert_has!(sandbox.run(&["memory", "ls", "--everywhere"]), "more");

    sandbox.start();
    let block = sandbox.call("block.open", json!({"block": "pane-1"}));
    assert_eq!((&block["title"], &block["agent"]), (&json!("My own name"), &json!("ledger")));
    assert_eq!(
        (sandbox.status()["budget"]["calls"].as_u64(), sandbox.status()["healthy"].as_bool()),
        (Some(77), Some(true))
    );
}

#[test]
fn a_store_from_a_later_version_is_refused_and_left_alone() {
    let sandbox = Sandbox::new("");
    rusqlite::Connection::open(sandbox.path("pw/state.db"))
        .unwrap()
        .execute_batch("PRAGMA user_version = 999")
        .unwrap();
    assert_has!(sandbox.fail(&["run"]), "a newer panewise wrote it");
}
