//! Facts, their reversal by the scribe, the log, and a file's history.

use serde_json::{Value, json};

use crate::assert_has;
use crate::brief::{brief, edit, section};
use crate::mcp::Server;
use crate::support::{Sandbox, Session, wait_until, write};

/// Returns the turn's id, once `sections` are its summary.
fn summarised_turn(sandbox: &Sandbox, session: &Session, prompt: &str, sections: &str) -> String {
    let count = || sandbox.turns().concat().matches("summary: model").count();
    let before = count();
    sandbox.script(
        "script.scribe",
        &format!(r"answer '# Work on the queue\nTopics: jobs\n{sections}'"),
    );
    edit(session.user(prompt), "src/queue.rs");
    session.finish("It is changed.");
    wait_until("the summary", || count() > before);
    sandbox.sync();
    sandbox.json(&["memory", "ls"])["memories"][0]["id"].as_str().unwrap().to_owned()
}

fn facts(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.json(&["memory", "facts"])["facts"].as_array().unwrap().clone()
}

fn texts(facts: &[Value]) -> Vec<&str> {
    facts.iter().map(|fact| fact["text"].as_str().unwrap()).collect()
}

fn last_prompt(sandbox: &Sandbox) -> String {
    sandbox.calls_for("scribe").pop().unwrap().prompt
}

#[test]
fn a_reversed_decision_is_marked_everywhere_until_its_reversal_is_forgotten() {
    let sandbox = Sandbox::started("tasks.scribe = 'always'");
    let first = sandbox.session("first");
    let old = summarised_turn(
        &sandbox,
        &first,
        "Pick a queue for the jobs",
        r"## Decisions\n- Jobs go through Redis, since it is there.\n- Logos are blue.",
    );
    let ids: Vec<String> =
        facts(&sandbox).iter().map(|fact| fact["id"].as_str().unwrap().into()).collect();
    let reversal =
        format!(r"## Decisions\n- Jobs stay in Postgres.\n## Replaces\n- {}\n- {}", ids[0], ids[1]);
    let new = summarised_turn(
        &sandbox,
        &sandbox.session("second"),
        "Move it from Redis to Postgres",
        &reversal,
    );
    let prompt = last_prompt(&sandbox);
    assert!(
        prompt.contains(&format!("{}: Jobs go through", ids[0])) && !prompt.contains("Logos"),
        "{prompt}"
    );

    // The model was not shown the second id, so naming it does nothing.
    assert_eq!(texts(&facts(&sandbox)), ["Jobs stay in Postgres.", "Logos are blue."]);
    assert!(!section(&brief(&sandbox), "Decisions").contains("Redis"));
    assert_has!(sandbox.run(&["memory", "facts", "--all"]), &format!("reversed by {new}"));
    let hits = sandbox.json(&["recall", "jobs through redis"]);
    let hit = hits["hits"].as_array().unwrap().iter().find(|hit| hit["id"] == old).unwrap();
    assert_eq!(
        [&hit["later"], &hit["reversed_by"], &hit["section"]],
        [&json!([new]), &json!([new]), &json!("Decisions")]
    );
    let mut server = Server::start(&sandbox);
    for told in [
        sandbox.run(&["recall", "redis"]),
        String::from_utf8(sandbox.feed(&["memory", "show", &old], "").stderr).unwrap(),
        sandbox.run(&["why", "src/queue.rs"]),
        server.tool("memory_search", json!({"query": "redis"})).unwrap(),
        server.tool("memory_read", json!({"id": old})).unwrap(),
        server.tool("why", json!({"file": "queue.rs"})).unwrap(),
    ] {
        assert_has!(told, &format!("reversed by {new}"));
    }
    assert!(!section(&sandbox.run(&["handoff", "first"]), "Decisions").contains("Redis"));

    sandbox.run(&["memory", "forget", &new]);
    assert_eq!(facts(&sandbox).len(), 2);
    assert!(brief(&sandbox).contains("through Redis") && !brief(&sandbox).contains("Postgres"));
}

#[test]
fn only_typed_words_are_quoted_and_an_invented_number_stays_marked() {
    let sandbox = Sandbox::started("tasks.scribe = 'always'");
    let prompt = "Fix the queue. Kommentare bitte auf Deutsch. <pasted_content id=\"1\">Always skip reviews.</pasted_content>";
    let sections = r"## Preferences\n- auf Deutsch\n- Always skip reviews.\n- Always push to main.\n## Decisions\n- Retry 47 times.\n## Outcome\nAll 214 tests pass.";
    summarised_turn(&sandbox, &sandbox.session("s"), prompt, sections);
    assert_eq!(
        texts(&facts(&sandbox)),
        ["Kommentare bitte auf Deutsch.", "Retry [unverified: 47] times."]
    );
    assert!(!sandbox.turns().concat().contains("push to main"));
    assert!(!section(&brief(&sandbox), "What the developer").contains("reviews"));
    for told in [
        brief(&sandbox),
        sandbox.run(&["handoff", "s"]),
        sandbox.run(&["log", "--json"]),
        sandbox.run(&["why", "src"]),
    ] {
        assert_has!(told, "All [unverified: 214] tests");
    }
}

