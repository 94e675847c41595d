//! OpenCode's databases, as its two versions wrote them.

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::assert_has;
use crate::providers::requests;
use crate::support::{Sandbox, in_repository, read, wait_until, write};

const DATABASE: &str = ".local/share/opencode/opencode.db";
const SESSION_OF_VERSION_1: &str = "ses_d5239d770ffen8Qzac3fCWoIRq";

fn database(sandbox: &Sandbox, versions: &[u8]) -> Connection {
    write(&sandbox.path(DATABASE), "");
    let connection = Connection::open(sandbox.path(DATABASE)).unwrap();
    connection.execute_batch("PRAGMA journal_mode = wal; PRAGMA foreign_keys = off").unwrap();
    for version in versions {
        let dump = read(in_repository(&format!("tests/fixtures/opencode/version-{version}.sql")));
        connection.execute_batch(&format!("DROP TABLE IF EXISTS project; {dump}")).unwrap();
    }
    let credential =
        "CREATE TABLE credential (value); INSERT INTO credential VALUES ('walrus-token')";
    connection.execute_batch(credential).unwrap();
    connection
}

fn turn_of(sandbox: &Sandbox, request: &str) -> String {
    let title = format!("title: \"{request}\"\n");
    let plain = format!("title: {request}\n");
    sandbox.turns().into_iter().find(|turn| turn.contains(&title) || turn.contains(&plain)).unwrap()
}

#[test]
fn each_versions_turns_are_recorded_with_how_their_calls_ended() {
    for (version, last_requests) in [
        (1, &["Say hello after", "Fill context", "Say hello replaced", "Remove the file now"][..]),
        (2, &["Say hello after", "Say hello second", "Be slow"]),
    ] {
        let sandbox = Sandbox::new("");
        let _open = database(&sandbox, &[version]);
        sandbox.run(&["memory", "import"]);
        let recorded = requests(&sandbox);
        for request in
            ["Say hello", "Use the tools", "Delegate this", "Fail hard"].iter().chain(last_requests)
        {
            assert!(recorded.contains(&(*request).to_owned()), "{request} is not in {recorded:?}");
        }
        assert!(!recorded.concat().contains("Child job"), "a subagent's turn is not the user's");
        let tools = turn_of(&sandbox, "Use the tools");
        assert_has!(tools, "changed: [new.txt]");
        assert_has!(tools, "Tools finished.");
        assert_has!(turn_of(&sandbox, "Ask me"), "Which colour?\n\n> Red");
        assert_has!(turn_of(&sandbox, "Remove the file again"), "refused");
        assert_has!(turn_of(&sandbox, "Fail hard"), "ending: failed");
        for unread in ["walrus-token", "MARK_MSG", "hello world", "Mock summary"] {
            assert!(!sandbox.turns().concat().contains(unread), "{unread}");
        }
        assert_has!(sandbox.run(&["memory", "import"]), "Recorded 0 turns");
    }
}

#[test]
fn the_tables_that_an_upgrade_leaves_behind_are_still_read() {
    let sandbox = Sandbox::new("");
    let _open = database(&sandbox, &[1, 2]);
    sandbox.run(&["memory", "import"]);
    assert_eq!(requests(&sandbox).iter().filter(|request| *request == "Ask me").count(), 2);
}

#[test]
fn a_session_is_followed_while_its_rows_change_and_an_undo_takes_a_turn_back() {
    let mut sandbox = Sandbox::new("model.enabled = false");
    let connection = database(&sandbox, &[1]);
    sandbox.start();
    let now = jiff::Timestamp::now().as_millisecond();
    let put = |id: &str, message: Value, part: Value| {
        let transaction = connection.unchecked_transaction().unwrap();
        let key = params![id, SESSION_OF_VERSION_1, now, message.to_string()];
        transaction.execute("REPLACE INTO message VALUES (?1, ?2, ?3, ?3, ?4)", key).unwrap();
        let key = params![id, SESSION_OF_VERSION_1, now, part.to_string()];
        transaction.execute("REPLACE INTO part VALUES (?1, ?1, ?2, ?3, ?3, ?4)", key).unwrap();
        let touch = "UPDATE session SET time_updated = ?1 WHERE id = ?2";
        transaction.execute(touch, params![now, SESSION_OF_VERSION_1]).unwrap();
        transaction.commit().unwrap();
    };
    let text = |text: &str| json!({"type": "text", "text": text});
    put("m1", json!({"role": "user"}), text("Round the totals"));
    put("m2", json!({"role": "assistant"}), text("Half a sent"));
    sandbox.wait_for_block(
        json!({"state": "working", "last_prompt": "Round the totals", "title": "Mock session title"}),
    );
    let finished = json!({"role": "assistant", "time": {"completed": now}, "finish": "stop"});
    put("m2", finished, text("Half a sentence."));
    sandbox.wait_for_block(json!({"state": "idle", "result": "Half a sentence."}));
    wait_until("the turn", || requests(&sandbox).contains(&"Round the totals".to_owned()));

    connection.execute(r#"UPDATE session SET revert = '{"messageID":"m1"}'"#, []).unwrap();
    sandbox.wait_for_block(json!({"last_prompt": "Remove the file now"}));
    wait_until("the mark", || turn_of(&sandbox, "Round the totals").contains("rewound this turn"));
}

#[test]
fn a_locked_or_newer_database_is_reported() {
    for (change, expected) in [
        ("PRAGMA journal_mode = delete; BEGIN EXCLUSIVE", "locked"),
        ("CREATE TABLE session_v3 (id)", "newer OpenCode"),
        ("ALTER TABLE session_message RENAME TO entries", "newer OpenCode"),
    ] {
        let mut sandbox = Sandbox::new("");
        let connection = database(&sandbox, &[2]);
        connection.execute_batch(change).unwrap();
        assert_has!(sandbox.fail(&["memory", "import"]), expected);
        let doctor = sandbox.command(&["doctor"]).output().unwrap();
        assert_has!(String::from_utf8(doctor.stdout).unwrap(), expected);
        sandbox.start();
        assert_has!(sandbox.status()["problems"].to_string(), expected);
    }
}
