//! Nothing that was recorded is lost or doubled, and nothing that was erased comes back.

use std::fs;

use rusqlite::Connection;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Sandbox, read, succeeded, wait_until, write};

fn id_of(sandbox: &Sandbox, words: &str) -> String {
    let turn = sandbox.turns().into_iter().find(|turn| turn.contains(words)).unwrap();
    let id = turn.lines().find_map(|line| line.strip_prefix("id: ")).unwrap();
    id.trim_matches('"').to_owned()
}

fn forget(sandbox: &Sandbox, words: &str) {
    sandbox.run(&["memory", "forget", &id_of(sandbox, words)]);
}

fn lose_state(sandbox: &Sandbox) {
    for name in ["state.db", "state.db-wal", "state.db-shm"] {
        let _ = fs::remove_file(sandbox.path("pw").join(name));
    }
}

/// Three turns, of which one is forgotten and one has a word scrubbed.
fn with_erased_turns() -> Sandbox {
    let sandbox = Sandbox::new("");
    let session = sandbox.session("s");
    session.turn("Keep the ledger", "Kept.").turn("Drop the plugh", "Dropped.");
    session.turn("Pay zanzibar now", "Paid.");
    sandbox.run(&["memory", "import"]);
    forget(&sandbox, "plugh");
    succeeded(sandbox.feed(&["memory", "scrub"], "zanzibar"));
    sandbox
}

/// A host's stream, whose records have no ids.
fn write_run(sandbox: &Sandbox, prompt: &str, reply: &str) {
    let records = [
        json!({"type": "user", "session_id": "s", "message": {"role": "user", "content": prompt}}),
        json!({"type": "assistant", "session_id": "s", "message": {"content": [{"type": "text", "text": reply}]}}),
        json!({"type": "result", "subtype": "success", "session_id": "s"}),
    ];
    write(&sandbox.path("host/run.jsonl"), records.map(|record| format!("{record}\n")).concat());
    let open = json!({"block": "b", "transcript": sandbox.path("host/run.jsonl"), "format": "claude-stream", "cwd": sandbox.path("app")});
    sandbox.call("block.open", open);
    sandbox.sync();
}

#[test]
fn each_run_that_a_host_writes_over_the_last_is_a_turn() {
    let mut sandbox = Sandbox::started("");
    let runs = [["Fix the cents", "One."], ["Go on", "Second."], ["Go on", "The third."]];
    for [prompt, reply] in runs {
        write_run(&sandbox, prompt, reply);
    }
    assert_eq!(sandbox.turns().len(), 3);
    forget(&sandbox, "Fix the cents");
    write_run(&sandbox, "Write the report", "Fourth.");
    assert_eq!(sandbox.block("b")["last_prompt"], "Write the report");
    forget(&sandbox, "Fourth.");
    assert_eq!(sandbox.block("b")["last_prompt"], Value::Null);

    sandbox.stop(Signal::TERM);
    lose_state(&sandbox);
    sandbox.start();
    let before = sandbox.turns();
    for [prompt, reply] in runs {
        write_run(&sandbox, prompt, reply);
    }
    assert_eq!((before.len(), sandbox.turns()), (2, before));
}

#[test]
fn a_run_of_the_same_length_as_the_last_is_a_turn() {
    let sandbox = Sandbox::started("");
    for [prompt, reply] in [["Fix run one", "AAA"], ["Fix run two", "BBB"], ["Fix run six", "CCC"]]
    {
        write_run(&sandbox, prompt, reply);
    }
    assert_eq!(sandbox.turns().len(), 3);
}

#[test]
fn a_text_is_scrubbed_across_a_line_break() {
    let sandbox = Sandbox::new("");
    let session = sandbox.session("s");
    session.user("Fix it for Ada\nLovelace now");
    session.tool("Bash", json!({"command": "echo 'Ada\nLovelace'"}));
    session.finish("Done for Ada\n\nLovelace today.");
    sandbox.run(&["memory", "import"]);
    succeeded(sandbox.feed(&["memory", "scrub"], "Ada Lovelace"));
    let turn = sandbox.turns().concat();
    assert!(!turn.contains("Lovelace"), "{turn}");
    assert_has!(turn, "> Done for <redacted> today.");
}

