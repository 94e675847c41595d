//! Hooks count in the order in which they ran, however late or mixed up their news arrives.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Running, Sandbox, Session, merged, signal, wait_until};

fn ask_permission(sandbox: &Sandbox, session: &Session) {
    let request = json!({"hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": {"command": "make"}});
    sandbox.hook(&["event"], session, request);
}

#[test]
fn no_wait_is_erased_by_the_prompt_before_it_while_the_sidecar_is_paused() {
    let sandbox = Sandbox::started("model.enabled = false");
    let sessions: Vec<Session> =
        (0..30).map(|number| sandbox.session(&format!("s{number}"))).collect();
    signal(sandbox.pid(), Signal::STOP);
    for session in &sessions {
        session.user("Build it");
        sandbox.hook(&["event"], session, json!({"hook_event_name": "UserPromptSubmit"}));
        ask_permission(&sandbox, session);
    }
    signal(sandbox.pid(), Signal::CONT);

    let waiting = || sandbox.blocks().iter().filter(|block| block["state"] == "waiting").count();
    wait_until("every wait", || waiting() == sessions.len());
    sandbox.sync();
    assert_eq!(waiting(), sessions.len());
}

#[test]
fn an_event_that_was_overtaken_changes_no_wait_and_ends_no_session() {
    let sandbox = Sandbox::started("model.enabled = false");
    let session = sandbox.session("s");
    session.user("Build it");
    let earlier = json!({"provider": "claude", "session": "s", "transcript": session.path, "at": jiff::Timestamp::now()});
    ask_permission(&sandbox, &session);
    sandbox.wait_for_block(json!({"id": "s", "state": "waiting"}));

    for event in ["UserPromptSubmit", "SessionEnd"] {
        sandbox.call("hook.event", merged(&earlier, &json!({"event": event})));
        assert_eq!(sandbox.block("s")["state"], "waiting", "{event}");
    }
}

#[test]
fn a_wait_that_was_answered_before_its_news_arrived_is_over() {
    let sandbox = Sandbox::started("model.enabled = false");
    let session = sandbox.session("s");
    let call = session.user("Build it").call("Bash", json!({"command": "make"}));
    let request = json!({
        "provider": "claude", "session": "s", "transcript": session.path, "at": jiff::Timestamp::now(),
        "event": "PermissionRequest", "waiting_for": "permission",
    });
    session.result(&call, json!({}));
    sandbox.call("hook.event", request);
    assert_eq!(sandbox.block("s")["state"], "working");
}

#[test]
fn a_copilot_script_that_writes_after_its_last_hook_is_recorded_whole_or_not_at_all() {
    for records_scripts in [false, true] {
        let settings =
            format!("model.enabled = false\nsources.copilot.headless = {records_scripts}");
        let sandbox = Sandbox::started(&settings);
        let script = Running::sleeper();
        let path = sandbox.path(".copilot/session-state/s/events.jsonl");
        let session = Session::new("s", &path, &sandbox.home);
        let append = |kind: &str, data: Value| {
            let at = jiff::Timestamp::now();
            let event = json!({"type": kind, "data": data, "id": kind, "timestamp": at});
            session.raw(format!("{event}\n"));
        };
        append("session.start", json!({"sessionId": "s", "context": {"cwd": sandbox.home}}));
        append("user.message", json!({"content": "Fix the cents"}));
        for event in ["UserPromptSubmit", "SessionEnd"] {
            let heard = json!({"provider": "copilot", "session": "s", "transcript": path, "event": event, "pid": script.pid()});
            sandbox.call("hook.event", heard);
        }
        sandbox.sync();
        assert_eq!(sandbox.turns(), Vec::<String>::new());

        append("system.message", json!({"content": "You are running in non-interactive mode."}));
        append("assistant.message", json!({"content": "They add up now."}));
        drop(script);
        sandbox.wait_for_end("s");
        sandbox.sync();
        let turns = sandbox.turns();
        assert_eq!(turns.len(), usize::from(records_scripts));
        assert!(turns.iter().all(|turn| turn.contains("They add up now.")));
    }
}
