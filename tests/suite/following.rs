//! What users do to a conversation besides prompting: renames, goals, plans, archives and rewinds.

use std::fs;

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::session::{assistant, user};
use crate::support::{Sandbox, Session, in_repository, merged, read, wait_until, write};

/// Writes what Codex would.
struct Rollout(Session);

impl Rollout {
    fn new(sandbox: &Sandbox, id: &str) -> Self {
        let name = format!(".codex/sessions/2026/12/25/rollout-2026-12-25T10-00-00-{id}.jsonl");
        let rollout = Self(Session::new(id, &sandbox.path(&name), &sandbox.path("app")));
        rollout.record("session_meta", json!({"id": id, "cwd": sandbox.path("app")}));
        rollout
    }

    fn record(&self, kind: &str, payload: Value) -> &Self {
        let record = json!({"timestamp": jiff::Timestamp::now(), "type": kind, "payload": payload});
        self.0.raw(format!("{record}\n"));
        self
    }

    fn event(&self, payload: Value) -> &Self {
        self.record("event_msg", payload)
    }

    fn start(&self, turn: &str) -> &Self {
        self.event(json!({"type": "task_started", "turn_id": turn}))
    }

    fn prompt(&self, text: &str) -> &Self {
        self.start(text).event(json!({"type": "user_message", "message": text}))
    }

    fn finish(&self, text: &str) -> &Self {
        self.event(json!({"type": "agent_message", "message": text}));
        self.event(json!({"type": "task_complete"}))
    }
}

#[test]
fn a_codex_rename_shows_at_once_and_with_no_sidecar() {
    let mut sandbox = Sandbox::new("sweep.interval = '1h'");
    Rollout::new(&sandbox, "t1").prompt("Tidy the invoice module").finish("Done.");
    let index = sandbox.path(".codex/session_index.jsonl");
    let line = |name: &str| format!("{}\n", json!({"id": "t1", "thread_name": name}));
    write(&index, line("Invoice tidying") + &line("invoice cleanup"));
    assert!(sandbox.run(&["ls"]).contains("invoice cleanup"));

    sandbox.start();
    sandbox.wait_for_block(json!({"title": "invoice cleanup", "title_source": "custom"}));
    Session::new("", &index, &sandbox.home).raw(line("billing"));
    sandbox.wait_for_block(json!({"title": "billing"}));
}

#[test]
fn an_archived_codex_session_is_recorded_once_and_is_no_block() {
    let mut sandbox = Sandbox::new("");
    let folder = sandbox.path(".codex/archived_sessions");
    let archive = |rollout: &Rollout| {
        fs::create_dir_all(&folder).unwrap();
        fs::rename(&rollout.0.path, folder.join(rollout.0.path.file_name().unwrap())).unwrap();
    };
    let first = Rollout::new(&sandbox, "t1");
    first.prompt("Tidy the invoice module").finish("Done.");
    archive(Rollout::new(&sandbox, "t2").prompt("Widen the sidebar").finish("Done."));
    sandbox.run(&["memory", "import"]);
    assert_eq!(sandbox.turns().len(), 2);

    sandbox.start();
    sandbox.wait_for_block(json!({"id": "t1", "state": "idle"}));
    archive(&first);
    wait_until("the end of the block", || sandbox.blocks().is_empty());
    sandbox.run(&["memory", "import"]);
    assert_eq!(sandbox.turns().len(), 2);
    assert!(!sandbox.run(&["ls"]).contains("Tidy"));
}

