//! Answers through a waiting hook, and when a hook must not wait.

use std::io::{Read, Write};
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Running, Sandbox, Session, merged, wait_for, wait_until};

pub struct Scene {
    pub sandbox: Sandbox,
    session: Session,
    agent: Running,
}

impl Scene {
    pub fn new(settings: &str) -> Self {
        let sandbox = Sandbox::started(settings);
        let agent = Running::sleeper();
        let session = sandbox.session("s");
        session.user("Migrate").register(agent.pid(), "busy", None);
        sandbox.sync();
        Self { sandbox, session, agent }
    }

    fn start_hook(&self, fields: &Value) -> Running {
        let common = json!({"hook_event_name": "PermissionRequest", "session_id": "s", "transcript_path": self.session.path, "cwd": self.sandbox.path("app")});
        let mut command = self.sandbox.command(&["hook", "event", "--wait"]);
        command.env("CLAUDE_PID", self.agent.pid().to_string());
        let mut hook = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        hook.stdin
            .take()
            .unwrap()
            .write_all(merged(&common, fields).to_string().as_bytes())
            .unwrap();
        Running(hook)
    }

    /// On a busy machine a hook may give up before its dialog is seen, and then another is started.
    pub fn ask(&self, tool: &str, input: &Value) -> (Running, Value) {
        let fields = json!({"tool_name": tool, "tool_input": input});
        let mut hook = self.start_hook(&fields);
        self.session.register(self.agent.pid(), "waiting", Some("permission prompt"));
        let wait = wait_for("an answerable wait", || {
            if hook.0.try_wait().unwrap().is_some() {
                hook = self.start_hook(&fields);
            }
            let wait = self.sandbox.block("s")["wait"].take();
            Some(wait).filter(|wait| wait["answerable"] == true)
        });
        (hook, wait)
    }
}

/// What the hook printed, once it has ended.
pub fn decision_of(mut hook: Running) -> Value {
    wait_until("the hook to end", || {
        hook.0.try_wait().unwrap().is_some_and(|status| status.success())
    });
    let mut printed = String::new();
    hook.0.stdout.take().unwrap().read_to_string(&mut printed).unwrap();
    serde_json::from_str::<Value>(&printed).unwrap_or_default()["hookSpecificOutput"]["decision"]
        .clone()
}

#[test]
fn an_answer_reaches_its_own_wait_once() {
    let scene = Scene::new("");
    let command = format!("echo {} && git reset --hard", "long ".repeat(200));
    let (hook, wait) = scene.ask("Bash", &json!({"command": command}));
    assert_eq!((&wait["kind"], &wait["detail"]), (&json!("permission"), &json!(command)));
    let id = wait["id"].as_str().unwrap();
    assert_has!(
        scene.sandbox.fail(&["answer", "s", "--allow", "--wait", "other"]),
        "that wait is over"
    );
    assert_has!(scene.sandbox.fail(&["answer", "s", "--choice", "1"]), "allow or deny");
    assert_has!(scene.sandbox.fail(&["send", "s", "Go on"]), "at a dialog");
    scene.sandbox.run(&["answer", "s", "--allow", "--wait", id]);
    assert_eq!(decision_of(hook), json!({"behavior": "allow"}));
    assert_has!(
        scene.sandbox.fail(&["answer", "s", "--allow", "--wait", id]),
        "has had its answer"
    );
    assert_has!(scene.sandbox.log(), id);
}

#[test]
fn a_hook_ends_with_its_wait_and_with_the_sidecar() {
    let mut scene = Scene::new("");
    let (hook, _) = scene.ask("Bash", &json!({"command": "make"}));
    scene.session.register(scene.agent.pid(), "busy", None);
    assert_eq!(decision_of(hook), Value::Null);
    let (hook, _) = scene.ask("Bash", &json!({"command": "make test"}));
    scene.sandbox.stop(Signal::KILL);
    assert_eq!(decision_of(hook), Value::Null);
}

#[test]
fn a_hook_does_not_wait_where_it_would_hold_the_agent_back() {
    let request = json!({"tool_name": "Bash", "tool_input": {"command": "make"}});
    let scene = Scene::new("");
    // No dialog shows.
    assert_eq!(decision_of(scene.start_hook(&request)), Value::Null);
    scene.session.register(scene.agent.pid(), "waiting", Some("permission prompt"));
    assert_eq!(
        decision_of(scene.start_hook(&merged(&request, &json!({"agent_id": "a"})))),
        Value::Null
    );
    scene.sandbox.configure("answers.enabled = false");
    scene.sandbox.sync();
    assert_eq!(decision_of(scene.start_hook(&request)), Value::Null);
    assert_has!(scene.sandbox.fail(&["answer", "s", "--allow"]), "answers.enabled is false");
}

#[test]
fn an_agent_cannot_answer() {
    let scene = Scene::new("");
    let (_hook, _) = scene.ask("Bash", &json!({"command": "make"}));
    scene.sandbox.session("other").register(std::process::id(), "busy", None);
    scene.sandbox.sync();
    assert_has!(scene.sandbox.fail(&["answer", "s", "--allow"]), "only a person");
    assert_has!(scene.sandbox.fail(&["send", "s", "Go on"]), "only a person");
    assert_eq!(scene.sandbox.block("s")["wait"]["answerable"], true);
}
