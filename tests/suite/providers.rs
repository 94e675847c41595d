//! Codex, Qwen Code and Gemini CLI.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::assert_has;
use crate::setup::users_files;
use crate::support::{
    Running, Sandbox, Session, in_repository, read, succeeded, wait_until, write,
};

const ROLLOUTS: &str = ".codex/sessions/2026/12/25/rollout-2026-12-25T08-03-11-";

const BACKTRACKED: &str = "01a2ac39-b021-7842-ab0b-57ee840e7c93";

pub fn fixture(name: &str) -> String {
    read(in_repository(&format!("tests/fixtures/{name}.jsonl")))
}

/// Puts a fixture where its CLI would have written it.
pub fn place(sandbox: &Sandbox, name: &str, id: &str) -> PathBuf {
    let path = sandbox.path(&match name.split('/').next() {
        Some("codex") => format!("{ROLLOUTS}{id}.jsonl"),
        Some("qwen") => format!(".qwen/projects/demo/chats/{id}.jsonl"),
        _ => format!(".gemini/tmp/demo/chats/session-{id}.jsonl"),
    });
    write(&sandbox.path(".gemini/tmp/demo/.project_root"), "/home/dev/demo\n");
    write(&path, fixture(name));
    path
}

fn inspect(sandbox: &Sandbox, content: impl AsRef<[u8]>) -> Value {
    write(&sandbox.path("t"), content);
    sandbox.inspect(&sandbox.path("t"))
}

pub fn requests(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .turns()
        .iter()
        .map(|turn| {
            turn.lines()
                .find_map(|line| line.strip_prefix("title: "))
                .unwrap()
                .trim_matches('"')
                .to_owned()
        })
        .collect()
}

fn legacy(events: &[Value]) -> String {
    events.iter().map(|payload| format!("{}\n", json!({"type": if payload["id"].is_string() { "session_meta" } else { "event_msg" }, "payload": payload}))).collect()
}

fn legacy_turn(id: &str) -> String {
    legacy(&[
        json!({"type": "task_started", "turn_id": id}),
        json!({"type": "user_message", "message": id}),
        json!({"type": "agent_message", "message": "Done."}),
        json!({"type": "task_complete"}),
    ])
}

#[test]
fn each_is_discovered_under_one_agent_with_its_subagents_and_makes_no_call() {
    let sandbox = Sandbox::started("sweep.interval = '100ms'");
    for (name, id) in [
        ("codex/subagent-v2-parent", "a"),
        ("codex/subagent-v2-child", "b"),
        ("codex/subagent-v1-parent", "c"),
        ("qwen/subagent-parent", "d"),
        ("gemini/subagent-parent", "e"),
    ] {
        place(&sandbox, name, id);
    }
    write(
        &sandbox.path(".qwen/projects/demo/subagents/d/agent-x.jsonl"),
        fixture("qwen/subagent-child"),
    );
    write(
        &sandbox.path(".qwen/projects/demo/subagents/d/agent-x.meta.json"),
        read(in_repository("tests/fixtures/qwen/subagent-child.meta.json")),
    );
    sandbox.sync();
    let blocks = sandbox.blocks();
    let mut found: Vec<String> = blocks
        .iter()
        .map(|block| {
            format!(
                "{} {}",
                block["provider"],
                block["subagents"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|one| format!("{} {}", one["name"], one["state"]))
                    .collect::<String>()
            )
            .replace('"', "")
        })
        .collect();
    found.sort();
    assert_eq!(
        found,
        [
            "codex Heisenberg completed",
            "codex count lines completed",
            "gemini generalist completed",
            "qwen Count lines completed"
        ]
    );
    assert!(blocks.iter().all(|block| block["agent"] == blocks[0]["agent"]
        && block["title"] == "Delegate the line count to a helper"));
    assert_eq!(sandbox.call("task.title", json!({"block": "d"}))["outcome"], "gated");
    assert!(sandbox.calls().is_empty());
    sandbox.configure("sources.qwen.model = true");
    sandbox.sync();
    assert_eq!(sandbox.call("task.title", json!({"block": "d"}))["outcome"], "accepted");
    assert!(!sandbox.calls()[0].env.contains_key("CLAUDE_CONFIG_DIR"));
}

