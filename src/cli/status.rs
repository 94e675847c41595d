//! `status`: prints the sidecar's health and today's model use.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::json_flag::Json;
use super::{output, service};
use crate::client::{Client, ClientError};
use crate::clock;
use crate::home::Home;
use crate::protocol::method::Method;
use crate::protocol::methods::GetStatus;
use crate::protocol::{Machine, MachineState, Status};

pub fn status(home: &Home, format: Json) -> Result<()> {
    let mut client = Client::if_running(home)?.ok_or(ClientError::NotRunning)?;
    // `--json` prints the answer as it came, with any fields that this version does not know.
    let answer: Value = client.call(GetStatus::NAME, GetStatus {})?;
    let status = Status::deserialize(&answer)?;
    if service::is_older(&status.version) {
        output::hint(&format!(
            "The sidecar is version {}, older than this command; `panewise start` replaces it.",
            status.version
        ));
    }
    if format.json { output::json(&answer) } else { print_fields(&status) }
}

fn print_fields(status: &Status) -> Result<()> {
    let health = if status.healthy { "good" } else { "needs attention" };
    let uptime = clock::age(status.started, clock::now());
    let sidecar = format!("{}, pid {}, up {uptime}", status.version, status.pid);
    let blocks = format!("{} live, followed by {}", status.blocks, status.watching);
    let queue = format!(
        "{} running, {} waiting, {} summaries to make",
        status.queue.running, status.queue.waiting, status.summaries_waiting
    );
    let delivered = format!("about {} tokens of memory", status.delivered_tokens);
    output::fields([
        ("Health", Some(health.to_owned())),
        ("Problems", unless_empty(describe_problems(status))),
        ("Sidecar", Some(sidecar)),
        ("Socket", Some(status.socket.display().to_string())),
        ("Blocks", Some(blocks)),
        ("Machines", unless_empty(describe_machines(status))),
        ("Restarts", unless_empty(describe_counts(&status.restarts))),
        ("Queue", Some(queue)),
        ("Today", Some(describe_spending(status))),
        ("Delivered", Some(delivered)),
        ("Paid by", Some(status.login.clone())),
        ("Outcomes", unless_empty(describe_outcomes(status))),
        ("Last error", status.last_error.clone()),
    ])
}

fn describe_problems(status: &Status) -> String {
    let mut lines = Vec::new();
    for problem in &status.problems {
        lines.push(format!("{}: {}", problem.area, problem.message));
    }
    lines.join("\n")
}

fn describe_machines(status: &Status) -> String {
    let mut lines = Vec::new();
    for Machine { name, state, version, blocks, .. } in &status.machines {
        lines.push(match (state, version) {
            (MachineState::Connected, Some(version)) => {
                format!("{name}: connected to {version}, {blocks} live")
            }
            (MachineState::Itself, _) => format!("{name}: this machine"),
            _ if *blocks > 0 => format!("{name}: {state}, {blocks} stale"),
            _ => format!("{name}: {state}"),
        });
    }
    lines.join("\n")
}

fn describe_spending(status: &Status) -> String {
    let Status { today, budget, .. } = status;
    format!(
        "{} of {} calls, {} of {} tokens, ${:.4} of ${:.2}",
        today.calls, budget.calls, today.tokens, budget.tokens, today.usd, budget.usd
    )
}

fn describe_outcomes(status: &Status) -> String {
    let mut lines = Vec::new();
    for (purpose, counts) in &status.outcomes {
        lines.push(format!("{purpose}: {}", describe_counts(counts)));
    }
    lines.join("\n")
}

fn describe_counts(counts: &BTreeMap<String, u64>) -> String {
    let parts: Vec<String> = counts.iter().map(|(name, count)| format!("{name} {count}")).collect();
    parts.join(", ")
}

fn unless_empty(text: String) -> Option<String> {
    if text.is_empty() { None } else { Some(text) }
}
