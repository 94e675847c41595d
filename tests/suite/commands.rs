//! The commands, and the settings file.

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::json;

use crate::assert_has;
use crate::support::{Sandbox, files_under, signal, wait_until, write};

#[test]
fn start_and_stop_can_be_repeated_in_a_home_with_a_long_path() {
    let mut sandbox = Sandbox::new("");
    sandbox.set_env("PANEWISE_HOME", sandbox.path(&"long/".repeat(40)));
    assert_has!(sandbox.fail(&["status"]), "panewise start");
    let racing =
        [(); 3].map(|()| sandbox.command(&["start"]).stdout(Stdio::null()).spawn().unwrap());
    assert_eq!(racing.map(|mut start| start.wait().unwrap().success()), [true; 3]);
    let pid = sandbox.json(&["status"])["pid"].clone();
    assert_has!(sandbox.run(&["start"]), format!("already running (pid {pid})"));
    assert_has!(sandbox.fail(&["run"]), format!("pid {pid}"));
    assert_has!(sandbox.run(&["stop"]), "has stopped");
    assert_has!(sandbox.run(&["stop"]), "not running");
    assert_has!(sandbox.run(&["logs"]), "stopped");
}

#[test]
fn ls_and_show_agree_with_and_without_a_sidecar() {
    let mut sandbox = Sandbox::new("");
    sandbox.session("abc-1").turn("Quiet one", "Done.");
    sandbox.session("abc-2").turn("Asking \u{1b}[2Jone", "Which file?");
    let offline = sandbox.json(&["ls"]);
    assert_eq!(offline["blocks"][0]["id"], "abc-2");
    sandbox.start();
    assert_eq!(sandbox.json(&[]), offline);
    assert_has!(sandbox.run(&["ls"]), "Asking one  Which file?");
    assert_eq!(sandbox.json(&["show", "abc-1"]), offline["blocks"][1]);
    assert_has!(sandbox.fail(&["show", "abc"]), "could be abc-1 or abc-2");
    assert_has!(sandbox.fail(&["show", "zzz"]), "no block is `zzz`");
}

#[test]
fn settings_reload_and_a_bad_edit_keeps_the_old_ones() {
    let sandbox = Sandbox::started("model.daily_calls = 7");
    let file = sandbox.path("pw/config.toml");
    let calls = || sandbox.status()["budget"]["calls"].clone();
    write(&file, "\u{FEFF}[model]\r\ndaily_calls = 8\r\n");
    wait_until("the reload", || calls() == 8);
    write(&file, "[model]\ndaily_calls = 9\ndaily_cals = 9\n");
    signal(sandbox.pid(), Signal::HUP);
    wait_until("the complaint", || {
        sandbox.status()["problems"].to_string().contains("config.toml, line 3")
    });
    assert_eq!(calls(), 8);
    assert_has!(sandbox.fail(&["config"]), "line 3: unknown field `daily_cals`");
    write(&file, "model.daily_calls = 10");
    wait_until("recovery", || calls() == 10 && sandbox.status()["healthy"] == true);
}

#[test]
fn a_sidecar_that_cannot_start_says_why() {
    let sandbox = Sandbox::new("sweep.interval = 5");
    assert_has!(sandbox.fail(&["start"]), "config.toml, line 1");
    assert_has!(sandbox.fail(&["run", "--config", "absent.toml"]), "absent.toml does not exist");
    assert_eq!(sandbox.command(&["ls", "--bogus"]).output().unwrap().status.code(), Some(2));
}

#[test]
fn what_config_prints_can_be_read_back() {
    let sandbox = Sandbox::new(
        "privacy = {exclude = ['~/x/*'], redact = ['ACME-\\d+']}\nagents.ledger = ['~/a']",
    );
    let printed = sandbox.run(&["config"]);
    write(&sandbox.path("pw/config.toml"), &printed);
    assert_eq!(sandbox.run(&["config"]), printed);
    assert_eq!(
        sandbox.json(&["config"])["sources"]["claude"]["roots"],
        json!([sandbox.path(".claude")])
    );
}

#[test]
fn demo_shows_every_state_and_leaves_nothing() {
    let sandbox = Sandbox::new("");
    let before = files_under(&sandbox.home);
    let states: Vec<_> = sandbox.json(&["demo"])["blocks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|block| block["state"].clone())
        .collect();
    assert_eq!(states, ["waiting", "waiting", "working", "failed", "idle", "working"]);
    let listed = sandbox.run(&["demo"]);
    for vital in ["looping", "npm run build keeps failing", "529 Overloaded", " 84k "] {
        assert_has!(listed, vital);
    }
    assert_eq!(files_under(&sandbox.home), before);
}

#[test]
fn call_takes_stdin_and_a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::started("");
    assert_has!(
        crate::support::succeeded(sandbox.feed(&["call", "block.open", "-"], r#"{"block": "b"}"#)),
        r#""id":"b""#
    );
    assert_has!(sandbox.fail(&["call", "nope"]), "-32601");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = sandbox.command(&["completions", "zsh"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}