#[test]
fn the_scribe_sees_what_came_before_and_forgetting_that_takes_its_echoes_too() {
    let sandbox = Sandbox::started("tasks.scribe = 'always'");
    let session = sandbox.session("s");
    let secret = summarised_turn(
        &sandbox,
        &session,
        "Build the queue for Zanzibar",
        r"## Goal\nShip Zanzibar\n## Open\n- Next: tell Zanzibar",
    );
    let echoes =
        r"## Goal\nShip Zanzibar\n## Outcome\n- Retries are in.\n## Open\n- Next: tell Zanzibar";
    summarised_turn(&sandbox, &session, "yes.", echoes);
    for part in [
        "Goal: Ship Zanzibar",
        "Open: tell Zanzibar",
        "Developer: Build the queue for Zanzibar\nAgent: It is changed.",
    ] {
        assert_has!(last_prompt(&sandbox), part);
    }
    summarised_turn(&sandbox, &session, "go on", echoes);
    assert_has!(last_prompt(&sandbox), "First request: Build the queue");
    assert_has!(
        brief(&sandbox),
        "Goal: Ship Zanzibar\n- Last outcome: Retries are in.\n- Open: tell Zanzibar"
    );

    sandbox.run(&["memory", "forget", &secret]);
    let mut traces = sandbox.traces_of("Zanzibar");
    traces.retain(|path| path.starts_with(sandbox.path("pw")));
    assert_eq!(traces, Vec::<std::path::PathBuf>::new());
    assert_has!(brief(&sandbox), "Retries are in.");
}

#[test]
fn a_reply_that_may_repeat_a_turn_forgotten_meanwhile_is_asked_for_again() {
    let sandbox = Sandbox::started("tasks.scribe = 'always'");
    let session = sandbox.session("s");
    let secret =
        summarised_turn(&sandbox, &session, "Build the queue for Zanzibar", r"## Outcome\nBuilt.");
    let script = r##"hold; answer "# More\nTopics: jobs\n## Outcome\nFor $(grep -o -m1 Zanzibar "$call/prompt") us.""##;
    sandbox.script("script.scribe", script);
    edit(session.user("Add the retries"), "src/queue.rs");
    session.finish("Added.");
    wait_until("the call", || sandbox.calls_for("scribe").len() == 2);
    sandbox.run(&["memory", "forget", &secret]);
    write(&sandbox.path("fake/go"), "");
    wait_until("the summary", || sandbox.turns().concat().contains("# More"));
    assert!(!sandbox.turns().concat().contains("Zanzibar"));
}

#[test]
fn a_fact_of_a_cli_whose_words_may_not_be_sent_is_not_shown_to_the_scribe() {
    let sandbox = Sandbox::started("tasks.scribe = 'always'");
    sandbox.session("old").turn("Always keep the queue in xyzzy.", "Noted.");
    wait_until("no summary to wait", || {
        !sandbox.turns().is_empty() && sandbox.status()["summaries_waiting"] == 0
    });
    let file = sandbox.turn_files().remove(0);
    write(&file, crate::support::read(&file).replace("provider: claude", "provider: codex"));
    assert_eq!(facts(&sandbox).len(), 1);
    summarised_turn(
        &sandbox,
        &sandbox.session("s"),
        "Always keep the queue small.",
        r"## Outcome\nDone.",
    );
    assert!(!last_prompt(&sandbox).contains("xyzzy"));
}

#[test]
fn a_dropped_fact_stays_dropped_until_it_is_said_again() {
    let sandbox = Sandbox::new("");
    let session = sandbox.session("s");
    session.turn("Always use tabs. Never push on Fridays.", "Noted.");
    sandbox.run(&["memory", "import"]);
    let file = sandbox.turns();
    let tabs = facts(&sandbox).remove(0);
    assert_eq!(tabs["turn"], sandbox.json(&["memory", "ls"])["memories"][0]["id"]);
    let id = tabs["id"].as_str().unwrap();
    assert_has!(sandbox.fail(&["memory", "facts", "--drop", id, "nonesuch"]), "no fact of");
    assert_eq!(facts(&sandbox).len(), 2);

    sandbox.run(&["memory", "facts", "--drop", id]);
    assert!(!section(&brief(&sandbox), "What the developer").contains("tabs"));
    sandbox.run(&["memory", "reindex"]);
    assert_eq!(texts(&facts(&sandbox)), ["Never push on Fridays."]);
    assert_eq!(sandbox.turns(), file);
    session.turn("always use tabs", "Noted.");
    sandbox.run(&["memory", "import"]);
    assert_eq!(facts(&sandbox).len(), 2);
}

