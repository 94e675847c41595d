//! A host that fails shows in `status` and `doctor`, until it is mended.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use serde_json::json;

use crate::assert_has;
use crate::support::{Sandbox, wait_for, wait_until, write};

fn install_tmux(sandbox: &Sandbox, script: &str) {
    let draft = sandbox.path("fake/tmux.new");
    write(&draft, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(&draft, fs::Permissions::from_mode(0o755)).unwrap();
    fs::rename(draft, sandbox.path("fake/tmux")).unwrap();
}

fn host_problem(sandbox: &Sandbox) -> Option<String> {
    let status = sandbox.status();
    let problem =
        status["problems"].as_array()?.iter().find(|problem| problem["area"] == "hosts")?;
    Some(problem["message"].to_string())
}

#[test]
fn a_server_that_tmux_cannot_talk_to_is_a_problem_until_it_has_gone() {
    let mut sandbox = Sandbox::new("tmux.enabled = true");
    install_tmux(&sandbox, "echo 'server exited unexpectedly' >&2; exit 1");
    let server = UnixListener::bind(sandbox.path("tmp/server")).unwrap();
    sandbox.set_env("TMUX", sandbox.path("tmp/server,1,0"));
    let doctor = sandbox.command(&["doctor"]).output().unwrap();
    assert_has!(String::from_utf8_lossy(&doctor.stdout), "server exited unexpectedly");

    sandbox.start();
    let problem = wait_for("the problem", || host_problem(&sandbox));
    assert_has!(problem, "server exited unexpectedly");
    assert_has!(problem, "version");

    // Its socket stays behind, as a real server's does.
    drop(server);
    wait_until("the problem to end", || host_problem(&sandbox).is_none());
}

#[test]
fn a_notify_command_that_fails_is_a_problem() {
    let sandbox = Sandbox::started("notify.command = ['/no/such/program']");
    let session = sandbox.session("s");
    session.user("Export it");
    sandbox.wait_for_block(json!({"id": "s", "state": "working"}));
    session.finish("Cents or euros?");
    assert_has!(wait_for("the problem", || host_problem(&sandbox)), "cannot run /no/such/program");
}

#[test]
fn any_host_may_report_and_clears_only_its_own() {
    let sandbox = Sandbox::started("");
    sandbox.call("host.problems", json!({"host": "mine", "problems": ["cannot draw"]}));
    sandbox.call("host.problems", json!({"host": "other", "problems": []}));
    assert_has!(host_problem(&sandbox).unwrap(), "cannot draw");
    sandbox.call("host.problems", json!({"host": "mine", "problems": []}));
    assert_eq!(sandbox.status()["healthy"], true);
}
