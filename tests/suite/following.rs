//! What users do to a conversation besides prompting: renames, goals, plans, archives and rewinds.

use std::fs;

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Sandbox, Session, write};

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
    let sandbox = Sandbox::new("");
    let archive = |rollout: &Rollout| {
        let folder = sandbox.path(".codex/archived_sessions");
        fs::create_dir_all(&folder).unwrap();
        fs::rename(&rollout.0.path, folder.join(rollout.0.path.file_name().unwrap())).unwrap();
    };
    let first = Rollout::new(&sandbox, "t1");
    first.prompt("Tidy the invoice module").finish("Done.");
    archive(Rollout::new(&sandbox, "t2").prompt("Widen the sidebar").finish("Done."));
    sandbox.run(&["memory", "import"]);
    assert_eq!(sandbox.turns().len(), 2);

    archive(&first);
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