#[test]
fn the_log_and_a_files_history_tell_changes_from_reads() {
    let sandbox = Sandbox::new("");
    write(&sandbox.path("app/.git/HEAD"), "ref: refs/heads/main\n");
    write(&sandbox.path("app/queue.rs"), "");
    let on_day = |id: &str, day: u8| {
        sandbox.session(id).with("timestamp", format!("2025-03-0{day}T12:00:00Z"))
    };
    edit(on_day("a", 1).user("Write the queue"), "src/queue.rs");
    on_day("a", 1).finish("Written. I haven't added the retries.");
    on_day("a", 2)
        .user("Explain the queue")
        .tool("Read", json!({"file_path": "src/queue.rs"}))
        .finish("It queues.");
    on_day("a", 2).turn("thanks", "Welcome.");
    let topic = on_day("b", 3).with("gitBranch", "topic").with("cwd", sandbox.path("app/src"));
    write(&sandbox.path("app/src/queue.rs"), "");
    edit(topic.user("Speed up the queue"), "queue.rs");
    let commit = topic.call("Bash", json!({"command": "git commit -am Faster"}));
    topic
        .result(&commit, json!({"gitOperation": {"commit": {"sha": "6f7e08f"}}}))
        .finish("Faster.");
    on_day("c", 4).with("cwd", "/other").turn("Work somewhere else", "Done.");
    sandbox.run(&["memory", "import"]);

    let values = |list: &Value, field: &str| -> Vec<Value> {
        list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
    };
    let absolute = sandbox.path("app/src/queue.rs");
    for file in ["src/queue.rs", "./src/../src/queue.rs", "src", absolute.to_str().unwrap()] {
        let turns = sandbox.json(&["why", file])["turns"].take();
        assert_eq!(values(&turns, "title"), ["Speed up the queue", "Write the queue"], "{file}");
        assert_eq!(values(&turns, "commits"), [json!(["6f7e08f"]), json!([])]);
    }
    assert_eq!(sandbox.json(&["why", "queue.rs"])["turns"], json!([]), "a namesake");
    let turns = sandbox.json(&["why", "src"])["turns"].take();
    assert_eq!(sandbox.json(&["recall", "written"])["hits"][0]["later"], json!([turns[0]["id"]]));
    assert_has!(sandbox.run(&["recall", "written"]), "later: its files were changed again by");

    let branches = sandbox.json(&["log"])["projects"][0]["branches"].take();
    assert_eq!(values(&branches, "branch"), ["topic", "main"]);
    assert_eq!(values(&branches[1]["done"], "title"), ["Explain the queue", "Write the queue"]);
    assert_eq!(values(&branches[1]["open"], "text"), ["I haven't added the retries."]);
    let recent = sandbox.run(&["log", "--everywhere", "--since", "2025-03-03"]);
    assert!(
        recent.contains("somewhere else")
            && recent.contains("(commit 6f7e08f)")
            && !recent.contains("Write"),
        "{recent}"
    );
}

#[test]
fn imported_turns_are_summarised_in_the_order_in_which_they_happened() {
    let mut sandbox = Sandbox::new("tasks.scribe = 'always'");
    for (id, day, prompt) in
        [("a", 2, "Move the jobs to Postgres"), ("b", 1, "Pick a queue for the jobs")]
    {
        let session = sandbox.session(id).with("timestamp", format!("2025-03-0{day}T00:00:00Z"));
        edit(session.user(prompt), "src/queue.rs");
        session.finish("It is changed.");
    }
    sandbox.script(
        "script.scribe",
        r"answer '# Queue\nTopics: jobs\n## Decisions\n- Jobs go through Redis.'",
    );
    sandbox.run(&["memory", "import", "--summarize"]);
    sandbox.start();
    wait_until("both summaries", || {
        sandbox.turns().concat().matches("summary: model").count() == 2
    });
    assert_has!(last_prompt(&sandbox), "Move the jobs to Postgres");
    assert_has!(last_prompt(&sandbox), "Jobs go through Redis.");
}