#[test]
fn a_codex_goal_is_the_last_prompt_and_each_of_its_turns_is_recorded() {
    let sandbox = Sandbox::started("");
    let rollout = Rollout::new(&sandbox, "t1");
    let goal = json!({"objective": "Make the nightly job pass", "status": "active"});
    rollout.event(json!({"type": "thread_goal_updated", "goal": goal}));
    for turn in ["first", "second"] {
        let text = "<codex_internal_context source=\"goal\">Go on.</codex_internal_context>";
        let context = json!({"type": "message", "role": "user", "content": [{"text": text}]});
        rollout.start(turn).record("response_item", context);
        let block = sandbox.block("t1");
        assert_eq!(
            [&block["state"], &block["last_prompt"]],
            [&json!("working"), &goal["objective"]]
        );
        rollout.finish(turn);
    }
    let turns = sandbox.wait_for_turns(2);
    assert_has!(turns[0], "> Make the nightly job pass");
    assert_has!(turns[1], "continues: ");
}

#[test]
fn a_codex_plan_waits_for_the_user_and_is_recorded() {
    let sandbox = Sandbox::started("");
    let rollout = Rollout::new(&sandbox, "t1");
    let plan = json!({"type": "Plan", "text": "# Stream the export\n\n- Use a buffer\n"});
    rollout.prompt("Plan the export").event(json!({"type": "item_completed", "item": plan}));
    rollout.finish("I looked at the exporter.");
    sandbox.wait_for_block(
        json!({"state": "waiting", "ending": "asked_user", "asking": "Implement this plan?"}),
    );
    let turn = sandbox.wait_for_turns(1).remove(0);
    assert_has!(turn, "> - Use a buffer");
    assert!(!turn.contains("stopped before"), "{turn}");

    rollout.prompt("Implement the plan.").finish("Done.");
    sandbox.wait_for_block(json!({"state": "idle", "asking": null}));
}

/// A Claude Code session whose records name their parents. A turn's last record has its prompt for an id.
struct Tree(Session);

impl Tree {
    fn turn(&self, parent: Option<&str>, prompt: &str) -> &Self {
        let opener = format!("before {prompt}");
        let link = |id: &str, parent: Option<&str>| json!({"uuid": id, "parentUuid": parent});
        self.0.record(merged(&user(prompt), &link(&opener, parent)));
        let reply = assistant(json!({"type": "text", "text": "Done."}), "end_turn");
        self.0.record(merged(&reply, &link(prompt, Some(&opener))));
        self.0.record(json!({"type": "system", "subtype": "turn_duration"}));
        self
    }
}

const KEPT: &str = "Add the date library";
const REWOUND: &str = "Drop the legacy table";

#[test]
fn a_rewound_turn_leaves_the_title_digest_and_handoff() {
    let sandbox = Sandbox::started("model.enabled = false");
    let tree = Tree(sandbox.session("s1"));
    tree.turn(None, KEPT).turn(Some(KEPT), REWOUND);
    let title = json!({"type": "ai-title", "aiTitle": "Legacy table removal"});
    tree.0.record(title.clone());
    sandbox.wait_for_block(json!({"title": "Legacy table removal"}));

    tree.turn(Some(KEPT), "Drop the legacy view").turn(Some(KEPT), "Rename the column");
    tree.0.record(title);
    assert_eq!(sandbox.block("s1")["title"], KEPT);
    for text in [sandbox.inspect(&tree.0.path).to_string(), sandbox.run(&["handoff", "s1"])] {
        assert_has!(text, "Rename the column");
        assert!(!text.to_lowercase().contains("legacy"), "{text}");
    }
}

#[test]
fn a_compaction_straight_after_a_rewind_does_not_deliver_the_turn() {
    let sandbox = Sandbox::started("");
    let tree = Tree(sandbox.session("s1"));
    tree.turn(None, KEPT).turn(Some(KEPT), REWOUND);
    sandbox.wait_for_turns(2);
    let runs = json!([{"last": KEPT}, {"agentId": "model-calls", "last": "request"}]);
    let call = json!({"source": "compact", "sent": {"from": {"runs": runs}}});
    write(
        &tree.0.path.with_extension("").join("subagents/model-calls/calls.jsonl.record"),
        tree.0.line(&json!({"attachment": call})),
    );
    let delivered = sandbox.deliver(&tree.0, "compact");
    assert_has!(delivered, KEPT);
    assert!(!delivered.contains(REWOUND), "{delivered}");
}

