//! What earlier releases stored. These fixtures are never regenerated: a later version must open them as they are.

use std::path::Path;

use serde_json::{Value, json};

use crate::assert_has;
use crate::providers::place;
use crate::support::session::assistant;
use crate::support::{
    BINARY, Sandbox, Session, files_under, in_repository, merged, output_with_input, read,
    succeeded, write,
};

fn sandbox_with_home(name: &str) -> Sandbox {
    let sandbox = Sandbox::new("");
    let fixture = in_repository("tests/fixtures").join(name);
    for file in files_under(&fixture) {
        write(
            &sandbox.path("pw").join(file.strip_prefix(&fixture).unwrap()),
            std::fs::read(&file).unwrap(),
        );
    }
    sandbox
}

#[test]
fn without_its_ledger_a_plain_record_of_version_0_1_is_rewritten_only_if_its_turn_grew() {
    let more_words = json!({"type": "text", "text": "And linted."});
    for continuation in [None, Some(more_words)] {
        let sandbox = sandbox_with_home("plain-0.1");
        let stored = sandbox.turns();
        let transcript = sandbox.path("pw/transcript.jsonl");
        // A fork that was made in the middle of the turn has only its start.
        let fork = sandbox.path("pw/fork.jsonl");
        write(&fork, read(&transcript).split_inclusive('\n').take(4).collect::<String>());
        sandbox.run(&["memory", "import", fork.to_str().unwrap()]);
        if let Some(block) = &continuation {
            Session::new("s", &transcript, Path::new("/home/dev/ledger"))
                .record(assistant(block.clone(), "end_turn"));
        }
        sandbox.run(&["memory", "import", transcript.to_str().unwrap()]);
        assert_eq!(sandbox.turns().len(), 1);
        assert_eq!(sandbox.turns() == stored, continuation.is_none(), "{continuation:?}");
    }
}

#[test]
fn a_home_of_version_0_1_opens_whole() {
    let mut sandbox = sandbox_with_home("home-0.1");
    sandbox.set_env("PANEWISE_AGENT", "ledger");
    let stored = sandbox.turns();
    let transcript = sandbox.path("pw/transcript.jsonl");
    assert_eq!(sandbox.recall(&["banker"]), ["Refund rounding fixed"]);
    for part in ["## style\n\nUse tabs.", "## money\n\nInteger cents.", "Export statements"] {
        assert_has!(sandbox.deliver(&sandbox.session("new"), "startup"), part);
    }

    // The ledger, a forgotten turn, a hidden range and a scrubbed text all still hold.
    assert_has!(
        sandbox.run(&["memory", "import", transcript.to_str().unwrap()]),
        "Recorded 0 turns"
    );
    assert_eq!((stored.len(), sandbox.turns()), (2, stored));
    let digest = sandbox.inspect(&transcript)["digest"].to_string();
    assert!(
        digest.contains("Fix the cents")
            && !digest.contains("Forget this")
            && !digest.contains("xyzzy")
            && !digest.contains("plugh"),
        "{digest}"
    );

    // An agent named by the environment does not stand in the way of the wider flags.
    sandbox.note(&["--global", "more"], "Short lines.");
    assert_eq!(sandbox.recall(&["--everywhere", "banker"]), ["Refund rounding fixed"]);
    assert_has!(sandbox.run(&["memory", "ls", "--everywhere"]), "more");

    sandbox.start();
    let block = sandbox.call("block.open", json!({"block": "pane-1"}));
    assert_eq!((&block["title"], &block["agent"]), (&json!("My own name"), &json!("ledger")));
    assert_eq!(
        (sandbox.status()["budget"]["calls"].as_u64(), sandbox.status()["healthy"].as_bool()),
        (Some(77), Some(true))
    );
}

#[test]
fn a_store_from_a_later_version_is_refused_and_left_alone() {
    let sandbox = Sandbox::new("");
    rusqlite::Connection::open(sandbox.path("pw/state.db"))
        .unwrap()
        .execute_batch("PRAGMA user_version = 999")
        .unwrap();
    assert_has!(sandbox.fail(&["run"]), "a newer panewise wrote it");
}

