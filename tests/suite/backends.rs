//! `model.backend = "command"`.

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Sandbox, is_running, read, wait_for, wait_until, write};

/// The script runs in the folder of the sandbox.
fn with_script(script: &str, settings: &str) -> Sandbox {
    let mut sandbox = Sandbox::new("");
    let path = sandbox.path("model.sh");
    write(&path, format!("cd \"$(dirname \"$0\")\"\n{script}"));
    let run = format!("model.run = ['/bin/sh', '{}']", path.display());
    sandbox
        .configure(&format!("tasks.scribe = 'off'\nmodel.backend = 'command'\n{run}\n{settings}"));
    sandbox.session("s").turn("Round the totals, with PASSWORD=hunter22", "Done.");
    sandbox.start();
    sandbox
}

fn title(sandbox: &Sandbox) -> Value {
    sandbox.call("task.title", json!({"block": "s"}))
}

#[test]
fn a_command_gets_the_redacted_prompt_and_its_tokens_are_estimated() {
    let sandbox =
        with_script("cat >prompt; echo 'ANSWER: Round the totals'", "model.daily_tokens = 50");
    let made = title(&sandbox);
    assert_eq!(made["text"], "Round the totals");
    let prompt = read(sandbox.path("prompt"));
    assert_has!(prompt, "You write short texts");
    assert_has!(prompt, "Round the totals, with PASSWORD=<redacted>");
    assert_eq!(made["tokens"], json!({"input": prompt.chars().count().div_ceil(4), "output": 7}));
    assert_eq!(title(&sandbox)["outcome"], "over_budget");
    assert!(sandbox.calls().is_empty());
}

#[test]
fn a_command_that_fails_or_hangs_is_reported_and_no_other_backend_is_tried() {
    let failing = with_script("echo 'loading' >&2; echo 'no such model' >&2; exit 3", "");
    assert_has!(title(&failing)["reason"], "(exit status: 3) no such model");
    assert!(failing.calls().is_empty());

    let hanging = with_script("sleep 600 & echo $! >pid; wait", "model.interactive_timeout = '2s'");
    assert_eq!(title(&hanging)["outcome"], "timeout");
    let pid = wait_for("its pid", || read(hanging.path("pid")).trim().parse().ok());
    wait_until("its child to be ended", || !is_running(pid));
    assert!(hanging.calls().is_empty());
}

#[test]
fn a_command_that_is_not_named_is_a_problem() {
    let sandbox = Sandbox::started("model.backend = 'command'");
    assert_has!(sandbox.status()["problems"].to_string(), "model.run names no program");
}
