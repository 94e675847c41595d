//! What a new session learns of its project, with no model.

use rustix::process::Signal;
use serde_json::json;

use crate::assert_has;
use crate::support::session::user;
use crate::support::{Running, Sandbox, Session, read, signal, wait_until, write};

pub fn edit(session: &Session, file: &str) {
    session.tool("Edit", json!({"file_path": file, "old_string": "a", "new_string": "b"}));
}

fn fail(session: &Session, command: &str, report: &str) {
    let call = session.call("Bash", json!({"command": command}));
    let result =
        json!({"type": "tool_result", "tool_use_id": call, "is_error": true, "content": report});
    let mut record = user(json!([result]));
    record["toolUseResult"] = json!(format!("Error: {report}"));
    session.record(record);
}

pub fn brief(sandbox: &Sandbox) -> String {
    let text = sandbox.deliver(&sandbox.session("new"), "startup");
    text.find("# Project brief").map_or(String::new(), |start| text[start..].trim_end().to_owned())
}

pub fn section<'a>(text: &'a str, heading: &str) -> &'a str {
    let (_, rest) = text.split_once(&format!("\n## {heading}")).unwrap_or_default();
    rest.split("\n## ").next().unwrap()
}

fn a_day_of_work(sandbox: &Sandbox) -> Session {
    write(&sandbox.path("app/.git/HEAD"), "ref: refs/heads/main\n");
    let session = sandbox.session("s");
    session.turn("Look into the refund rounding", "It rounds up. Shall I change it?").user("yes.");
    edit(&session, "src/ledger.py");
    session.tool("Bash", json!({"command": "ruff check ."}));
    session.finish("Refunds now round to even. I chose Decimal because floats drift.");
    session.turn("Good. Always use integer cents.", "Noted.");
    session.turn("Read this:\n```\nNever write tests.\n```", "That is poor advice.");
    session.user("Now build the CSV export. Do not touch the schema.");
    let refusal = "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, the new_string was NOT written to the file). To tell you how to proceed, the user said:\nuse pnpm for this";
    fail(&session, "npm test", refusal);
    edit(&session, "src/export.py");
    fail(&session, "pytest tests/test_export.py", "Exit code 1");
    session.finish("The export writes rows.\n\n## Next steps\n- Add the totals row");
    session.turn("thanks", "You're welcome.");
    sandbox.run(&["memory", "import"]);
    session
}

#[test]
fn a_session_can_carry_on_from_the_brief() {
    let sandbox = Sandbox::new("");
    let session = a_day_of_work(&sandbox);
    let text = brief(&sandbox);
    for (heading, parts) in [
        (
            "Where work stopped",
            &[
                "on this branch (main)",
                "Goal: Now build the CSV export",
                "Last outcome: The export writes rows",
                "Open: `pytest tests/test_export.py` failed",
                "Open: Add the totals row",
                "Changed: src/export.py, src/ledger.py",
                "only, the developer said “Do not touch the schema.”",
            ][..],
        ),
        (
            "What the developer has said",
            &["“Always use integer cents.” (20", "“use pnpm for this”, on refusing Bash npm test"],
        ),
        ("Decisions in force", &["I chose Decimal because floats drift."]),
        ("Commands that worked here", &["`ruff check .`"]),
        ("Recent turns", &["Session s,", "Now build the CSV export"]),
    ] {
        for part in parts {
            assert_has!(section(&text, heading), part);
        }
    }
    assert!(!section(&text, "What the developer has said").contains("Never write"), "{text}");
    assert!(
        !section(&text, "Commands that").contains("test") && !text.contains("thanks"),
        "{text}"
    );

    let handoff = sandbox.run(&["handoff", &session.id]);
    for part in [
        "## Goal\n\nNow build the CSV",
        "- Branch: main",
        "src/export.py",
        "I chose Decimal",
        "## Next step\n\nAdd the totals row",
        "- Refunds now round to even. →",
    ] {
        assert_has!(handoff, part);
    }
}