#[test]
fn a_failure_to_resume_summaries_clears_once_the_queue_can_be_read() {
    let sandbox = Sandbox::started("tasks.scribe = 'always'");
    let is_shown =
        || sandbox.call("status", json!({}))["problems"].to_string().contains("resuming summaries");
    let state = Connection::open(sandbox.path("pw/state.db")).unwrap();
    state.execute_batch("ALTER TABLE jobs RENAME TO away").unwrap();
    sandbox.configure("tasks.scribe = 'always'\nprivacy.redact = ['ACME']");
    wait_until("the problem", is_shown);
    state.execute_batch("ALTER TABLE away RENAME TO jobs").unwrap();
    let session = sandbox.session("s");
    session.user("Fix the refund rounding").tool("Edit", json!({"file_path": "refund.rs"}));
    session.finish("It rounds to even now.");
    wait_until("the problem to clear", || !is_shown());
}

#[test]
fn a_prompt_with_large_images_is_a_turn_of_its_own() {
    let sandbox = Sandbox::new("");
    let session = sandbox.session("s");
    let image =
        json!({"type": "image", "source": {"type": "base64", "data": "A".repeat(4_200_000)}});
    let prompt = json!([image, image, image, image, {"type": "text", "text": "Match the mockups"}]);
    session.turn("Fix the cents", "Fixed.").user(prompt).finish("They match.");
    sandbox.run(&["memory", "import"]);
    let turns = sandbox.turns();
    assert!(turns[1].contains("Match the mockups") && turns[1].contains("They match."));
    assert!(!turns[0].contains("They match."));
}

#[test]
fn a_long_transcript_with_no_title_shows_its_first_prompt() {
    let sandbox = Sandbox::new("");
    let session = sandbox.session("s");
    for number in 1..=60 {
        session.turn(&format!("Request {number}"), &"word ".repeat(10_000));
    }
    assert_eq!(sandbox.json(&["ls"])["blocks"][0]["title"], "Request 1");
}

#[test]
fn losing_the_state_is_noticed_and_changes_no_memory() {
    let mut sandbox = with_erased_turns();
    sandbox.start();
    sandbox.sync();
    let before = sandbox.turn_files();
    lose_state(&sandbox);
    assert_has!(sandbox.status()["problems"], "state.db was deleted or moved");
    assert_has!(sandbox.run(&["memory", "import"]), "Recorded 0 turns");
    assert_eq!(sandbox.turn_files(), before);
    assert!(sandbox.traces_of("plugh").is_empty() && sandbox.traces_of("zanzibar").is_empty());
}

#[test]
fn restoring_writes_the_missing_turns_but_no_forgotten_one() {
    let sandbox = with_erased_turns();
    fs::remove_dir_all(sandbox.path("pw/memory")).unwrap();
    assert_has!(sandbox.run(&["memory", "import"]), "Recorded 0 turns");
    assert_has!(sandbox.run(&["memory", "import", "--restore"]), "Recorded 2 turns");
    assert_has!(sandbox.run(&["memory", "import", "--restore"]), "Recorded 0 turns");
    // The new memory folder knows again what was forgotten.
    lose_state(&sandbox);
    assert_has!(sandbox.run(&["memory", "import", "--restore"]), "Recorded 0 turns");
    assert!(sandbox.traces_of("plugh").is_empty() && sandbox.traces_of("zanzibar").is_empty());
}

#[test]
fn forgetting_takes_the_copies_of_a_file_and_the_title_of_an_ended_block() {
    let mut sandbox = Sandbox::started("");
    sandbox.session("s").turn("Drop the plugh table", "Dropped.");
    sandbox.wait_for_turns(1);
    sandbox.note(&["rules"], "plugh");
    sandbox.note(&["rules-two"], "Keep this.");
    sandbox.stop(Signal::TERM);
    let turn = sandbox.turn_files().remove(0);
    let note = turn.ancestors().nth(3).unwrap().join("notes/rules.md");
    for file in [&turn, &note] {
        fs::copy(file, file.with_extension("sync-conflict-20260101-ABC.md")).unwrap();
        fs::copy(file, file.with_extension("md~")).unwrap();
    }
    fs::copy(&turn, turn.with_file_name("renamed.md")).unwrap();
    sandbox.run(&["memory", "forget", &id_of(&sandbox, "plugh"), "rules"]);
    assert_eq!(sandbox.traces_of("plugh"), [""; 0].map(std::path::PathBuf::from));
    assert_has!(sandbox.run(&["memory", "show", "rules-two"]), "Keep this.");
}

