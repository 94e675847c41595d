//! From a question in a transcript to its pane's border, on a real tmux server.

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::measure::{percentile, report};
use crate::support::{Sandbox, Session, succeeded, wait_until};

const PANES: usize = 100;
const SHARED_FILES: usize = 5;
const QUESTIONS: usize = 40;
const TARGET_MS: f64 = 150.0;

/// A server on the sandbox's own socket, which is ended when this is dropped.
struct Tmux<'a>(&'a Sandbox);

impl Tmux<'_> {
    fn run(&self, arguments: &[&str]) -> String {
        succeeded(self.0.program("tmux").args(arguments).output().unwrap()).trim().to_owned()
    }

    fn shows(&self, pane: &str, option: &str, value: &str) -> bool {
        self.run(&["display-message", "-p", "-t", pane, &format!("#{{@panewise_{option}}}")])
            == value
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

struct Agent {
    pane: String,
    pid: u32,
    session: Session,
}

fn start_agent(tmux: &Tmux, number: usize) -> Agent {
    let opened = tmux.run(&["new-window", "-dPF", "#{pane_id} #{pane_pid}", "sleep 600"]);
    let (pane, pid) = opened.split_once(' ').unwrap();
    let agent = Agent {
        pane: pane.into(),
        pid: pid.parse().unwrap(),
        session: tmux.0.session(&format!("s{number}")),
    };
    agent.session.user("Fix the refunds").register(agent.pid, "busy", None);
    for file in 0..SHARED_FILES {
        agent.session.tool("Edit", json!({"file_path": format!("src/shared{file}.rs")}));
    }
    agent
}

pub fn border() {
    let sandbox = Sandbox::started("model.enabled = false\ntmux.enabled = true");
    let tmux = Tmux(&sandbox);
    tmux.run(&["-f", "/dev/null", "new-session", "-d", "sleep 600"]);
    let agents: Vec<Agent> = (0..PANES).map(|number| start_agent(&tmux, number)).collect();
    for agent in &agents {
        wait_until("every border", || tmux.shows(&agent.pane, "state", "working"));
    }

    // Each question comes just after the last was shown, when the next update is furthest off.
    let mut samples = Vec::new();
    for agent in &agents[..QUESTIONS] {
        let asked_at = Instant::now();
        agent
            .session
            .call("AskUserQuestion", json!({"questions": [{"question": "Cents or euros?"}]}));
        agent.session.register(agent.pid, "waiting", Some("input needed"));
        while !tmux.shows(&agent.pane, "asking", "Cents or euros?") {
            assert!(asked_at.elapsed() < Duration::from_secs(10), "the question is never shown");
            sleep(Duration::from_millis(2));
        }
        samples.push(asked_at.elapsed().as_secs_f64() * 1000.0);
    }
    let slowest = percentile(samples.clone(), 1.0);
    let median = format!("median {:.0}", percentile(samples, 0.5));
    report(
        "Question to border, slowest, 100 panes with shared files",
        slowest,
        "ms",
        Some(slowest <= TARGET_MS),
        &median,
    );
}