#[test]
fn geminis_compression_and_edits_record_no_turn_twice_even_line_by_line() {
    let expected = [
        "List the files in this project",
        "Create the file notes.txt",
        "Thanks, see @README.md please",
        "Write a long essay about tabs",
    ];
    let log = fixture("gemini/tui-interrupted");
    for log in [log.clone(), log.replace("<state_snapshot>", "A summary with no tag. ")] {
        let sandbox = Sandbox::started("");
        let session = Session::new("s", &sandbox.path("g.jsonl"), &sandbox.home);
        sandbox
            .call("block.open", json!({"block": "b", "transcript": session.path, "agent": "demo"}));
        for line in log.split_inclusive('\n') {
            session.raw(line);
            sandbox.sync();
        }
        sandbox.run(&["memory", "import", session.path.to_str().unwrap()]);
        assert_eq!(requests(&sandbox), expected);
        assert_eq!(sandbox.turns()[1].matches("touch notes.txt").count(), 1);
    }
}

#[test]
fn codexs_forks_and_backtracks_record_no_turn_twice() {
    let sandbox = Sandbox::new("");
    let meta = |id: &str| legacy(&[json!({"id": id, "cwd": "/home/dev/demo"})]);
    write(
        &sandbox.path(&format!("{ROLLOUTS}one.jsonl")),
        [meta("one"), legacy_turn("first"), legacy_turn("second")].concat(),
    );
    write(
        &sandbox.path(&format!("{ROLLOUTS}fork.jsonl")),
        [meta("fork"), meta("one"), legacy_turn("first"), legacy_turn("third")].concat(),
    );
    place(&sandbox, "codex/tui-interrupted", BACKTRACKED);
    let second = place(&sandbox, "codex/tui-after-revert", &format!("{BACKTRACKED}_2"));
    for _ in 0..2 {
        sandbox.run(&["memory", "import"]);
    }
    let mut requests = requests(&sandbox);
    requests.sort();
    assert_eq!(
        requests,
        [
            "! echo hi",
            "Create the file notes.txt",
            "List the files in this project",
            "Sleep briefly",
            "Thanks, that is all",
            "Write a long essay about tabs",
            "first",
            "second",
            "third"
        ]
    );
    assert_eq!(sandbox.json(&["show", "01a2ac39"])["last_prompt"], "Thanks, that is all");
    assert_eq!(
        sandbox.json(&["recall", "third", "--everywhere"])["hits"][0]["resume"],
        "codex resume fork"
    );
    let summary = sandbox.run(&["handoff", "01a2ac39"]);
    assert!(summary.contains("Sleep briefly") && !summary.contains("long essay"), "{summary}");
    write(&second, format!("{}\n", read(&second).lines().next().unwrap()));
    assert_eq!(
        sandbox.inspect(&second)["last_prompt"],
        "Also mention the licence",
        "before anything new is typed"
    );
}

#[test]
fn a_rewound_prompt_is_not_the_last_prompt() {
    let sandbox = Sandbox::new("");
    let codex = [
        legacy_turn("kept"),
        legacy_turn("undone"),
        legacy_turn("also undone"),
        legacy(&[json!({"type": "thread_rolled_back", "num_turns": 2})]),
    ]
    .concat();
    assert_eq!(inspect(&sandbox, codex)["digest"], "[user] kept\n[assistant] Done.");
    let id_of = |log: &str, text: &str, field: &str| {
        serde_json::from_str::<Value>(log.lines().find(|line| line.contains(text)).unwrap())
            .unwrap()[field]
            .clone()
    };
    let gemini = fixture("gemini/tui-three-turns");
    let qwen = fixture("qwen/tui-interrupted");
    let ids = |lines: &str| -> Vec<Value> {
        lines
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["id"].take())
            .filter(Value::is_string)
            .collect()
    };
    let (early, late) =
        gemini.split_at(gemini[..gemini.find("Create the file").unwrap()].rfind('\n').unwrap() + 1);
    let kept: Vec<Value> = ids(early).iter().map(|id| json!({"id": id})).collect();
    let rewinds = [
        format!("{gemini}{}\n", json!({"$patch": {"removeIds": ids(late)}})),
        format!("{gemini}{}\n", json!({"$set": {"messages": kept}})),
        format!("{gemini}{}\n", json!({"$rewindTo": id_of(&gemini, "Create the file", "id")})),
        format!(
            "{qwen}{}\n",
            json!({"type": "system", "subtype": "rewind", "parentUuid": id_of(&qwen, "There is one file", "uuid")})
        ),
    ];
    for log in rewinds {
        let found = inspect(&sandbox, log);
        assert_eq!(
            (&found["last_prompt"], &found["ending"]),
            (&json!("List the files in this project"), &json!("statement"))
        );
    }
    let path = place(&sandbox, "gemini/tui-three-turns", "g");
    sandbox.run(&["memory", "import"]);
    write(
        &path,
        format!("{gemini}{}\n", json!({"$rewindTo": id_of(&gemini, "Create the file", "id")})),
    );
    let summary =
        sandbox.run(&["handoff", id_of(&gemini, "projectHash", "sessionId").as_str().unwrap()]);
    assert!(
        summary.contains("List the files") && !summary.contains("Create the file"),
        "{summary}"
    );
}