#[test]
fn a_new_pattern_masks_old_titles() {
    let sandbox = Sandbox::new("");
    sandbox.session("s").turn("Close ticket ACME-4417 today", "Closed.");
    sandbox.run(&["memory", "import"]);
    sandbox.configure("privacy.redact = ['ACME-\\d+']");
    assert_has!(sandbox.deliver(&sandbox.session("new"), "startup"), "Close ticket <redacted>");
    assert_eq!(sandbox.recall(&["ticket"]), ["Close ticket <redacted> today"]);
    assert!(sandbox.recall(&["4417"]).is_empty());
}

#[test]
fn a_conflict_or_an_oversized_note_is_named_and_not_delivered() {
    let sandbox = Sandbox::new("");
    let note =
        "Use cents.\n<<<<<<< HEAD\nUse tabs.\n=======\nUse spaces.\n>>>>>>> theirs\nTest it.\n";
    write(&sandbox.path("pw/memory/global/style.md"), note);
    write(&sandbox.path("pw/memory/global/huge.md"), "a".repeat((1 << 20) + 1));
    let delivered = sandbox.deliver(&sandbox.session("new"), "startup");
    assert!(delivered.contains("Use cents.") && delivered.contains("Test it."));
    assert!(!delivered.contains("tabs") && !delivered.contains("spaces"), "{delivered}");
    let doctor = String::from_utf8(sandbox.command(&["doctor"]).output().unwrap().stdout).unwrap();
    assert_has!(doctor, "style.md has a git conflict");
    assert_has!(doctor, "huge.md: it is larger than 1 MiB");
}

#[test]
fn searches_at_once_all_answer_after_a_file_has_changed() {
    let sandbox = Sandbox::new("");
    sandbox.session("s").turn("Fix the ledger", "Fixed.");
    sandbox.run(&["memory", "import"]);
    let file = sandbox.turn_files().remove(0);
    for _ in 0..15 {
        write(&file, read(&file) + "More.\n");
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert_eq!(sandbox.recall(&["ledger"]).len(), 1));
            }
        });
    }
}

#[test]
fn a_hosts_block_is_there_however_long_ago_it_was_saved() {
    let mut sandbox = Sandbox::started("");
    sandbox.hosted("b");
    sandbox.stop(Signal::TERM);
    let database = Connection::open(sandbox.path("pw/state.db")).unwrap();
    database.execute("UPDATE blocks SET updated = updated - 30 * 86400", []).unwrap();
    sandbox.start();
    sandbox.wait_for_block(json!({"id": "b"}));
}

#[cfg(debug_assertions)]
#[test]
fn rows_are_dropped_after_a_year_and_a_hidden_turn_stays_hidden() {
    let sandbox = Sandbox::started("");
    let session = sandbox.hosted("b");
    sandbox.call("block.input", json!({"block": "b", "text": "plugh", "hidden": true}));
    session.turn("plugh", "xyzzy");
    sandbox.sync();
    sandbox.call("block.close", json!({"block": "b"}));
    sandbox.sync();
    let database = Connection::open(sandbox.path("pw/state.db")).unwrap();
    let counts = || {
        ["blocks", "cursors", "hidden_inputs"].map(|table| {
            let query = format!("SELECT count(*) FROM {table}");
            database.query_row(&query, [], |row| row.get::<_, u32>(0)).unwrap()
        })
    };
    assert_eq!(counts(), [1, 1, 1]);
    sandbox.call("fault.set", json!({"clock_ahead": 400 * 86_400}));
    sandbox.sync();
    wait_until("the rows to go", || counts() == [0, 0, 0]);
    sandbox.run(&["memory", "import", session.path.to_str().unwrap()]);
    assert!(sandbox.traces_of("xyzzy").is_empty());
}
