//! Memory as agents and hosts reach it.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Running, Sandbox};

pub struct Server(Running, Lines<BufReader<ChildStdout>>);

impl Server {
    pub fn start(sandbox: &Sandbox) -> Self {
        let mut child =
            sandbox.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut server = Self(Running(child), lines);
        server.ask("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}));
        server.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        server
    }

    fn send(&mut self, message: Value) {
        writeln!(self.0.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        serde_json::from_str::<Value>(&self.1.next().unwrap().unwrap()).unwrap()["result"].take()
    }

    pub fn tool(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let result = self.ask("tools/call", json!({"name": name, "arguments": arguments}));
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }
}

#[test]
fn an_agent_searches_maps_and_reads_only_its_own_memory() {
    let sandbox = Sandbox::new("");
    sandbox.session("mine").turn("Fix the refunds", &"It rounds to even. ".repeat(900));
    sandbox.session("theirs").with("cwd", "/other").turn("Fix their refunds", "Done.");
    sandbox.run(&["memory", "import"]);
    let mut server = Server::start(&sandbox);
    let tools: Vec<_> = server.ask("tools/list", json!({}))["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].clone())
        .collect();
    assert_eq!(tools, ["memory_search", "memory_map", "memory_read", "remember", "panes", "why"]);
    let hits = server.tool("memory_search", json!({"query": "refunds", "days": 1})).unwrap();
    assert!(
        hits.contains("Fix the refunds")
            && hits.contains("claude --resume mine")
            && !hits.contains("their"),
        "{hits}"
    );
    assert_eq!(server.tool("memory_search", json!({"query": "zebra"})).unwrap(), "Nothing found.");
    assert_has!(server.tool("memory_map", json!({})).unwrap(), "1 turns: Fix the refunds");
    assert_has!(
        server.tool("memory_map", json!({"session": "mine"})).unwrap(),
        "sections: Request, verbatim; Response, verbatim"
    );
    let id = &hits[2..18];
    assert_has!(
        server.tool("memory_read", json!({"id": id})).unwrap(),
        "call again with offset 12000"
    );
    assert_has!(
        server.tool("memory_read", json!({"id": id, "section": "nope"})).unwrap_err(),
        "it has `Fix the refunds`"
    );
    let theirs = sandbox.json(&["recall", "their", "--everywhere"])["hits"][0]["id"].clone();
    for id in [theirs, json!("../../state.db")] {
        assert_has!(server.tool("memory_read", json!({"id": id})).unwrap_err(), "no memory is");
    }
}

#[test]
fn remembered_notes_are_redacted_personal_and_capped() {
    let sandbox = Sandbox::new("");
    let mut server = Server::start(&sandbox);
    let mut remember =
        |name: &str, text: &str| server.tool("remember", json!({"name": name, "text": text}));
    remember("deploy", "Use API_TOKEN=abc").unwrap();
    assert_eq!(sandbox.run(&["memory", "show", "deploy"]), "Use API_TOKEN=<redacted>\n");
    for _ in 0..2 {
        remember("big", &"x".repeat(5000)).unwrap();
    }
    assert_has!(
        remember("more", &"y".repeat(1000)).unwrap_err(),
        "merge some of these: big (5000), deploy (24)"
    );
    remember("big", "").unwrap();
    sandbox.note(&["rules"], "Mine.");
    assert!(remember("rules", "").is_err() && remember("deploy", "<private>x</private>").is_err());
    remember("more", &"y".repeat(1000)).unwrap();
    assert!(remember("../../global/x", "x").is_err() && !sandbox.path("pw/memory/global").exists());
}

#[test]
fn panes_shows_the_other_blocks_of_the_agent() {
    let sandbox = Sandbox::started("");
    sandbox.session("asker").user("Myself").register(std::process::id(), "busy", None);
    sandbox
        .session("peer")
        .user("Refactor the ledger")
        .tool("Edit", json!({"file_path": "ledger.py"}));
    sandbox.session("stranger").with("cwd", "/other").user("Unrelated");
    sandbox.sync();
    let panes = Server::start(&sandbox).tool("panes", json!({})).unwrap();
    assert!(
        panes.starts_with("- peer (claude, working): Refactor the ledger")
            && panes.ends_with("app/ledger.py")
            && panes.matches("- ").count() == 1,
        "{panes}"
    );
}

#[test]
fn the_api_has_the_same_three_steps() {
    let sandbox = Sandbox::started("");
    sandbox.session("s").turn("Fix the refunds", "Fixed.");
    sandbox.sync();
    let hit = sandbox.call("memory.search", json!({"cwd": sandbox.path("app"), "query": "refund"}))
        ["hits"][0]
        .take();
    assert_eq!(
        sandbox.call("memory.map", json!({"agent": hit["agent"]}))["conversations"][0]["session"],
        "s"
    );
    assert_has!(
        sandbox.call(
            "memory.read",
            json!({"agent": hit["agent"], "id": hit["id"], "section": "response"})
        )["text"],
        "> Fixed."
    );
    assert_has!(sandbox.try_call("memory.map", json!({})).unwrap_err(), "give `agent`");
}
