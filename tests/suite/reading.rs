//! What is read from a transcript, through `inspect`.

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::session::{assistant, user};
use crate::support::{Sandbox, in_repository, read, write};

#[test]
fn every_fixture_gives_its_last_prompt_and_ending() {
    let sandbox = Sandbox::new("");
    let expected: Value =
        serde_json::from_str(&read(in_repository("tests/fixtures/expected.json"))).unwrap();
    for (name, expected) in expected.as_object().unwrap() {
        let found = sandbox.inspect(&in_repository(&format!("tests/fixtures/{name}")));
        assert_eq!(
            json!({"last_prompt": found["last_prompt"], "ending": found["ending"]}),
            *expected,
            "{name}"
        );
        assert_eq!(found["skipped_lines"], 0, "{name}");
    }
}

#[test]
fn only_what_the_person_typed_is_a_prompt() {
    let flagged = |flag: &str| {
        let mut record = user("not typed");
        record[flag] = true.into();
        vec![record]
    };
    let text = |text: &str| json!({"type": "text", "text": text});
    let command = |name: &str| {
        user(format!(
            "<command-message>x</command-message>\n<command-name>{name}</command-name>\n<command-args>a b</command-args>"
        ))
    };
    let queue = |operation: &str, content: Value| json!({"type": "queue-operation", "operation": operation, "content": content});
    let answer = assistant(text("Done."), "end_turn");
    let cases = [
        (flagged("isMeta"), "before"),
        (flagged("isSidechain"), "before"),
        (flagged("isCompactSummary"), "before"),
        (flagged("isSynthetic"), "before"),
        (vec![user("<task-notification><task-id>1</task-id></task-notification>")], "before"),
        (vec![user(json!([text("[Request interrupted by user]")]))], "before"),
        (
            vec![
                user("<bash-input>ls</bash-input>"),
                user("<bash-stdout>a</bash-stdout><bash-stderr></bash-stderr>"),
            ],
            "before",
        ),
        (vec![user("[BROADCAST: all] hello")], "before"),
        (
            vec![
                json!({"type": "progress", "data": {"message": user("nested")}}),
                json!({"type": "api-request-blob", "message": user("x")["message"]}),
            ],
            "before",
        ),
        (vec![command("/doctor")], "before"),
        (vec![command("/compact"), answer.clone()], "before"),
        (vec![command("review"), answer], "/review a b"),
        (
            vec![user(json!([
                text("<ide_opened_file>a.py</ide_opened_file>"),
                text("explain   this\nfile")
            ]))],
            "explain this file",
        ),
        (vec![user("<system-reminder>x</system-reminder>\nwords beside")], "words beside"),
        (
            vec![user("<div> is not closed, and <system-reminder> shows")],
            "<div> is not closed, and <system-reminder> shows",
        ),
        (
            vec![user(json!([{"type": "image", "source": {}}, text("what is this")]))],
            "what is this",
        ),
        (vec![queue("enqueue", "mid-turn".into()), queue("remove", Value::Null)], "mid-turn"),
        (vec![queue("enqueue", "never sent".into())], "before"),
        (vec![user("use API_TOKEN=abc123")], "use API_TOKEN=<redacted>"),
    ];
    let sandbox = Sandbox::new("");
    for (number, (records, expected)) in cases.into_iter().enumerate() {
        let session = sandbox.session(&format!("s{number}"));
        session.turn("before", "Done.");
        for record in records {
            session.record(record);
        }
        assert_eq!(sandbox.inspect(&session.path)["last_prompt"], expected, "case {number}");
    }
}

#[test]
fn damage_costs_only_the_damaged_record() {
    let sandbox = Sandbox::new("");
    let line = |text: &str| sandbox.session("s").line(&user(text));
    let first = line("first");
    let second = line("second");
    let cases = [
        (format!("{first}not json\n[1]\n{second}"), 2),
        (format!("\u{FEFF}{first}\n{second}").replace('\n', "\r\n"), 0),
        (format!("{}{}{second}{}", first.trim_end(), "\0".repeat(9000), "\0".repeat(9000)), 0),
        (format!("{first}{}{second}", &line("torn")[..60]), 1),
        (format!("{first}{{\"type\":{second}"), 1),
        (format!("{}{}", first.trim_end(), second.trim_end()), 0),
        (format!("{first}{}{second}", "[1],".repeat(5 << 20) + "\n"), 1),
        (
            format!(
                "{first}{{\"type\":\"user\",\"message\":7,\"cwd\":[]}}\n{}\n{second}",
                "[".repeat(100_000)
            ),
            1,
        ),
    ];
    for (number, (content, skipped)) in cases.into_iter().enumerate() {
        write(&sandbox.path("t.jsonl"), content);
        let found = sandbox.inspect(&sandbox.path("t.jsonl"));
        assert_eq!(
            (&found["digest"], &found["skipped_lines"]),
            (&json!("[user] first\n[user] second"), &json!(skipped)),
            "case {number}"
        );
    }
    write(
        &sandbox.path("t.jsonl"),
        line("cut EMOJI").replace("EMOJI", r"\ud83d\ude00 \\ud83d \ud83d"),
    );
    assert_eq!(sandbox.inspect(&sandbox.path("t.jsonl"))["last_prompt"], "cut 😀 \\ud83d \u{FFFD}");
}

#[test]
fn copied_history_is_read_once() {
    let sandbox = Sandbox::new("");
    let session = sandbox.session("s");
    let history = read(&session.turn("one", "First.").path);
    session.turn("two", "Second.").raw(history);
    assert_eq!(
        sandbox.inspect(&session.path)["digest"],
        "[user] one\n[assistant] First.\n[user] two\n[assistant] Second."
    );
}

#[test]
fn a_file_in_no_known_format_says_so() {
    let sandbox = Sandbox::new("");
    for content in ["", "hello\nworld\n", "{\"type\":\"user\",\"name\":\"x\"}\n"] {
        write(&sandbox.path("app/t"), content);
        assert_has!(sandbox.fail(&["inspect", "t"]), "no known transcript format");
    }
    assert_has!(sandbox.fail(&["inspect", "absent"]), "cannot read absent");
    assert_has!(sandbox.fail(&["inspect", "/dev/zero"]), "not a regular file");
}
