//! Uses every route, and keeps what comes back. A route that is not known here fails the test.

use std::process::Output;

use serde_json::{Value, json};

use super::marks::{Kind, Seen};
use super::scene::{Scene, mixed_text};
use super::{routes, terminal};
use crate::mcp::Server;
use crate::support::{Sandbox, Session, merged, model, output_with_input};

pub struct Driver<'a> {
    scene: &'a Scene,
    sandbox: &'a Sandbox,
    /// Of every turn and note that is stored.
    memory_ids: Vec<String>,
    seen: Seen,
}

impl<'a> Driver<'a> {
    pub fn drive_everything(scene: &'a Scene) -> Seen {
        let sandbox = &scene.sandbox;
        let listed = sandbox.json(&["memory", "ls", "--everywhere"]);
        let memory_ids = strings_at("id", &listed["memories"]);
        let mut driver = Self { scene, sandbox, memory_ids, seen: Seen::default() };
        let events = if scene.is_running() { Some(sandbox.subscribe()) } else { None };

        for command in routes::commands(sandbox) {
            driver.command(&command);
        }
        driver.tools();
        if events.is_some() {
            for method in routes::methods() {
                driver.method(&method);
            }
        }
        driver.hooks();
        if let Some(events) = events {
            driver.make_a_block_come_and_go();
            events.first("block.ended");
            driver.seen.add("events", json!(events.all()));
        }
        driver.seen.add_files(scene);
        driver.seen
    }

    fn run(&mut self, command: &str, arguments: &[&str], input: &str) {
        let mut program = self.sandbox.command(&command.split(' ').collect::<Vec<_>>());
        program.args(arguments).env("EDITOR", "cat");
        let output = output_with_input(program, input);
        assert_ne!(output.status.code(), Some(2), "`{command}` takes other arguments: {output:?}");
        self.keep_output(command, &output);
    }

    fn keep_output(&mut self, route: &str, output: &Output) {
        self.seen.add(route, String::from_utf8_lossy(&output.stdout));
        self.seen.add(route, String::from_utf8_lossy(&output.stderr));
    }

    fn run_in_both_formats(&mut self, command: &str, arguments: &[&str]) {
        self.run(command, arguments, "");
        self.run(command, &[arguments, &["--json"]].concat(), "");
    }