#[test]
fn typed_words_that_resemble_scaffolding_are_kept_whole() {
    let sandbox = Sandbox::new("");
    let typed = "System: Ubuntu. Why split on ## My request for Codex: here?";
    let gemini = format!(
        "{}{}\n",
        fixture("gemini/tui-three-turns"),
        json!({"id": "x", "type": "user", "content": typed})
    );
    for log in [gemini, legacy_turn(typed)] {
        assert_eq!(inspect(&sandbox, log)["last_prompt"], typed);
    }
}

#[test]
fn codexs_commands_and_patches_are_found_inside_its_scripts() {
    let sandbox = Sandbox::new("sources.codex.headless = true");
    let path = place(&sandbox, "codex/exec-code-mode", "a");
    let patch = json!({"type": "custom_tool_call", "name": "apply_patch", "call_id": "p", "input": "*** Begin Patch\n*** Update File: src/a b.py\n@@\n*** End Patch"});
    write(
        &path,
        [
            read(&path),
            legacy_turn("patch").replacen(
                "{\"payload\":{\"message\":\"Done",
                &format!(
                    "{}\n{{\"payload\":{{\"message\":\"Done",
                    json!({"type": "response_item", "payload": patch})
                ),
                1,
            ),
        ]
        .concat(),
    );
    sandbox.run(&["memory", "import"]);
    for part in ["    cat missing.txt\n", "files: [src/a b.py]"] {
        assert_has!(sandbox.turns().concat(), part);
    }
}

#[test]
fn a_packed_or_older_file_is_read_and_any_other_is_named_as_unreadable() {
    let sandbox = Sandbox::started("");
    let packed = zstd::encode_all(fixture("codex/exec-two-turns").as_bytes(), 1).unwrap();
    assert_eq!(inspect(&sandbox, &packed)["last_prompt"], "Read the missing file missing.txt");
    let document = json!({"sessionId": "s", "projectHash": "h", "messages": [{"id": "1", "type": "user", "content": "One document"}]});
    assert_eq!(
        inspect(&sandbox, serde_json::to_string_pretty(&document).unwrap())["last_prompt"],
        "One document"
    );
    let newer = legacy(&[json!({"id": "newer", "cwd": "/a"})])
        + &"{\"type\":\"utterance_v9\",\"text\":\"hello\"}\n".repeat(3);
    for (content, reason) in [
        (&packed[..packed.len() / 2], "compression is damaged"),
        (b"\x1f\x8b\x08", "gzip"),
        (newer.as_bytes(), "does not know"),
    ] {
        write(&sandbox.path("app/t"), content);
        assert_has!(sandbox.fail(&["inspect", "t"]), reason);
    }
    write(&sandbox.path(&format!("{ROLLOUTS}newer.jsonl")), newer);
    assert_has!(sandbox.block("newer")["unreadable"], "does not know");
}

