//! Every finished turn is recorded, exactly once.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::assert_has;
use crate::support::session::{assistant, user};
use crate::support::{Running, Sandbox, Seeded, Session, in_repository, read, wait_until, write};

const LONG_AGO: &str = "2025-03-07T10:00:00Z";

#[test]
fn a_turn_is_recorded_in_its_own_words() {
    let sandbox = Sandbox::started("model.enabled = false");
    let session = sandbox.session("s");
    let events = sandbox.subscribe();
    session
        .user("Fix 退款 rounding\n# Not a heading")
        .say("Narration.")
        .tool("Bash", json!({"command": "pytest -x\n# comment"}));
    session
        .tool("Edit", json!({"file_path": sandbox.path("app/src/ledger.py")}))
        .finish("## Result\nIt rounds to even.");
    let written = events.first("memory.written");
    let path = written["path"].as_str().unwrap();
    let record = read(written["path"].as_str().unwrap());
    assert!(
        path.ends_with(&format!(
            "-{}-fix-退款-rounding-not-a-heading.md",
            written["id"].as_str().unwrap()
        )),
        "{path}"
    );
    assert!(record.starts_with("---\nformat: 1\nid: "));
    for part in [
        "provider: claude\nsession: s\nbranch: main\n",
        "trigger: prompt\ncontinues: null\nending: statement\nfiles: [src/ledger.py]\nchanged: [src/ledger.py]\ncommits: []\nsummary: plain\n",
    ] {
        assert_has!(record, part);
    }
    let body = "## Request, verbatim\n\n> Fix 退款 rounding\n> # Not a heading\n\n## Response, verbatim\n\n> ## Result\n> It rounds to even.\n\n## Commands run\n\nSucceeded:\n\n    pytest -x\n    # comment\n\n## Other calls\n\nSucceeded: 1\n";
    assert!(record.ends_with(body), "{record}");
}

#[test]
fn every_way_of_ending_is_recorded_as_such() {
    let sandbox = Sandbox::started("");
    let agent = Running::sleeper();
    let session = sandbox.session("s");
    session
        .register(agent.pid(), "busy", None)
        .user("interrupted")
        .say("Half.")
        .user("[Request interrupted by user]");
    session.user("failed").record(json!({"type": "assistant", "isApiErrorMessage": true, "message": {"content": "API Error: 529"}}));
    session.user("user_last").user("mid_tool").call("Bash", json!({"command": "make"}));
    sandbox.sync();
    assert_eq!(sandbox.turns().len(), 3, "the open turn waits");
    drop(agent);
    let turns = sandbox.wait_for_turns(4);
    for ending in ["interrupted", "failed", "user_last", "mid_tool"] {
        assert!(
            turns.iter().any(|turn| turn.contains(&format!("title: {ending}\n"))
                && turn.contains(&format!("ending: {ending}\n"))),
            "{ending}"
        );
    }
}

#[test]
fn each_turn_has_one_file_through_kills_at_random_moments() {
    let mut sandbox = Sandbox::started("tasks.scribe = 'always'");
    let mut random = Seeded(4);
    let sessions = [
        sandbox.session("a"),
        sandbox.session("b").with("timestamp", None::<&str>).with("uuid", None::<&str>),
    ];
    for round in 0..20 {
        for number in 0..10 {
            sessions[number % 2]
                .user(format!("Request {round}-{number}."))
                .tool("Bash", json!({"command": "make"}))
                .finish("Done.");
        }
        // The moment of the kill is the input here; nothing is being waited for.
        std::thread::sleep(std::time::Duration::from_micros(random.below(40_000)));
        sandbox.crash_and_restart();
    }
    sandbox.sync();
    let turns = sandbox.turns();
    assert_eq!(turns.len(), 200);
    for round in 0..20 {
        for number in 0..10 {
            let request = format!("> Request {round}-{number}.\n");
            let turn = turns.iter().find(|turn| turn.contains(&request)).expect(&request);
            assert_has!(turn, "> Done.");
        }
    }
}

