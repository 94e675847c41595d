//! The right pane and state, by what hooks, registries and titles say.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Running, Sandbox, Session, in_repository, read, wait_until, write};

const SERVER: &str = "/no/such/socket";
const DEAD_PID: u32 = 4_000_000;

/// A process whose command line is that of a CLI.
fn stand_in(sandbox: &Sandbox, program: &str, arguments: &[&str]) -> Running {
    write(&sandbox.path("app/app-server"), "read -r line");
    let mut command = sandbox.program("/bin/sh");
    Running(command.arg0(program).args(arguments).stdin(Stdio::piped()).spawn().unwrap())
}

fn hook(sandbox: &Sandbox, provider: &str, session: &Session, pid: u32, fields: &Value) {
    let common = json!({
        "provider": provider, "session": session.id, "transcript": session.path, "event": "Stop",
        "pid": pid, "pane": "%1", "tmux_socket": SERVER,
    });
    sandbox.call("hook.event", crate::support::merged(&common, fields));
}

/// Reports the title, as a host does at each look, until the block has this state.
#[track_caller]
fn show_title(sandbox: &Sandbox, id: &str, title: &str, state: &str) {
    wait_until(&format!("`{title}` to mean {state}"), || {
        let pane = json!({"pane": "%1", "tmux_socket": SERVER, "title": title});
        sandbox.call("host.panes", json!({"panes": [pane]}));
        sandbox.block(id)["state"] == state
    });
}

fn register(sandbox: &Sandbox, pid: u32, entry: &Value) {
    let common = json!({"pid": pid, "cwd": sandbox.path("app"), "status": "idle"});
    let entry = crate::support::merged(&common, entry);
    write(&sandbox.path(&format!(".claude/sessions/{pid}.json")), entry.to_string());
}

#[test]
fn a_title_tells_of_an_approval_and_of_an_interrupt() {
    let rows = [
        (
            "qwen",
            ".qwen/projects/app/chats/s.jsonl",
            ["✳︎ Qwen - app", "◐︎ Qwen - app", "Qwen - app"],
        ),
        (
            "gemini",
            ".gemini/tmp/app/chats/session-s.jsonl",
            ["✋  Action Required (app)", "✦  Working… (app)", "◇  Ready (app)"],
        ),
    ];
    for (provider, path, [waiting, working, idle]) in rows {
        let sandbox = Sandbox::started("");
        let agent = Running::sleeper();
        let capture =
            read(in_repository(&format!("tests/fixtures/{provider}/tui-awaiting-approval.jsonl")));
        write(&sandbox.path(path), capture);
        let id = sandbox.json(&["inspect", sandbox.path(path).to_str().unwrap()])["session"].take();
        let id = if provider == "qwen" { "s" } else { id.as_str().unwrap() };
        let session = Session::new(id, &sandbox.path(path), &sandbox.home);
        hook(&sandbox, provider, &session, agent.pid(), &json!({"waiting_for": "permission"}));
        show_title(&sandbox, id, waiting, "waiting");
        show_title(&sandbox, id, working, "working");
        show_title(&sandbox, id, idle, "idle");
    }
}

#[test]
fn a_daemons_hook_gives_no_pane_and_no_process() {
    let sandbox = Sandbox::started("");
    let daemon = stand_in(&sandbox, "codex", &["app-server"]);
    let path = sandbox.path(".codex/sessions/2026/12/25/rollout-2026-12-25T08-03-11-01a2ac39-b021-7842-ab0b-57ee840e7c93.jsonl");
    write(&path, read(in_repository("tests/fixtures/codex/tui-awaiting-approval.jsonl")));
    sandbox.sync();
    let id = sandbox.blocks()[0]["id"].as_str().unwrap().to_owned();
    let session = Session::new(&id, &path, &sandbox.home);
    hook(&sandbox, "codex", &session, daemon.pid(), &json!({"waiting_for": "permission"}));
    sandbox.wait_for_block(json!({"id": id, "state": "waiting", "pane": null, "pid": null}));
    hook(&sandbox, "codex", &session, daemon.pid(), &json!({"event": "SessionEnd"}));
    sandbox.wait_for_end(&id);
}

#[test]
fn a_pane_has_one_block() {
    let sandbox = Sandbox::started("");
    let agents = [Running::sleeper(), Running::sleeper()];
    for (agent, id) in agents.iter().zip(["old", "new"]) {
        let session = sandbox.session(id);
        session.turn("Fix the cents", "Fixed.");
        hook(&sandbox, "claude", &session, agent.pid(), &json!({}));
    }
    wait_until("one to give the pane up", || {
        let blocks = sandbox.blocks();
        blocks.len() == 2 && blocks.iter().filter(|block| block["pane"] == "%1").count() == 1
    });
}