#[test]
fn a_quiet_pane_lasts_as_long_as_the_process_that_holds_its_file_or_ran_its_hook() {
    let mut sandbox = Sandbox::new("sweep = {interval = '100ms', stale_after = '500ms'}");
    let rollout = place(&sandbox, "codex/tui-awaiting-approval", "a");
    let holder = Running(
        sandbox
            .program("sleep")
            .arg0("codex")
            .arg("600")
            .stdout(std::fs::File::options().append(true).open(&rollout).unwrap())
            .spawn()
            .unwrap(),
    );
    sandbox.start();
    let qwen =
        Session::new("q", &place(&sandbox, "qwen/tui-awaiting-approval", "q"), &sandbox.home);
    let request = json!({"hook_event_name": "PermissionRequest", "tool_name": "run_shell_command", "tool_input": {"command": "touch notes.txt"}});
    sandbox.hook(&["event", "--provider", "qwen"], &qwen, request);
    sandbox.wait_for_block(json!({"id": "q", "pid": std::process::id(), "waiting_for": "permission", "asking": "run_shell_command touch notes.txt"}));
    place(&sandbox, "gemini/tui-three-turns", "witness");
    sandbox.sync();
    wait_until("the one with no process to end", || sandbox.blocks().len() == 2);
    sandbox.crash_and_restart();
    sandbox.wait_for_block(json!({"provider": "codex", "pid": holder.pid(), "state": "working"}));
    sandbox.wait_for_block(json!({"id": "q", "waiting_for": "permission"}));
    let writer = Running(
        sandbox
            .program("sleep")
            .arg0("qwen")
            .arg("600")
            .stdout(std::fs::File::options().append(true).open(&qwen.path).unwrap())
            .spawn()
            .unwrap(),
    );
    sandbox.sync();
    assert_eq!(
        sandbox.block("q")["pid"],
        std::process::id(),
        "another writer does not displace it"
    );
    sandbox.hook(&["event", "--provider", "qwen"], &qwen, json!({"hook_event_name": "Notification", "notification_type": "ToolPermission", "details": {"command": "make"}}));
    sandbox.wait_for_block(json!({"id": "q", "asking": "make"}));
    drop((holder, writer));
    wait_until("only the hooked one", || {
        sandbox.blocks().iter().map(|block| block["id"].clone()).eq([json!("q")])
    });
}

#[test]
fn setup_wires_each_up_asks_about_the_model_and_takes_it_all_back() {
    let sandbox = Sandbox::new("");
    write(
        &sandbox.path(".codex/config.toml"),
        "# mine\nmodel = 'x' # why\n\n[mcp_servers.other]\ncommand = 'y'\n",
    );
    write(&sandbox.path(".qwen/settings.json"), "{}");
    write(&sandbox.path(".gemini/settings.json"), "{\n  \"ui\": {}\n}\n");
    let before = users_files(&sandbox);
    assert_has!(
        succeeded(sandbox.feed(&["setup"], "y\ny\ny\n\n\nn\ny\ny\n")),
        "Codex skips hooks until you trust them"
    );
    assert_eq!(
        ["codex", "qwen"].map(|name| sandbox.json(&["config"])["sources"][name]["model"].clone()),
        [true, false]
    );
    for (file, part) in [
        (".codex/hooks.json", "\"additionalContextLimit\": 0"),
        (".codex/config.toml", "[mcp_servers.panewise]"),
        (".qwen/settings.json", "--provider qwen"),
        (".qwen/settings.json", "mcp__panewise__memory_read"),
        (".gemini/policies/panewise.toml", "toolName = \"memory_read\""),
        (".gemini/settings.json", "AfterAgent"),
    ] {
        assert_has!(read(sandbox.path(file)), part);
    }
    assert_has!(
        String::from_utf8_lossy(&sandbox.command(&["doctor"]).output().unwrap().stdout),
        "not trusted yet"
    );
    assert_has!(sandbox.run(&["setup", "--yes"]), "nothing to change");
    sandbox.run(&["setup", "--remove", "--yes"]);
    assert_eq!(users_files(&sandbox), before);
}

#[test]
fn delivery_suits_each_clis_cap_and_startup_file() {
    let sandbox = Sandbox::new("");
    sandbox.note(&["big"], &"word\n".repeat(10_000));
    sandbox.note(&["rule", "--global"], "Write tests first.");
    write(&sandbox.path("app/AGENTS.md"), "Write tests first.\n");
    let given = |provider: &str| {
        sandbox.hook(
            &["session-start", "--part", "1", "--provider", provider],
            &sandbox.session(provider),
            json!({"source": "startup"}),
        )
    };
    assert_eq!(
        ["codex", "gemini"]
            .map(given)
            .map(|text| ["part 1 of 1", "Cut here", "tests first"].map(|part| text.contains(part))),
        [[true, true, false], [true, false, true]]
    );
}
