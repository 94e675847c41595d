//! pi's and Copilot CLI's files, and what setup does for them and for OpenCode.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::assert_has;
use crate::providers::{fixture, requests};
use crate::setup::users_files;
use crate::support::{Sandbox, read, write};

const COPILOT_SESSION: &str = "606295ae-4759-46dd-9276-aef4410bf50a";

#[test]
fn pis_file_is_inspected_and_recorded() {
    let mut sandbox = Sandbox::new("");
    let path = sandbox.path(".pi/agent/sessions/--demo--/2026-12-25T15-17-11-197Z_01a2adc7.jsonl");
    write(&path, fixture("pi/tui-full"));
    let found = sandbox.inspect(&path);
    assert_eq!(found["last_prompt"], "Say hello after");
    sandbox.run(&["memory", "import"]);
    let expected = [
        "Hang now",
        "Say hello",
        "Use the tools",
        "Remove the file",
        "Ask me",
        "Delegate this",
        "Be slow",
        "Fail hard",
        "Overload now",
        "Say hello after",
    ];
    assert_eq!(requests(&sandbox), expected);
    let turns = sandbox.turns();
    assert_has!(turns[2], "changed: [new.txt]");
    assert_has!(turns[4], "Which colour?\n\n> Red");
    assert!(!turns.concat().contains("MARK_MSG"), "delivered memory is not recorded again");
    sandbox.start();
    sandbox.wait_for_block(json!({"title": "Named by hand", "title_source": "custom"}));
}

#[test]
fn copilots_file_shows_its_wait_and_may_shrink() {
    let mut sandbox = Sandbox::new("model.enabled = false");
    let path = sandbox.path(&format!(".copilot/session-state/{COPILOT_SESSION}/events.jsonl"));
    let waiting = fixture("copilot/tui-awaiting-approval");
    write(&path, &waiting);
    write(&path.with_file_name("workspace.yaml"), "name: Ledger\nuser_named: true\n");
    sandbox.start();
    let block = sandbox.wait_for_block(json!({"waiting_for": "permission", "title": "Ledger"}));
    assert_has!(block["wait"]["detail"], "+one");
    assert_eq!(block["vitals"]["context_window"], 168_000);

    let (before_last_prompt, _) = waiting.rsplit_once(r#"{"type":"user.message""#).unwrap();
    write(&path, before_last_prompt);
    sandbox.wait_for_block(json!({"state": "idle", "last_prompt": "Use the tools"}));

    write(&path, fixture("copilot/tui-full"));
    let block = sandbox.wait_for_block(json!({"last_prompt": "Hang now again"}));
    assert_eq!(block["subagents"][0]["name"], "Count lines");
    assert_eq!(block["subagents"][0]["state"], "completed");
    sandbox.run(&["memory", "import"]);
    let turns = sandbox.turns();
    assert_eq!(requests(&sandbox)[3..6], ["Remove the file", "Ask me", "Delegate this"]);
    assert_has!(turns[3], "refused");
    assert_has!(turns[4], "Which colour?\n\n> Red");
}

#[test]
fn setup_adds_to_the_users_files_and_is_undone_exactly() {
    let sandbox = Sandbox::new("");
    write(&sandbox.path(".local/share/opencode/log"), "");
    let settings = "{\n  // Mine.\n  \"mcp\": {\"docs\": {\"type\": \"remote\"}}\n}\n";
    write(&sandbox.path(".config/opencode/opencode.jsonc"), settings);
    write(&sandbox.path(".config/opencode/tui.json"), r#"{"plugin": ["mine"]}"#);
    write(&sandbox.path(".pi/agent/mcp.json"), r#"{"mcpServers": {}}"#);
    write(&sandbox.path(".copilot/config.json"), "{}");
    let before = users_files(&sandbox);

    sandbox.run(&["setup", "--yes"]);
    assert_has!(read(sandbox.path(".config/opencode/opencode.jsonc")), "\"panewise\"");
    assert_has!(read(sandbox.path(".config/opencode/tui.json")), "panewise/version1.js");
    assert_has!(
        read(sandbox.path(".pi/agent/extensions/panewise/sidecar.js")),
        r#""provider":"pi""#
    );
    assert_has!(read(sandbox.path(".copilot/hooks/panewise.json")), "--provider copilot");

    std::fs::remove_file(sandbox.path(".pi/agent/extensions/panewise/index.js")).unwrap();
    let doctor = sandbox.command(&["doctor"]).output().unwrap();
    assert_has!(String::from_utf8(doctor.stdout).unwrap(), "index.js lacks");

    sandbox.run(&["setup", "--remove", "--yes"]);
    assert_eq!(users_files(&sandbox), before);
    assert!(!sandbox.path(".config/opencode/plugins").exists());
}

#[test]
fn a_turn_whose_transcript_names_no_branch_gets_the_one_that_it_was_on() {
    let sandbox = Sandbox::new("");
    let folder = sandbox.repository("app");
    sandbox.git("app", &["switch", "--create", "refunds"]);
    let switched_at = Timestamp::now();
    for (id, at) in
        [("before", switched_at - SignedDuration::from_hours(1)), ("after", switched_at)]
    {
        let message = |role: &str, parent: Option<&str>| {
            let content = json!([{"type": "text", "text": id}]);
            let message = json!({"role": role, "content": content, "stopReason": "stop"});
            json!({"type": "message", "id": role, "parentId": parent, "timestamp": at, "message": message})
        };
        let head =
            json!({"type": "session", "version": 3, "id": id, "timestamp": at, "cwd": folder});
        let lines =
            format!("{head}\n{}\n{}\n", message("user", None), message("assistant", Some("user")));
        write(&sandbox.path(&format!(".pi/agent/sessions/--app--/1Z_{id}.jsonl")), lines);
    }
    sandbox.run(&["memory", "import"]);
    let turns = sandbox.turns();
    assert_has!(turns[0], "session: before\nbranch: null");
    assert_has!(turns[1], "session: after\nbranch: refunds");
}
