//! The socket, as a host sees it.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{BINARY, Sandbox, Session, files_under, succeeded, wait_until};

struct Raw(BufReader<UnixStream>);

impl Raw {
    fn to(sandbox: &Sandbox) -> Self {
        Self(BufReader::new(UnixStream::connect(sandbox.socket()).unwrap()))
    }

    fn send(&mut self, line: &str) -> &mut Self {
        writeln!(self.0.get_mut(), "{line}").unwrap();
        self
    }

    fn next(&mut self) -> Value {
        serde_json::from_str(&self.0.by_ref().lines().next().unwrap().unwrap()).unwrap()
    }
}

#[test]
fn bad_requests_get_standard_errors_and_the_connection_lives_on() {
    let sandbox = Sandbox::started("");
    let mut raw = Raw::to(&sandbox);
    let request = |method: &str, params: Value| {
        json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params}).to_string()
    };
    for (line, code) in [
        ("{oops".to_owned(), -32700),
        ("[".repeat(1000), -32700),
        ("[1]".to_owned(), -32600),
        ("x".repeat((8 << 20) + 1), -32600),
        (request("nope", json!({})), -32601),
        (request("block.get", json!({})), -32602),
        (request("block.get", json!(["b"])), -32602),
        (request("task.title", json!({"block": "absent"})), -32602),
        (request("block.open", json!({"block": "../up"})), -32602),
        (request("block.open", json!({"block": "b", "agent": ".hidden"})), -32602),
        (request("block.open", json!({"block": "b", "transcript": "relative"})), -32602),
        (request("block.open", json!({"block": "b", "transcript": "/dev/zero"})), -32602),
        (request("block.open", json!({"block": "b", "format": "yaml"})), -32602),
    ] {
        assert_eq!(
            raw.send(&line).next()["error"]["code"],
            code,
            "{}",
            &line[..line.len().min(99)]
        );
    }
    raw.send(r#"{"jsonrpc":"2.0","method":"sync"}"#).send(&request("status", Value::Null));
    raw.0.get_ref().shutdown(std::net::Shutdown::Write).unwrap();
    assert_eq!(raw.next()["result"]["protocol"], 1);
}

#[test]
fn requests_on_one_connection_run_concurrently() {
    let sandbox = Sandbox::started("");
    sandbox.hosted("b");
    sandbox.script("script", "hold");
    let mut raw = Raw::to(&sandbox);
    raw.send(r#"{"id":1,"method":"task.title","params":{"block":"b"}}"#)
        .send(r#"{"id":2,"method":"status"}"#);
    assert_eq!(raw.next()["id"], 2);
}

#[test]
fn a_hosts_block_waits_for_its_file_and_can_be_pointed_at_another() {
    let sandbox = Sandbox::started("sweep.interval = '1h'");
    let open = |file: &str| {
        sandbox.call(
            "block.open",
            json!({"block": "b", "transcript": sandbox.path(file), "agent": "ledger"}),
        )
    };
    assert_eq!(open("not/yet/1.jsonl")["state"], "idle");
    assert_eq!(
        sandbox.call("block.activity", json!({"block": "b"})),
        json!({"digest": null, "ending": null})
    );
    Session::new("one", &sandbox.path("not/yet/1.jsonl"), &sandbox.path("app"))
        .turn("First", "Done.");
    sandbox.wait_for_block(json!({"id": "b", "agent": "ledger", "title": "First"}));
    assert_eq!(
        sandbox.call("block.activity", json!({"block": "b", "entries": []}))["digest"],
        "[user] First\n[assistant] Done."
    );
    let own = sandbox.call(
        "block.activity",
        json!({"block": "b", "entries": ["[user] Go", "[tool] AskUserQuestion"]}),
    );
    assert_eq!(own, json!({"digest": "[user] Go\n[tool] AskUserQuestion", "ending": "asked_user"}));
    assert_eq!(open("not/yet/2.jsonl")["title"], json!(null));
    sandbox.call("block.close", json!({"block": "b"}));
    assert!(sandbox.blocks().is_empty());
    assert_eq!(open("not/yet/1.jsonl")["last_prompt"], "First");
}

#[test]
fn a_subscriber_that_falls_behind_is_told_so() {
    let sandbox = Sandbox::started("");
    sandbox.call("block.open", json!({"block": "b"}));
    let mut raw = Raw::to(&sandbox);
    raw.send(r#"{"id":1,"method":"events.subscribe"}"#).next();
    let mut client = panewise::Client::connect_to(sandbox.socket()).unwrap();
    for _ in 0..2500 {
        client.call::<Value>("task.title", json!({"block": "b"})).unwrap();
    }
    assert!((0..2500).any(|_| raw.next()["params"]["type"] == "lagged"));
}

#[test]
fn a_subscriber_that_hangs_up_is_let_go() {
    let sandbox = Sandbox::started("");
    let mut subscribers = Vec::new();
    for _ in 0..20 {
        let mut subscriber = Raw::to(&sandbox);
        subscriber.send(r#"{"id":1,"method":"events.subscribe"}"#).next();
        subscribers.push(subscriber);
    }
    // A plain count would race with the hosts, which connect at some time after the start.
    let with_subscribers = sockets_of(sandbox.pid());
    subscribers.clear();
    wait_until("the connections to close", || {
        with_subscribers.difference(&sockets_of(sandbox.pid())).count() >= 20
    });
}

/// The sockets that a process has open, each as `socket:[inode]`.
fn sockets_of(pid: u32) -> BTreeSet<PathBuf> {
    let descriptors = files_under(format!("/proc/{pid}/fd").as_ref());
    let targets = descriptors.iter().filter_map(|descriptor| descriptor.read_link().ok());
    targets.filter(|target| target.to_string_lossy().starts_with("socket")).collect()
}

#[test]
fn its_files_are_the_owners_alone() {
    let mut sandbox = Sandbox::new("");
    sandbox.env.remove("PANEWISE_HOME");
    sandbox.run(&["start"]);
    sandbox.session("s").turn("Fix it", "Fixed.");
    sandbox.run(&["call", "sync"]);
    let files = files_under(&sandbox.path(".local"));
    assert!(files.len() > 3);
    for file in files {
        let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(
            (mode(&file), mode(file.parent().unwrap())),
            (0o600, 0o700),
            "{}",
            file.display()
        );
    }
}

#[test]
fn the_example_host_runs() {
    let sandbox = Sandbox::started("");
    let example = std::path::Path::new(BINARY).with_file_name("examples/host");
    let printed =
        succeeded(sandbox.program(example).output().expect("`cargo test` builds the example"));
    for part in
        ["during the hidden turn: hidden", "Made for title", "Now cover the zero-fee case", "ended"]
    {
        assert_has!(printed, part);
    }
    assert!(!printed.contains("integer cents") && sandbox.traces_of("integer cents").is_empty());
}
