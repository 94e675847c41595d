//! Agents, and what each was last asked.

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::session::user;
use crate::support::{Sandbox, Session, read, write};

fn only_history(sandbox: &Sandbox) -> (String, Value) {
    let agents = sandbox.json(&["history"])["agents"].as_object().unwrap().clone();
    assert_eq!(agents.len(), 1, "{agents:?}");
    agents.into_iter().next().unwrap()
}

fn deltas(bytes: usize) -> String {
    let delta = format!(
        "{}\n",
        json!({"type": "stream_event", "event": {"delta": {"text": "x".repeat(950)}}})
    );
    delta.repeat(bytes / delta.len())
}

#[test]
fn a_prompt_is_found_behind_50_mb_and_is_not_read_twice() {
    let mut sandbox =
        Sandbox::new("sweep = {stale_after = '10ms', interval = '1h'}\nmemory.capture = false");
    let session = sandbox.session("s");
    session.turn("Older", "Done.").user("Far back").raw(deltas(50 << 20));
    assert_eq!(only_history(&sandbox).1["last_prompt"], "Far back");
    sandbox.start();
    sandbox.sync();
    let bytes_read = || {
        read(format!("/proc/{}/io", sandbox.pid())).lines().next().unwrap()[7..]
            .parse::<u64>()
            .unwrap()
    };
    let first = only_history(&sandbox);
    let before = bytes_read();
    assert_eq!(only_history(&sandbox), first);
    assert!(bytes_read() - before < 1 << 20, "only the request and some bookkeeping are read");
    session.user("Newer");
    assert_eq!(only_history(&sandbox).1["last_prompt"], "Newer");
}

#[test]
fn a_prompt_that_straddles_a_chunk_boundary_is_found() {
    let sandbox = Sandbox::new("");
    let session = sandbox.session("s");
    let older = read(&session.turn("Older", "Done.").path);
    let prompt = session.line(&user("Straddling"));
    for boundary in [128 << 10, 1 << 20, 4 << 20] {
        for inside in [0, 1, prompt.len() / 2, prompt.len() - 1, prompt.len()] {
            write(&session.path, format!("{older}{prompt}{}\n", " ".repeat(boundary - inside - 1)));
            assert_eq!(
                only_history(&sandbox).1["last_prompt"],
                "Straddling",
                "{boundary} {inside}"
            );
        }
    }
}

#[test]
fn it_falls_back_to_an_earlier_transcript_and_tells_none_from_failed() {
    let sandbox = Sandbox::started("");
    let open = |file: &str| {
        sandbox.call(
            "block.open",
            json!({"block": "b", "agent": "ledger", "transcript": sandbox.path(file)}),
        )
    };
    let history = |agent: &str| sandbox.json(&["history", agent, agent])["agents"][agent].clone();
    Session::new("one", &sandbox.path("1.jsonl"), &sandbox.path("app"))
        .turn("The earlier one", "Done.");
    write(&sandbox.path("2.jsonl"), "");
    open("1.jsonl");
    open("2.jsonl");
    sandbox.call("block.close", json!({"block": "b"}));
    assert_eq!(history("ledger")["last_prompt"], "The earlier one");
    assert_eq!(
        history("nobody"),
        json!({"status": "none", "last_prompt": null, "last_activity": null, "summary": null})
    );
    write(&sandbox.path("2.jsonl"), "garbage\n");
    assert_eq!(history("ledger")["status"], "failed");
    assert_has!(history("ledger")["reason"], "no known transcript format");
}

#[test]
fn an_agent_with_no_prompt_gets_a_summary_that_is_stored() {
    let mut sandbox = Sandbox::started("");
    sandbox.session("s").finish("Migrated the refunds table.");
    let (agent, history) = only_history(&sandbox);
    assert_eq!((&history["status"], &history["last_prompt"]), (&json!("found"), &json!(null)));
    let summarise = |sandbox: &Sandbox| {
        sandbox.call("task.agent_summary", json!({"agent": agent}))["outcome"].clone()
    };
    assert_eq!(summarise(&sandbox), "accepted");
    sandbox.crash_and_restart();
    assert_eq!(summarise(&sandbox), "cached");
    assert_eq!(only_history(&sandbox).1["summary"], "Made for agent_summary");
    sandbox.session("s").user("A prompt at last");
    assert_eq!(summarise(&sandbox), "gated");
}

#[test]
fn worktrees_share_an_agent_and_namesakes_do_not() {
    let sandbox = Sandbox::new("agents.moved = ['~/old', '~/new']");
    write(&sandbox.path("a/app/.git/worktrees/wt/commondir"), "../..\n");
    write(
        &sandbox.path("wt/.git"),
        format!("gitdir: {}\n", sandbox.path("a/app/.git/worktrees/wt").display()),
    );
    let folders = ["a/app", "a/app/src", "wt", "b/app", "old", "new/deep", "新聞"];
    let agents = folders.map(|folder| {
        let session = sandbox
            .session(&crate::support::session::unique("s"))
            .with("cwd", sandbox.path(folder));
        sandbox.json(&["show", &session.user("Hello").id])["agent"].as_str().unwrap().to_owned()
    });
    assert!(
        agents[0].starts_with("app-")
            && agents[0].len() == 12
            && agents[3].starts_with("app-")
            && agents[6].starts_with("project-")
    );
    assert_eq!([&agents[1], &agents[2]], [&agents[0]; 2]);
    assert_ne!(agents[0], agents[3]);
    assert_eq!(agents[4..6], ["moved", "moved"]);
}