    fn command(&mut self, command: &str) {
        let sessions = &self.scene.sessions;
        match command {
            "history" | "status" | "doctor" | "config" => self.run_in_both_formats(command, &[]),
            "ls" => self.run_in_both_formats(command, &["--all"]),
            "memory facts" => self.run_in_both_formats(command, &["--all"]),
            "why" => self.run_in_both_formats(command, &["."]),
            "memory ls" | "log" => self.run_in_both_formats(command, &["--everywhere"]),
            "recall" => {
                self.run_in_both_formats(command, &["ledger", "--everywhere", "--limit", "100"]);
            }
            "jump" | "logs" | "memory reindex" => self.run(command, &[], ""),
            "setup" => self.run(command, &["--dry-run"], ""),
            "completions" => self.run(command, &["bash"], ""),
            "call" => self.run(command, &["block.list"], ""),
            "demo" => self.run(command, &["--json"], ""),
            "restore" => self.restore(),
            "show" | "handoff" | "inspect" | "resume" => {
                for session in sessions {
                    self.command_on_session(command, session);
                }
            }
            "memory show" => {
                for id in self.memory_ids.clone() {
                    self.run(command, &[&id], "");
                }
            }
            "answer" => {
                self.run(command, &[&sessions[1].id, "--deny", "--message", &mixed_text()], "");
            }
            "send" => self.run(command, &[&sessions[1].id, &mixed_text()], ""),
            "memory add" => self.run(command, &["kept"], &mixed_text()),
            "memory edit" => self.run(command, &["kept"], ""),
            "memory forget" => {
                self.run("memory add", &["passing"], &mixed_text());
                self.run(command, &["passing"], "");
            }
            "memory embed" => {
                let folder = model::folder().unwrap_or_default().join(".");
                self.run(command, &["--model", folder.to_str().unwrap()], "");
                self.run_in_both_formats("recall", &["bookkeeping accounts", "--everywhere"]);
            }
            "bridge" => self.run(command, &[], r#"{"jsonrpc":"2.0","id":1,"method":"block.list"}"#),
            "memory sync" => {
                let remote = self.sandbox.bare_repository("remote.git");
                self.run(command, &[&remote], "");
                // Its history keeps what was erased, as the docs say.
                let mut git = self.sandbox.program("git");
                let output = git.args(["-C", &remote, "archive", "HEAD"]).output().unwrap();
                self.keep_output(command, &output);
            }
            "memory scrub" => self.run(command, &[], "some other text"),
            "memory import" => {
                self.run(command, &[], "");
                self.run(command, &["--restore"], "");
            }
            "memory preview" => {
                for source in ["startup", "clear", "compact"] {
                    self.run_in_both_formats(command, &["--text", "--source", source]);
                }
            }
            "board" if self.scene.is_running() => {
                let drawn =
                    terminal::drawn_by(self.sandbox.command(&[command]), Kind::Public.mark());
                self.seen.add(command, drawn);
            }
            // Each is run where it ends at once, and leaves the sidecar as it is.
            "run" | "start" if self.scene.is_running() => self.run(command, &[], ""),
            "stop" | "events" | "board" if !self.scene.is_running() => self.run(command, &[], ""),
            "run" | "start" | "stop" | "events" => {}
            // These have lists of their own.
            "hook" | "mcp" => {}
            _ => panic!("say here how to drive the command `{command}`"),
        }
    }

    /// Each session is given a seat from before the boot.
    fn restore(&mut self) {
        for session in &self.scene.sessions {
            let seat = json!({"taken_at": "1970-01-01T00:00:00Z"}).to_string();
            crate::support::write(&self.sandbox.path(&format!("pw/seats/{}", session.id)), seat);
        }
        self.run("restore", &["--dry-run"], "");
        self.run("restore", &["--yes"], "");
    }

    fn command_on_session(&mut self, command: &str, session: &Session) {
        match command {
            "resume" => self.run(command, &[&session.id], ""),
            "handoff" => {
                self.run(command, &[&session.id], "");
                self.run(command, &[&session.id, "--to", "claude"], "");
            }
            "inspect" => self.run_in_both_formats(command, &[session.path.to_str().unwrap()]),
            _ => self.run_in_both_formats(command, &[&session.id]),
        }
    }

    fn tools(&mut self) {
        let mut server = Server::start(self.sandbox);
        for tool in strings_at("name", &server.ask("tools/list", json!({}))["tools"]) {
            let calls = match tool.as_str() {
                "memory_search" => self.lookups("memory.search"),
                "memory_map" => self.lookups("memory.map"),
                "memory_read" => self.lookups("memory.read"),
                "remember" => vec![json!({"name": "remembered", "text": mixed_text()})],
                "why" => self.lookups("memory.why"),
                "panes" => vec![json!({})],
                _ => panic!("say here how to drive the MCP tool `{tool}`"),
            };
            for arguments in calls {
                self.seen.add(&tool, format!("{:?}", server.tool(&tool, arguments)));
            }
        }
    }

    /// The parameters by which a method that reads memory shows all of it.
    fn lookups(&self, method: &str) -> Vec<Value> {
        match method {
            "memory.search" => vec![json!({"query": "ledger", "limit": 25})],
            "memory.log" => vec![json!({})],
            "memory.why" => vec![json!({"file": "."})],
            "memory.read" => self.memory_ids.iter().map(|id| json!({"id": id})).collect(),
            _ => {
                let sessions =
                    self.scene.sessions.iter().map(|session| json!({"session": session.id}));
                sessions.chain([json!({})]).collect()
            }
        }
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let answer = self.sandbox.try_call(method, params);
        let text = format!("{answer:?}");
        assert!(!text.contains("bad parameters"), "`{method}` takes other parameters: {text}");
        self.seen.add(method, text);
        answer.unwrap_or_default()
    }

    fn method(&mut self, method: &str) {
        match method {
            "status" | "sync" | "events.subscribe" | "agent.history" | "task.name_backlog" => {
                self.call(method, json!({}));
            }
            "host.problems" => {
                self.call(method, json!({"host": "test", "problems": [mixed_text()]}));
                self.call("status", json!({}));
                self.call(method, json!({"host": "test", "problems": []}));
            }
            "host.panes" => {
                let pane =
                    json!({"pane": "%1", "tmux_socket": "/none", "pid": 1, "title": mixed_text()});
                self.call(method, json!({"panes": [pane]}));
            }
            "memory.recall" | "machines.recall" => {
                self.call(method, json!({"query": "ledger", "limit": 100}));
            }
            "memory.current" => {
                self.call(method, json!({"index": mixed_text()}));
            }
            "block.list" => {
                self.call(method, json!({"all": true}));
            }
            "task.agent_summary" => {
                for project in
                    self.call("agent.history", json!({}))["agents"].as_object().unwrap().keys()
                {
                    self.call(method, json!({"agent": project}));
                }
            }
            "memory.search" | "memory.map" | "memory.read" | "memory.log" | "memory.why" => {
                for params in self.lookups(method) {
                    self.call(method, merged(&params, &json!({"cwd": self.sandbox.path("app")})));
                }
            }
            // `make_a_block_come_and_go` and `hooks` drive these.
            "block.open" | "block.close" | "hook.event" | "hook.delivered" => {}
            _ => {
                for session in &self.scene.sessions {
                    for params in self.about_block(method, &session.id) {
                        self.call(method, merged(&params, &json!({"block": session.id})));
                    }
                }
            }
        }
    }

    fn about_block(&mut self, method: &str, block: &str) -> Vec<Value> {
        let text = mixed_text();
        let entries = json!({"entries": [format!("[user] {text}"), format!("[assistant] Done with {text}.")]});
        match method {
            "block.get" | "block.seen" | "block.select" | "block.place" => vec![json!({})],
            "block.answer" => vec![json!({"deny": true, "message": text})],
            "block.send" => vec![json!({"text": text})],
            "hook.dialog" => vec![json!({"session": "none", "at": "2026-01-01T00:00:00Z"})],
            "hook.answer" => vec![json!({"session": block, "wait": "none", "pid": 0})],
            "block.input" => vec![json!({"text": text})],
            "block.rename" => vec![json!({"title": text}), json!({"title": null})],
            "block.activity" | "task.suggest" => vec![entries, json!({})],
            "task.title" => vec![json!({"user_message": text}), entries, json!({})],
            "task.continued_note" => vec![json!({"record": text}), json!({})],
            "task.narrate" => vec![
                json!({"event": text, "kind": "background_task", "context": {"command": text}}),
            ],
            "task.dispatch_name" => vec![json!({"dispatch": "none"})],
            "task.subagent_name" => {
                let ids =
                    strings_at("id", &self.call("block.get", json!({"block": block}))["subagents"]);
                ids.iter().map(|id| json!({"subagent": id})).collect()
            }
            "memory.fallback" => {
                vec![json!({"reason": "compaction"}), json!({"reason": "fresh_session"})]
            }
            _ => panic!("say here how to drive the method `{method}`"),
        }
    }

    /// Each hook runs as a visiting session would run it, and as one that has a history does.
    fn hooks(&mut self) {
        let visitor = self.sandbox.session("visitor");
        let in_vault = self.sandbox.session("in-vault").with("cwd", self.sandbox.path("vault"));
        for hook in routes::hooks(self.sandbox) {
            self.hook(&hook, &visitor, "startup", &mixed_text());
            self.hook(&hook, &in_vault, "startup", Kind::Excluded.mark());
            if hook.event != "SessionEnd" {
                self.hook(&hook, &self.scene.sessions[1], "compact", &mixed_text());
            }
            if self.scene.is_running() {
                self.call("block.list", json!({}));
            }
        }
    }

    fn hook(&mut self, hook: &routes::Hook, session: &Session, source: &str, text: &str) {
        let payload = json!({
            "hook_event_name": hook.event, "source": source, "notification_type": "permission_prompt",
            "session_id": session.id, "transcript_path": session.path, "cwd": session.envelope["cwd"],
            "prompt": text, "message": text, "tool_name": "Bash", "tool_input": {"command": text},
        });
        let mut shell = self.sandbox.program("sh");
        shell.args(["-c", &hook.command]);
        let output = output_with_input(shell, payload.to_string());
        self.keep_output(&hook.event, &output);
    }

    fn make_a_block_come_and_go(&mut self) {
        let id = crate::support::session::unique("passing-");
        let session = Session::new(
            &id,
            &self.sandbox.path(&format!("host/{id}.jsonl")),
            &self.sandbox.path("app"),
        );
        self.call("block.open", json!({"block": id, "transcript": session.path}));
        session.turn(&mixed_text(), &mixed_text());
        self.scene.settle();
        self.call("block.close", json!({"block": id}));
    }
}

fn strings_at(field: &str, list: &Value) -> Vec<String> {
    list.as_array()
        .into_iter()
        .flatten()
        .map(|item| item[field].as_str().unwrap().to_owned())
        .collect()
}