#[test]
fn forks_replays_moves_and_imports_add_nothing() {
    let sandbox = Sandbox::started("");
    let session = sandbox.session("s");
    let history = read(&session.turn("One", "Done.").turn("Two", "Done.").path);
    let before = sandbox.wait_for_turns(2);
    sandbox
        .session("fork")
        .raw(history.replace("\"sessionId\":\"s\"", "\"sessionId\":\"fork\""))
        .turn("Three", "Done.");
    session.raw(&history);
    sandbox.sync();
    write(&sandbox.path(".claude/projects/moved/s.jsonl"), &history);
    fs::remove_file(&session.path).unwrap();
    sandbox.sync();
    for _ in 0..2 {
        assert_has!(sandbox.run(&["memory", "import"]), "Recorded 0 turns");
    }
    assert_eq!(sandbox.turns().len(), 3);
    assert!(before.iter().all(|turn| sandbox.turns().contains(turn)));
}

#[test]
fn history_needs_an_import_but_downtime_is_caught_up() {
    let mut sandbox = Sandbox::new("sweep.stale_after = '10ms'");
    let old = sandbox.session("old");
    old.clone().with("timestamp", LONG_AGO).turn("Before the first run", "Done.");
    sandbox.start();
    sandbox.stop(Signal::TERM);
    old.turn("Resumed while down", "Done.");
    sandbox.session("new").turn("Begun while down", "Done.");
    sandbox.start();
    sandbox.sync();
    assert_eq!((sandbox.recall(&["down"]).len(), sandbox.turns().len()), (2, 2));
    assert_has!(
        sandbox.run(&["memory", "import"]),
        "Recorded 1 turns from 2 transcripts; 2 were recorded before"
    );
    assert!(sandbox.calls().is_empty());
}

#[test]
fn a_late_continuation_updates_the_same_file_unless_it_was_edited() {
    let sandbox = Sandbox::started("");
    let session = sandbox.session("s");
    session.turn("Fix it", "Fixed.");
    sandbox.wait_for_turns(1);
    session.tool("Bash", json!({"command": "make lint"})).finish("Linted too.");
    wait_until("the continuation", || {
        sandbox.turns().concat().contains("> Fixed.\n>\n> Linted too.")
    });
    let edited = sandbox.turns()[0].replace('\n', "\r\n");
    write(&sandbox.turn_files()[0], &edited);
    session.finish("And more.");
    sandbox.sync();
    assert_eq!(sandbox.turns(), [edited]);
}

#[test]
fn a_background_subagents_findings_are_recorded() {
    let sandbox = Sandbox::new("");
    sandbox.run(&[
        "memory",
        "import",
        in_repository("tests/fixtures/claude/subagents.jsonl").to_str().unwrap(),
    ]);
    let turns = sandbox.turns();
    let id =
        |turn: &str| turn.lines().find_map(|line| line.strip_prefix("id: ")).unwrap().to_owned();
    assert_eq!(turns.len(), 3);
    assert_has!(turns[1], format!("trigger: notification\ncontinues: {}\n", id(&turns[0])));
    assert_has!(turns[1], "One place: int() in refund(), line 2.");
    assert_has!(turns[2], "Audit done: refund() truncates");
}

#[test]
fn hidden_turns_excluded_folders_and_headless_sessions_leave_nothing() {
    let sandbox = Sandbox::started("privacy.exclude = ['secret']\ntasks.scribe = 'always'");
    let work = |session: &Session, prompt: &str| {
        session.user(prompt).tool("Bash", json!({"command": "xyzzy"})).finish("xyzzy");
    };
    work(&sandbox.session("excluded").with("cwd", sandbox.path("secret/app")), "xyzzy");
    work(&sandbox.session("headless").with("entrypoint", "sdk-cli"), "xyzzy");
    let hosted = sandbox.hosted("b");
    work(
        &hosted,
        "<system-reminder>Your memory was reinjected because your working context was just reset.",
    );
    sandbox.call("block.input", json!({"block": "b", "text": "xyzzy", "hidden": true}));
    work(&hosted, "xyzzy");
    sandbox.sync();
    sandbox.run(&["memory", "import", "--summarize", sandbox.home.to_str().unwrap()]);
    assert_eq!(sandbox.turns().len(), 1);
    assert_eq!(sandbox.traces_of("xyzzy"), Vec::<std::path::PathBuf>::new());
}