#[test]
fn the_agent_view_lists_each_conversation_once_with_its_terminal() {
    let sandbox = Sandbox::started("");
    let [terminal, worker, spare] = [(); 3].map(|()| Running::sleeper());
    sandbox.session("before").turn("Fix the cents", "Fixed.");
    register(&sandbox, terminal.pid(), &json!({"sessionId": "before", "parkedJobId": "j"}));
    register(&sandbox, spare.pid(), &json!({"sessionId": "spare", "kind": "bg", "spare": true}));
    let job = json!({"sessionId": "job", "kind": "bg", "jobId": "j", "status": "waiting"});
    register(&sandbox, worker.pid(), &job);
    sandbox.sync();
    sandbox.wait_for_block(json!({"id": "job", "state": "waiting", "pid": terminal.pid()}));
    wait_until("the others to be gone", || sandbox.blocks().len() == 1);
    drop(terminal);
    sandbox.wait_for_block(json!({"id": "job", "state": "waiting", "pid": null}));
    drop(worker);
    wait_until("the job to end", || sandbox.blocks().is_empty());
}

#[test]
fn an_agent_that_ended_while_no_sidecar_ran_is_ended() {
    let mut sandbox = Sandbox::started("");
    let [killed, alive] = [(); 2].map(|()| Running::sleeper());
    sandbox.session("killed").turn("Fix the cents", "Shall I?").register(
        killed.pid(),
        "idle",
        None,
    );
    sandbox.session("alive").turn("Fix the cents", "Fixed.").register(alive.pid(), "idle", None);
    sandbox.sync();
    sandbox.stop(Signal::TERM);
    std::fs::remove_file(sandbox.path(&format!(".claude/sessions/{}.json", killed.pid()))).unwrap();
    drop(killed);
    assert_eq!(sandbox.json(&["ls"])["blocks"].as_array().unwrap().len(), 1);
    sandbox.start();
    assert_eq!(sandbox.block("killed")["state"], "ended");
    assert_eq!(sandbox.block("alive")["state"], "idle");
}

#[test]
fn a_containers_session_waits_and_has_no_process() {
    let sandbox = Sandbox::started("");
    sandbox.session("s").user("Migrate").call("Bash", json!({"command": "make migrate"}));
    let entry = json!({"sessionId": "s", "pidDomain": "linux:pid:[1]", "status": "waiting", "waitingFor": "permission prompt"});
    register(&sandbox, DEAD_PID, &entry);
    sandbox.wait_for_block(json!({"id": "s", "waiting_for": "permission", "pid": null}));
}

#[test]
fn qwens_registry_gives_its_process_and_its_token_is_not_kept() {
    let sandbox = Sandbox::started("");
    let agent = Running::sleeper();
    let entry = json!({"sessionId": "q", "cwd": sandbox.path("app"), "ipcToken": "plugh"});
    write(&sandbox.path(&format!(".qwen/sessions/{}.json", agent.pid())), entry.to_string());
    sandbox.wait_for_block(json!({"id": "q", "provider": "qwen", "pid": agent.pid()}));
    drop(agent);
    wait_until("its end", || sandbox.blocks().is_empty());
    assert!(sandbox.traces_of("plugh").is_empty());
}

#[test]
fn a_session_in_a_folder_that_is_not_watched_is_found_by_the_sweep() {
    let mut sandbox = Sandbox::new("sweep.interval = '200ms'");
    let in_folder = |number: u32| {
        let path = sandbox.path(&format!(".claude/projects/p{number}/s{number}.jsonl"));
        Session::new(&format!("s{number}"), &path, &sandbox.path("app"))
    };
    let sessions: Vec<Session> = (0..300).map(in_folder).collect();
    sandbox.start();
    sandbox.sync();
    sessions[0].turn("Fix the cents", "Fixed.");
    sandbox.wait_for_block(json!({"id": "s0"}));
}

#[test]
fn a_script_can_run_its_own_sidecar_after_setup() {
    let mut sandbox = Sandbox::new("");
    assert_has!(sandbox.run(&["setup", "--yes"]), "panewise is running");
    sandbox.start();
    wait_until("the script's sidecar", || {
        sandbox.try_call("status", json!({})).is_ok_and(|status| status["pid"] == sandbox.pid())
    });
    assert_has!(sandbox.fail(&["run"]), "already running");
}

#[test]
fn a_cleared_session_ends_though_its_process_was_once_seen_writing_it() {
    let mut sandbox = Sandbox::new("");
    let path = sandbox.path(".gemini/tmp/app/chats/session-s.jsonl");
    write(&path, read(in_repository("tests/fixtures/gemini/tui-awaiting-approval.jsonl")));
    let id = sandbox.inspect(&path)["session"].as_str().unwrap().to_owned();
    let script = "exec 3>>\"$0\"; : >open; read -r _; exec 3>&-; : >closed; read -r _";
    let mut agent = stand_in(&sandbox, "gemini", &["-c", script, path.to_str().unwrap()]);
    wait_until("the file to be open", || sandbox.path("app/open").exists());
    sandbox.start();
    sandbox.wait_for_block(json!({"id": id, "pid": agent.pid()}));
    writeln!(agent.0.stdin.as_mut().unwrap()).unwrap();
    wait_until("the file to be closed", || sandbox.path("app/closed").exists());

    let next = Session::new("next", &path.with_file_name("session-next.jsonl"), &sandbox.home);
    let cleared = json!({"event": "SessionStart", "source": "clear"});
    hook(&sandbox, "gemini", &next, agent.pid(), &cleared);
    sandbox.wait_for_end(&id);
    sandbox.sync();
    assert!(sandbox.blocks().iter().all(|block| block["id"] != id));
}