#[test]
fn history_has_the_newest_prompt_whichever_file_was_written_last() {
    let sandbox = Sandbox::new("");
    let older = sandbox.session("s1");
    older.turn("The older prompt", "Done.");
    sandbox.session("s2").turn("The newer prompt", "Done.");
    older.record(json!({"type": "cost-state"}));
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(1);
    fs::File::options().append(true).open(&older.path).unwrap().set_modified(later).unwrap();
    assert_has!(sandbox.run(&["history"]), "The newer prompt");
}

#[test]
fn a_turn_with_a_background_shell_finishes_when_the_agent_has_heard_of_its_end() {
    let sandbox = Sandbox::started("");
    let session = sandbox.session("s1");
    session.user("Run the slow tests");
    sandbox.wait_for_block(json!({"state": "working"}));
    let call = session.call("Bash", json!({"command": "make test", "description": "Test"}));
    session.result(&call, json!({"backgroundTaskId": "b1"})).finish("They are running.");
    let paused = sandbox.wait_for_block(json!({"state": "idle", "unseen": false}));
    assert_eq!(paused["vitals"]["background"], 1);
    assert_has!(sandbox.run(&["ls"]), " bg ");

    let end =
        "<task-notification><task-id>b1</task-id><status>completed</status></task-notification>";
    session.turn(end, "They pass.");
    let done = sandbox.wait_for_block(json!({"state": "idle", "unseen": true}));
    assert_eq!(done["vitals"]["background"], 0);
}

#[test]
fn qwen_works_while_it_retries_and_has_failed_when_its_hook_says_so() {
    let sandbox = Sandbox::started("");
    let path = sandbox.path(".qwen/projects/app/chats/q1.jsonl");
    let session = Session::new("q1", &path, &sandbox.path("app")).with("provenance", "real_user");
    session.record(json!({"type": "user", "message": {"role": "user", "parts": [{"text": "Hi"}]}}));
    let error = json!({"event.name": "qwen-code.api_error", "status_code": 429});
    let payload = json!({"uiEvent": error});
    session.record(json!({"type": "system", "subtype": "ui_telemetry", "systemPayload": payload}));
    assert_eq!(sandbox.block("q1")["state"], "working");
    let failure = json!({"hook_event_name": "StopFailure"});
    sandbox.hook(&["event", "--provider", "qwen"], &session, failure);
    sandbox.wait_for_block(json!({"state": "failed"}));
}