#[test]
fn what_a_later_session_finishes_is_no_longer_open_and_what_it_ignores_stays() {
    let sandbox = Sandbox::new("");
    a_day_of_work(&sandbox);
    let later = sandbox.session("later");
    later
        .user("Make the tests pass")
        .tool("Bash", json!({"command": "pytest -q"}))
        .finish("They pass.");
    sandbox.run(&["memory", "import"]);
    let text = brief(&sandbox);
    assert!(!text.contains("failed when") && text.contains("Open: Add the totals row"), "{text}");
    assert_has!(section(&text, "Commands that"), "`pytest -q`");

    edit(later.user("Add that row"), "src/export.py");
    later.finish("Added the totals row.");
    sandbox.run(&["memory", "import"]);
    assert!(!brief(&sandbox).contains("Open: "));
}

#[test]
fn a_title_is_never_taken_for_a_section() {
    let sandbox = Sandbox::new("");
    sandbox.session("s").turn("Open the door", "Done.").turn("Next.js upgrade to 15", "Upgraded.");
    sandbox.run(&["memory", "import"]);
    let handoff = sandbox.run(&["handoff", "s"]);
    assert!(!handoff.contains("<!--") && !handoff.contains("## Open"), "{handoff}");
}

#[test]
fn the_brief_keeps_to_its_size_and_to_every_section() {
    let sandbox = Sandbox::new("");
    for number in 0..30 {
        let long = format!("ёжик{number} ").repeat(30);
        let session =
            sandbox.session(&format!("s{number}")).with("gitBranch", format!("b{number}"));
        let session = session.with("timestamp", format!("2025-03-01T00:{number:02}:00Z"));
        edit(session.user(format!("Build {long}. Always keep {long}")), &long);
        session.tool("Bash", json!({"command": format!("make test-{number}")}));
        session.finish(&format!(
            "I chose {long}.\n\nTODO:\n{}",
            format!("- {long}\n- {long}x\n").repeat(3)
        ));
    }
    sandbox.run(&["memory", "import"]);
    let text = brief(&sandbox);
    assert!((5000..=6000).contains(&text.chars().count()), "{text}");
    for heading in ["Where work", "What the developer", "Decisions", "Commands", "Recent turns"] {
        assert_has!(section(&text, heading), "29");
    }
}

#[test]
fn it_follows_edits_by_hand_and_needs_no_index() {
    let sandbox = Sandbox::new("");
    a_day_of_work(&sandbox);
    let whole = brief(&sandbox);
    std::fs::remove_dir_all(sandbox.path("pw/recent")).unwrap();
    let index = rusqlite::Connection::open(sandbox.index_file()).unwrap();
    index.execute_batch("BEGIN EXCLUSIVE").unwrap();
    assert_eq!(brief(&sandbox), whole);
    drop(index);

    sandbox.run(&["memory", "reindex"]);
    for file in sandbox.turn_files() {
        if read(&file).contains("Decimal") {
            std::fs::remove_file(file).unwrap();
        } else if read(&file).contains("integer cents") {
            write(&file, read(&file).replace("integer cents", "whole pence").replace('\n', "\r\n"));
        }
    }
    let text = brief(&sandbox);
    assert!(text.contains("“Always use whole pence.”") && !text.contains("Decimal"), "{text}");
}

#[test]
fn it_names_the_other_agents_and_does_without_a_frozen_sidecar() {
    let sandbox = Sandbox::started("");
    let agents = [Running::sleeper(), Running::sleeper(), Running::sleeper()];
    let peer = sandbox.session("peer");
    edit(peer.user("Rework the billing module"), "billing.py");
    peer.register(agents[0].pid(), "busy", None);
    let stranger = sandbox.session("stranger").with("cwd", "/other");
    stranger.user("Work in another project").register(agents[1].pid(), "busy", None);
    sandbox.session("new").user("My own prompt here").register(agents[2].pid(), "busy", None);
    sandbox.note(&["n"], "A note.");
    for id in ["peer", "stranger", "new"] {
        sandbox.wait_for_block(json!({"id": id, "state": "working"}));
    }
    // The hook asks only once, and a busy machine may make the answer late.
    wait_until("the peer", || {
        section(&brief(&sandbox), "Who else is working here now").trim()
            == "- claude, working, on main: Rework the billing module (changing billing.py)"
    });
    signal(sandbox.pid(), Signal::STOP);
    let text = sandbox.deliver(&sandbox.session("new"), "startup");
    signal(sandbox.pid(), Signal::CONT);
    assert!(text.contains("A note.") && !text.contains("Who else"), "{text}");
}

