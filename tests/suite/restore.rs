//! What `restore`, `resume` and `handoff --to` open, with stand-ins for tmux and its server.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::assert_has;
use crate::support::{
    Running, Sandbox, Session, files_under, output_with_input, read, succeeded, write,
};

/// Its tmux notes its arguments, and says that the new pane runs this test's process.
fn with_stand_in() -> Sandbox {
    let sandbox = Sandbox::new("tmux.enabled = true");
    let tmux = sandbox.path("fake/tmux");
    let pid = std::process::id();
    let answer = format!(
        "case $3 in list-panes) echo 1 %1 1 @1 /dev/null 00 0 title;; *) echo %7 {pid} {pid};; esac"
    );
    write(&tmux, format!("#!/bin/sh\necho \"$@\" >>\"$HOME/tmux.log\"\n{answer}\n"));
    fs::set_permissions(tmux, fs::Permissions::from_mode(0o755)).unwrap();
    sandbox
}

fn opened(sandbox: &Sandbox) -> Vec<String> {
    let log = read(sandbox.path("tmux.log"));
    log.lines().filter(|line| line.contains(" new-")).map(String::from).collect()
}

/// Runs a hook in a pane of `server`. The agent is that process too, and so dies with it.
fn hook(sandbox: &Sandbox, server: u32, session: &Session, event: &str) {
    let mut command = sandbox.command(&["hook", "event"]);
    command.env("TMUX", format!("{},{server},0", sandbox.path("tmp/server").display()));
    command.env("TMUX_PANE", "%1").env("CLAUDE_PID", server.to_string());
    let payload = json!({"hook_event_name": event, "session_id": session.id, "transcript_path": session.path});
    succeeded(output_with_input(command, payload.to_string()));
}

#[test]
fn each_lost_session_is_reopened_once_under_its_own_root() {
    let sandbox = with_stand_in();
    let work = sandbox.path("work/projects/app/at-work.jsonl");
    let sessions = [
        sandbox.session("homeless").with("cwd", sandbox.path("gone")),
        sandbox.session("usual"),
        Session::new("at-work", &work, &sandbox.path("app")),
        sandbox.session("was-quit"),
    ];
    let server = Running::sleeper();
    let pid = server.pid();
    for session in &sessions {
        session.turn("Mend the ledger", "Done.");
        hook(&sandbox, pid, session, "Stop");
    }
    hook(&sandbox, pid, &sessions[3], "SessionEnd");
    assert_has!(sandbox.run(&["restore", "--yes"]), "No session");
    drop(server);
    hook(&sandbox, pid, &sessions[1], "SessionEnd");

    let listed = sandbox.run(&["restore", "--dry-run"]);
    assert_eq!(listed.lines().count(), 4, "{listed}");
    assert!(!listed.contains("was-quit"), "{listed}");
    assert_has!(succeeded(sandbox.feed(&["restore"], "n\n")), "Nothing was reopened");
    assert_eq!(opened(&sandbox), [""; 0]);

    for _ in 0..2 {
        assert_has!(sandbox.fail(&["restore", "--yes"]), "its folder, ~/gone, is gone");
    }
    assert_has!(sandbox.run(&["resume", "usual"]), "open already");
    let opened = opened(&sandbox);
    assert_eq!(opened.len(), 2, "{opened:?}");
    let of =
        |id: &str| opened.iter().find(|line| line.ends_with(&format!("--resume {id}"))).unwrap();
    assert_has!(of("at-work"), &format!("CLAUDE_CONFIG_DIR={}", sandbox.path("work").display()));
    assert_has!(of("usual"), "env -u CLAUDE_CONFIG_DIR /");
}

#[test]
fn a_handoff_is_in_a_private_file_that_scrubbing_removes() {
    let sandbox = with_stand_in();
    sandbox.session("first").turn("Mend the zebra crossing", "Done.");
    assert_has!(sandbox.fail(&["handoff", "first", "--to", "ed"]), "use one of claude");

    sandbox.run(&["handoff", "first", "--to", "claude"]);
    assert!(!read(sandbox.path("tmux.log")).contains("zebra"));
    let files = files_under(&sandbox.path("pw/handoffs"));
    assert_eq!(files.len(), 2);
    for file in files {
        assert_has!(read(&file), "zebra");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
    }

    succeeded(sandbox.feed(&["memory", "scrub"], "the zebra crossing"));
    assert!(!sandbox.path("pw/handoffs").exists());
}
