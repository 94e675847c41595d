//! AgentMux as a host, against a mock of its API.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use super::{CHANNEL, FileStore, GLOBAL, Objects, turn};
use crate::assert_has;
use crate::support::{Sandbox, wait_for};

const KEY: &str = "walrus-key-of-this-launch";

/// Gives its address, and each request that has the key as its path and body.
fn mock_api() -> (String, Receiver<(String, Value)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut reader = BufReader::new(stream.unwrap());
            let lines = reader.by_ref().lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
            let mut body = vec![0; header("content-length: ").unwrap().parse().unwrap()];
            reader.read_exact(&mut body).unwrap();
            let status = if header("x-authkey: ") == Some(KEY) { 200 } else { 401 };
            let reply =
                format!("HTTP/1.1 {status} -\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
            reader.get_mut().write_all(reply.as_bytes()).unwrap();
            let path = head[0].split(' ').nth(1).unwrap().to_owned();
            if status == 200 && sender.send((path, serde_json::from_slice(&body).unwrap())).is_err()
            {
                return;
            }
        }
    });
    (address, receiver)
}

#[test]
fn a_sidecar_in_one_of_its_panes_sets_titles_and_jumps_and_keeps_the_key_to_itself() {
    let mut sandbox =
        Sandbox::new("log.level = 'trace'\ntasks.title = 'on-demand'\ntasks.scribe = 'off'");
    let global = FileStore::new(sandbox.path(GLOBAL), 3);
    let objects = Objects::new(sandbox.path(CHANNEL));
    let cli = sandbox.path("fake/claude");
    let ada = |heading: &str| json!({"agentId": "ada", "cmd": cli, "frame:title": heading});
    objects.put("first", ada(""));
    objects.put("second", json!({"agentId": "bob", "frame:title": "Mine"}));
    objects.put("shell", json!({"view": "term"}));
    objects.list_in_tab(&["first", "second", "shell"]);
    global.set("agent:ada:current", &turn("Round the totals"));
    global.set("agent:bob:current", &turn("Split the cart"));
    let (address, requests) = mock_api();
    let next = || wait_for("a request", || requests.try_recv().ok());
    let titled = |title: &str| {
        ("/api/v1/pane/title".to_owned(), json!({"block_id": "first", "title": title}))
    };
    let outside = sandbox.env.clone();
    for (name, value) in [
        ("AGENTMUX_LOCAL_URL", address.as_str()),
        ("AGENTMUX_AUTH_KEY", KEY),
        ("AGENTMUX_BLOCKID", "shell"),
    ] {
        sandbox.set_env(name, value);
    }
    sandbox.start();
    assert_eq!(next(), titled("Round the totals"));
    objects.put("first", ada("Round the totals"));

    // What it set before a restart is still its own to change.
    sandbox.crash_and_restart();
    sandbox.wait_for_block(json!({"id": "first", "title_source": "prompt"}));
    let made = sandbox.call("task.title", json!({"block": "first"}));
    assert_eq!(next(), titled(made["text"].as_str().unwrap()));
    assert!(!sandbox.calls_for("title")[0].env.contains_key("AGENTMUX_AUTH_KEY"));

    objects.put("first", ada("Now mine"));
    sandbox.wait_for_block(json!({"id": "first", "title": "Now mine"}));
    sandbox.call("block.rename", json!({"block": "first", "title": "Renamed"}));
    sandbox.env = outside;
    sandbox.run(&["jump", "second"]);
    assert_eq!(next(), ("/api/v1/tab/activate".to_owned(), json!({"tab_id": "tab"})));
    assert_eq!(next().0, "/api/v1/window/focus");
    assert_eq!(sandbox.traces_of(KEY), Vec::<std::path::PathBuf>::new());

    sandbox.crash_and_restart();
    assert_has!(sandbox.fail(&["jump", "second"]), "it has no key");
    assert!(requests.try_recv().is_err(), "no title of the user's was replaced");
}