#[test]
fn a_forgotten_turn_stays_forgotten_and_memory_outlives_its_transcript() {
    let sandbox = Sandbox::started("");
    let session = sandbox.session("s");
    session.turn("Keep this", "Done.").turn("Then plugh", "Done.");
    sandbox.sync();
    let id = sandbox.json(&["recall", "plugh"])["hits"][0]["id"].as_str().unwrap().to_owned();
    assert_has!(sandbox.fail(&["memory", "forget", &id, "absent"]), "no memory is `absent`");
    sandbox.run(&["memory", "forget", &id[..8]]);
    session.finish("A late continuation.");
    sandbox.sync();
    sandbox.run(&["memory", "import"]);
    fs::remove_file(&session.path).unwrap();
    assert_eq!(sandbox.traces_of("plugh"), Vec::<std::path::PathBuf>::new());
    sandbox.run(&["memory", "reindex"]);
    assert_eq!(sandbox.recall(&["keep plugh"]), ["Keep this"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_shows_in_status_and_loses_nothing() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    let sandbox = Sandbox::started("");
    let limit = |current| {
        prlimit(
            Pid::from_raw(sandbox.pid().cast_signed()),
            Resource::Fsize,
            Rlimit { current, maximum: None },
        )
        .unwrap()
    };
    limit(Some(0));
    sandbox.session("s").turn("One", "Done.").turn("Two", "Done.");
    wait_until("the complaint", || {
        sandbox.status()["problems"].to_string().contains("turns cannot be recorded")
    });
    assert_eq!(sandbox.blocks()[0]["last_prompt"], "Two");
    limit(None);
    wait_until("both turns", || sandbox.turns().len() == 2);
    sandbox.sync();
    assert_eq!(sandbox.status()["problems"], json!([]));
}

#[test]
fn a_hosts_stream_is_recorded_under_its_agent() {
    let sandbox = Sandbox::started("");
    for block in ["one", "two"] {
        let reply = assistant(json!({"type": "text", "text": "Done."}), None::<&str>);
        sandbox.call(
            "block.open",
            json!({"block": block, "agent": "ada", "transcript": sandbox.path(block)}),
        );
        write(
            &sandbox.path(block),
            format!(
                "{}\n{reply}\n{0}\n{reply}\n{}\n",
                user(format!("Asked in {block}")),
                json!({"type": "result"})
            ),
        );
    }
    sandbox.wait_for_turns(4);
    assert_eq!(sandbox.recall(&["asked", "--agent", "ada"]).len(), 4);
}

#[test]
fn importing_something_else_says_so() {
    let sandbox = Sandbox::new("");
    write(&sandbox.path("app/other.jsonl"), "{}\n");
    assert_has!(sandbox.fail(&["memory", "import", "other.jsonl"]), "no known transcript format");
    assert_has!(sandbox.fail(&["memory", "import", "absent"]), "cannot read absent");
}

#[test]
fn a_fork_of_a_compacted_session_adds_only_its_own_turn() {
    let sandbox = Sandbox::new("");
    let import = |name: &str| {
        sandbox.run(&[
            "memory",
            "import",
            in_repository(&format!("tests/fixtures/claude/{name}.jsonl")).to_str().unwrap(),
        ])
    };
    import("compaction");
    import("fork");
    assert!(!sandbox.turns().concat().contains("trigger: unknown"));
}

#[test]
fn a_turn_that_enters_an_excluded_folder_is_left_out() {
    let sandbox = Sandbox::new("privacy.exclude = ['secret']");
    let session = sandbox.session("s");
    session
        .turn("Fine", "Done.")
        .user("Look inside")
        .clone()
        .with("cwd", sandbox.path("app/secret"))
        .finish("xyzzy");
    sandbox.run(&["memory", "import"]);
    assert!(sandbox.turns().len() == 1 && !sandbox.run(&["handoff", "s"]).contains("xyzzy"));
}