#[test]
fn memory_arrives_again_where_a_resume_or_a_compression_drops_it() {
    let sandbox = Sandbox::new("");
    sandbox.note(&["style", "--global"], "Always use tabs.");
    let path = sandbox.path(".gemini/tmp/app/chats/session-g1.jsonl");
    let session = Session::new("g1", &path, &sandbox.path("app"));
    let resume = |provider| {
        let fields = json!({"hook_event_name": "SessionStart", "source": "resume"});
        sandbox.hook(&["session-start", "--part", "1", "--provider", provider], &session, fields)
    };
    assert_has!(resume("qwen"), "Always use tabs.");
    assert_eq!([resume("gemini"), resume("codex"), resume("claude")], ["", "", ""]);

    let prompt = || {
        let fields = json!({"hook_event_name": "BeforeAgent"});
        sandbox.hook(&["event", "--provider", "gemini"], &session, fields)
    };
    let recorded = read(in_repository("tests/fixtures/gemini/tui-interrupted.jsonl"));
    let (turns, compression) = recorded.split_at(recorded.find(r#"{"$set":{"sessionId""#).unwrap());
    session.raw(turns);
    assert_eq!(prompt(), "");
    session.raw(compression.lines().next().unwrap()).raw("\n");
    assert_has!(prompt(), "has just been resumed");
    assert_eq!(prompt(), "");
    session.raw(compression);
    let printed = prompt();
    for part in ["BeforeAgent", "Running summary", "Always use tabs."] {
        assert_has!(printed, part);
    }
    assert_eq!(prompt(), "");
}

/// The titles of the turns whose files are marked, oldest first.
fn rewound_titles(sandbox: &Sandbox) -> Vec<String> {
    let marked = sandbox.turns().into_iter().filter(|turn| turn.contains("\nrewound: "));
    let title = |turn: String| Some(turn.lines().find_map(|line| line.strip_prefix("# "))?.into());
    marked.filter_map(title).collect()
}

#[test]
fn a_rewound_turns_file_stays_and_is_marked_and_is_not_delivered() {
    let mut sandbox = Sandbox::started("model.enabled = false");
    let tree = Tree(sandbox.session("s1"));
    tree.turn(None, KEPT).turn(Some(KEPT), REWOUND).turn(Some(REWOUND), "Drop its index");
    let edited = sandbox.wait_for_turns(3).remove(2) + "My own remark.\n";
    write(&sandbox.turn_files()[2], &edited);
    sandbox.crash_and_restart();
    tree.turn(Some(KEPT), "Rename the column");
    wait_until("the marks", || rewound_titles(&sandbox) == [REWOUND, "Drop its index"]);
    sandbox.sync();
    assert_eq!(sandbox.wait_for_turns(4)[2].replace("rewound: true\n", ""), edited);
    assert_has!(sandbox.run(&["recall", "legacy"]), "rewound this turn");
    assert_eq!(sandbox.json(&["recall", "legacy"])["hits"][0]["rewound"], true);
    let delivered = sandbox.deliver(&sandbox.session("s2"), "startup");
    assert_has!(delivered, KEPT);
    assert!(!delivered.contains("Drop"), "{delivered}");
}

#[test]
fn a_rewind_in_a_fork_marks_nothing_of_the_session_that_it_came_from() {
    let sandbox = Sandbox::new("");
    Tree(sandbox.session("s1")).turn(None, KEPT).turn(Some(KEPT), REWOUND);
    sandbox.run(&["memory", "import"]);
    let fork = Tree(sandbox.session("s2"));
    fork.turn(None, KEPT).turn(Some(KEPT), REWOUND).turn(Some(REWOUND), "Drop its index");
    fork.turn(Some(KEPT), "Rename the column");
    sandbox.run(&["memory", "import"]);
    assert_eq!(rewound_titles(&sandbox), ["Drop its index"]);
}

#[test]
fn several_codex_backtracks_mark_all_that_each_left_behind() {
    let sandbox = Sandbox::started("");
    let rollout = |ids: &str, base: Value, prompts: &[&str]| {
        let name = format!(".codex/sessions/2026/12/25/rollout-2026-12-25T10-00-00-{ids}.jsonl");
        let meta = json!({"id": "t1", "cwd": sandbox.path("app"), "history_base": base});
        let mut records = vec![("session_meta", meta)];
        for prompt in prompts {
            records.push(("event_msg", json!({"type": "task_started", "turn_id": prompt})));
            records.push(("event_msg", json!({"type": "user_message", "message": prompt})));
            records.push(("event_msg", json!({"type": "task_complete"})));
        }
        let line = |(ordinal, (kind, payload))| {
            let at = jiff::Timestamp::now();
            json!({"timestamp": at, "ordinal": ordinal, "type": kind, "payload": payload})
                .to_string()
        };
        let lines: Vec<String> = records.into_iter().enumerate().map(line).collect();
        write(&sandbox.path(&name), lines.join("\n") + "\n");
        sandbox.sync();
    };
    let base = |ordinal| json!({"thread_id": "t1", "end_ordinal_exclusive": ordinal});
    rollout("t1", Value::Null, &["One", "Two", "Three"]);
    rollout("t1_a", base(7), &["Four"]);
    assert_eq!(rewound_titles(&sandbox), ["Three"]);
    rollout("t1_b", base(4), &["Five"]);
    assert_eq!(rewound_titles(&sandbox), ["Two", "Three", "Four"]);
}