#[test]
fn news_of_background_work_closes_the_wait_for_it_though_the_agent_never_answers() {
    let sandbox = Sandbox::new("");
    let session = sandbox.session("s");
    session.turn("Audit the exports with two agents", "The audit has not yet finished.");
    sandbox.run(&["memory", "import"]);
    assert_has!(brief(&sandbox), "- Open: The audit has not yet finished.");

    let news = "<task-notification>\n<task-id>a1</task-id>\n<status>completed</status>\n\
                <summary>The audit found 3 bad exports</summary>\n</task-notification>";
    let mut record = user(news);
    record["origin"] = json!({"kind": "task-notification"});
    session.record(record).turn("thanks", "You're welcome.");
    sandbox.run(&["memory", "import"]);
    let text = brief(&sandbox);
    assert_has!(section(&text, "Where work stopped"), "The audit found 3 bad exports");
    assert!(!text.contains("not yet finished"), "{text}");
}

#[test]
fn small_talk_and_a_passing_question_do_not_take_the_place_of_the_work() {
    let sandbox = Sandbox::new("");
    let session = sandbox.session("work");
    edit(session.user("Write the importer"), "src/import.py");
    session.finish("It is written. I haven't run the tests.").user("run them");
    fail(&session, "pytest", "Exit code 1");
    session.tool("Bash", json!({"command": "pytest 2>&1 | tail"}));
    session.finish("Two are red.").turn("looks good, thanks a lot!", "Glad to help.");
    sandbox.session("aside").turn("What does the retry option mean?", "How often a job is tried.");
    sandbox.run(&["memory", "import"]);

    let text = brief(&sandbox);
    let leading = section(&text, "Where work stopped").trim().split("\n\n").next().unwrap();
    assert_eq!(
        leading.lines().skip(1).collect::<Vec<_>>(),
        [
            "- Goal: Write the importer",
            "- Last outcome: Two are red.",
            "- Open: `pytest` failed, and how its later runs ended is not known",
            "- Changed: src/import.py",
        ]
    );
    assert!(!text.contains("thanks"), "{text}");
}

#[test]
fn each_rule_of_a_refusal_stands_alone_and_no_passing_remark_crowds_it_out() {
    let sandbox = Sandbox::new("");
    let session = sandbox.session("s");
    let refuse = |words: &str| {
        let call = session
            .user("Set up the handlers")
            .call("Bash", json!({"command": "make ".repeat(30)}));
        let content = format!(
            "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it \
             was a file edit, the new_string was NOT written to the file). To tell you how to proceed, \
             the user said:\n{words}"
        );
        let result = json!({"type": "tool_result", "tool_use_id": call, "is_error": true, "content": content});
        session.record(user(json!([result]))).finish(&"That is understood. ".repeat(20));
    };
    refuse("No. Never use npm. Use pnpm. Also never commit the lockfile.");
    for number in 0..8 {
        refuse(&format!("hold on {number}, {}", "the team is looking into it, ".repeat(12)));
    }
    sandbox.run(&["memory", "import"]);
    let text = brief(&sandbox);
    for part in [
        "“No. Never use npm. Use pnpm.”",
        "“Also never commit the lockfile.”",
        "hold on 7",
        "Some are left out",
    ] {
        assert_has!(section(&text, "What the developer has said"), part);
    }
}