/// Runs a command from a CLI's hook settings through a shell, as the CLI would.
fn run_installed_hook(sandbox: &Sandbox, arguments: &str, payload: &Value) -> String {
    let command = format!("PANEWISE_HOME={} '{BINARY}' {arguments}", sandbox.path("pw").display());
    let mut shell = sandbox.program("sh");
    shell.args(["-c", &command]).env_remove("PANEWISE_HOME");
    succeeded(output_with_input(shell, payload.to_string()))
}

/// The hooks that 0.1's `setup` wrote for one CLI.
struct InstalledHooks {
    provider: &'static str,
    session_start: Vec<String>,
    event: &'static str,
    /// What the CLI sends when it asks for leave to run `make release`.
    permission_request: Value,
}

fn permission_request(tool: &str) -> Value {
    json!({"hook_event_name": "PermissionRequest", "tool_name": tool, "tool_input": {"command": "make release"}})
}

fn assert_hooks_deliver_and_report(sandbox: &Sandbox, transcript: &Path, hooks: &InstalledHooks) {
    let id = sandbox.wait_for_block(json!({"provider": hooks.provider}))["id"].take();
    let events = sandbox.subscribe();
    let session =
        json!({"session_id": id, "transcript_path": transcript, "cwd": sandbox.path("app")});
    sandbox.note(&["rule"], "Write tests first.");

    let start = merged(&session, &json!({"hook_event_name": "SessionStart", "source": "startup"}));
    let mut printed = String::new();
    for arguments in &hooks.session_start {
        printed += &run_installed_hook(sandbox, arguments, &start);
    }
    let output: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(output["hookSpecificOutput"]["hookEventName"], "SessionStart");
    assert_has!(output["hookSpecificOutput"]["additionalContext"], "Write tests first.");
    assert_eq!(events.first("memory.delivered")["session"], id);

    let request = merged(&session, &hooks.permission_request);
    assert_eq!(run_installed_hook(sandbox, hooks.event, &request), "");
    let waiting = json!({"id": id, "provider": hooks.provider, "waiting_for": "permission"});
    assert_has!(sandbox.wait_for_block(waiting)["asking"], "make release");
}

#[test]
fn the_hooks_that_0_1_installed_for_claude_code_work() {
    let sandbox = Sandbox::started("");
    let session = sandbox.session("s");
    session.user("Release it");
    let hooks = InstalledHooks {
        provider: "claude",
        session_start: (1..=8).map(|part| format!("hook session-start --part {part}")).collect(),
        event: "hook event",
        permission_request: permission_request("Bash"),
    };
    assert_hooks_deliver_and_report(&sandbox, &session.path, &hooks);
}

#[test]
fn the_hooks_that_0_1_installed_for_the_other_clis_work() {
    for hooks in [
        InstalledHooks {
            provider: "codex",
            session_start: vec!["hook session-start --part 1 --provider codex".to_owned()],
            event: "hook event --provider codex",
            permission_request: permission_request("Bash"),
        },
        InstalledHooks {
            provider: "qwen",
            session_start: vec!["hook session-start --part 1 --provider qwen".to_owned()],
            event: "hook event --provider qwen",
            permission_request: permission_request("run_shell_command"),
        },
        InstalledHooks {
            provider: "gemini",
            session_start: vec!["hook session-start --part 1 --provider gemini".to_owned()],
            event: "hook event --provider gemini",
            permission_request: json!({"hook_event_name": "Notification", "notification_type": "ToolPermission", "details": {"command": "make release"}}),
        },
    ] {
        let mut sandbox = Sandbox::new("");
        let transcript = place(&sandbox, &format!("{}/tui-awaiting-approval", hooks.provider), "s");
        sandbox.start();
        assert_hooks_deliver_and_report(&sandbox, &transcript, &hooks);
    }
}
