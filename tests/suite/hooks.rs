//! Hooks as hints, and hooks when something is wrong.

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::json;

use crate::assert_has;
use crate::support::{Running, Sandbox, Session, files_under, signal, succeeded, write};

#[test]
fn events_bring_the_root_the_pane_the_process_and_the_wait() {
    let mut sandbox = Sandbox::started("sweep.interval = '1h'");
    let agent = Running::sleeper();
    let session = Session::new("s", &sandbox.path("work/projects/p/s.jsonl"), &sandbox.path("app"));
    sandbox.set_env("CLAUDE_PID", agent.pid().to_string());
    sandbox.set_env("TMUX", sandbox.path("tmp/none,1,0"));
    sandbox.set_env("TMUX_PANE", "%7");
    let event = |fields| assert_eq!(sandbox.hook(&["event"], &session, fields), "");
    session.user("Clean up");
    event(json!({"hook_event_name": "UserPromptSubmit", "prompt": "Clean up"}));
    sandbox.wait_for_block(json!({"id": "s", "state": "working", "pid": agent.pid(), "pane": "%7", "tmux_socket": sandbox.path("tmp/none")}));
    // The request can come before the call is written.
    let input = json!({"command": "TOKEN=abc make clean"});
    event(
        json!({"hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": input}),
    );
    sandbox.wait_for_block(json!({"state": "waiting", "waiting_for": "permission", "asking": "Bash TOKEN=<redacted> make clean"}));
    let call = session.call("Bash", input);
    assert_eq!(sandbox.block("s")["state"], "waiting");
    session.result(&call, json!({}));
    sandbox.wait_for_block(json!({"id": "s", "state": "working"}));
    Session::new("other", &sandbox.path("work/projects/q/other.jsonl"), &sandbox.path("app"))
        .user("In the learned root");
    sandbox.wait_for_block(json!({"id": "other"}));
    let events = sandbox.subscribe();
    event(json!({"hook_event_name": "SessionEnd"}));
    assert_eq!(events.first("block.ended")["block"]["id"], "s");
}

#[test]
fn whatever_is_wrong_a_hook_exits_0_silently_and_logs_why() {
    let sandbox = Sandbox::new("");
    sandbox.note(&["n"], "A note.");
    let good =
        json!({"session_id": "s", "cwd": sandbox.path("app"), "source": "startup"}).to_string();
    let check = |args: &str, payload: &str, reason: &str| {
        let output = sandbox
            .feed(&[&["hook"], &args.split_whitespace().collect::<Vec<_>>()[..]].concat(), payload);
        assert_eq!(
            (output.status.code(), output.stdout.len(), output.stderr.len()),
            (Some(0), 0, 0),
            "{args}"
        );
        assert_has!(sandbox.log().lines().last().unwrap(), reason);
    };
    check("", &good, "expected `hook session-start");
    for args in [
        "session-start",
        "session-start --part",
        "session-start --part 0",
        "session-start --part=99",
        "session-start --part x",
    ] {
        check(args, &good, "--part takes a number");
    }
    for payload in ["", "{", "[]", "{\"session_id\": 7}", "\0"] {
        check("session-start --part 1", payload, "the payload is not");
        check("event", payload, "the payload is not");
    }
    sandbox.configure("memory.deliver = 'maybe'");
    check("session-start --part 1", &good, "config.toml, line 1");
}

#[test]
fn a_hook_gives_up_on_a_stdin_that_never_ends_and_on_a_held_spool() {
    let sandbox = Sandbox::new("");
    let mut hook = sandbox.command(&["hook", "event"]).stdin(Stdio::piped()).spawn().unwrap();
    let _held_open = hook.stdin.take();
    assert!(hook.wait().unwrap().success());
    assert_has!(sandbox.log(), "gave up");
    sandbox.note(&["n"], "A note.");
    sandbox.deliver(&sandbox.session("s"), "startup");
    let spool = std::fs::File::open(&files_under(&sandbox.path("pw/spool"))[0]).unwrap();
    spool.lock().unwrap();
    assert_eq!(sandbox.deliver(&sandbox.session("s"), "startup"), "");
}

#[test]
fn a_frozen_sidecar_an_unreadable_note_or_no_spool_stops_no_delivery() {
    let sandbox = Sandbox::started("");
    sandbox.note(&["good"], "Still here.");
    succeeded(sandbox.program("mkfifo").arg(sandbox.path("pw/memory/global.md")).output().unwrap());
    write(&sandbox.path("pw/memory/global/huge.md"), "x".repeat(2 << 20));
    std::fs::rename(sandbox.path("pw/memory/global.md"), sandbox.path("pw/memory/global/pipe.md"))
        .unwrap();
    signal(sandbox.pid(), Signal::STOP);
    assert_has!(sandbox.deliver(&sandbox.session("s"), "compact"), "Still here.");
    signal(sandbox.pid(), Signal::CONT);
    for name in ["pipe.md", "huge.md"] {
        assert_has!(sandbox.log(), name);
    }
    std::fs::remove_dir_all(sandbox.path("pw/spool")).unwrap();
    write(&sandbox.path("pw/spool"), "");
    assert_has!(sandbox.deliver(&sandbox.session("s"), "startup"), "Still here.");
}

#[test]
fn our_own_calls_get_nothing() {
    let mut sandbox = Sandbox::new("");
    sandbox.note(&["n"], "A note.");
    sandbox.set_env("PANEWISE_TASK", "title");
    assert_eq!(sandbox.deliver(&sandbox.session("s"), "startup"), "");
}
