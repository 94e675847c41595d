//! Each stated limit, just past it: the refusal names the limit, and the sidecar goes on.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Sandbox, wait_until};

fn answer_to(sandbox: &Sandbox, line: &str) -> Value {
    let mut stream = UnixStream::connect(sandbox.socket()).unwrap();
    writeln!(stream, "{line}").unwrap();
    serde_json::from_str(&BufReader::new(stream).lines().next().unwrap().unwrap()).unwrap()
}

fn padded_status(padding: &str) -> String {
    format!(r#"{{"id":1,"method":"status","padding":{padding}}}"#)
}

#[test]
fn a_request_may_be_8_mib_long_and_128_deep() {
    let sandbox = Sandbox::started("");
    let of_length = |bytes: usize| padded_status(&"1".repeat(bytes - padded_status("").len()));
    let of_depth = |depth: usize| padded_status(&("[".repeat(depth - 1) + &"]".repeat(depth - 1)));

    assert_eq!(answer_to(&sandbox, &of_length(8 << 20))["result"]["protocol"], 1);
    assert_has!(answer_to(&sandbox, &of_length((8 << 20) + 1))["error"], "longer than 8 MiB");
    assert_eq!(answer_to(&sandbox, &of_depth(128))["result"]["protocol"], 1);
    assert_has!(answer_to(&sandbox, &of_depth(129))["error"], "more than 128 deep");
    let names = vec!["project"; 30_000];
    assert_has!(
        sandbox.try_call("agent.history", json!({"agents": names})).unwrap_err(),
        "longer than 256 KiB"
    );
}

#[test]
fn a_hidden_turn_stays_hidden_in_a_list_too_long_to_keep() {
    let sandbox = Sandbox::started("");
    sandbox.hosted("b");
    let hidden = "[user] <system-reminder>\nYour memory was reinjected because your working context was just reset.";
    let mut entries = vec![hidden];
    entries.extend(vec!["[assistant] plums"; 25_000]);
    entries.push("[user] Go on");
    let activity = sandbox.call("block.activity", json!({"block": "b", "entries": entries}));
    assert_eq!(activity["digest"], "[user] Go on");
}

#[test]
fn the_connection_past_2048_is_told_why() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let sandbox = Sandbox::started("");
    let connections: Vec<UnixStream> =
        (0..2048).map(|_| UnixStream::connect(sandbox.socket()).unwrap()).collect();
    for command in ["status", "ls"] {
        assert_has!(
            sandbox.fail(&[command]),
            "2048 connections are open already, which is the limit"
        );
    }
    drop(connections);
    wait_until("room for a connection", || sandbox.try_call("status", json!({})).is_ok());
}

#[test]
fn what_is_too_long_for_stdin_is_refused_with_its_limit() {
    let sandbox = Sandbox::started("");
    let past = |mebibytes: usize| "x".repeat((mebibytes << 20) + 1);
    let complaint =
        |args: &[&str], input| String::from_utf8(sandbox.feed(args, input).stderr).unwrap();

    assert_has!(complaint(&["memory", "add", "long"], past(1)), "larger than 1 MiB");
    assert_has!(complaint(&["call", "status", "-"], past(8)), "larger than 8 MiB");
    assert!(sandbox.feed(&["hook", "event"], past(32)).status.success());
    assert_has!(sandbox.log(), "larger than 32 MiB");
}

#[test]
fn what_a_transcript_has_too_much_of_is_named() {
    let sandbox = Sandbox::new("");
    let session = sandbox.session("s");
    session.user("Start the helpers");
    for number in 0..201 {
        session.subagent(&format!("subagents/agent-a{number}.jsonl"), "Help");
    }
    assert_has!(sandbox.run(&["show", "s"]), "no more than 200 subagents");

    session.say(&"x".repeat(16 << 20)).finish("Done.");
    assert_has!(
        sandbox.run(&["inspect", session.path.to_str().unwrap()]),
        "1, damaged or longer than 16 MiB"
    );
}
