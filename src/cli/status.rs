//! `status`.

use anyhow::Result;

use super::{Json, output, sidecar};
use crate::client::ClientError;
use crate::clock;
use crate::home::Home;
use crate::protocol::Status;

pub fn status(home: &Home, format: Json) -> Result<()> {
    let answer: serde_json::Value =
        sidecar(home)?.ok_or(ClientError::NotRunning)?.call("status", ())?;
    let status: Status = serde_json::from_value(answer.clone())?;
    if super::service::is_older(&status.version) {
        output::hint(&format!(
            "The sidecar is version {}, older than this command; `panewise start` replaces it.",
            status.version
        ));
    }
    if format.json {
        return output::json(&answer);
    }
    let lines = |lines: Vec<String>| Some(lines.join("\n")).filter(|text| !text.is_empty());
    let counts = |counts: &std::collections::BTreeMap<String, u64>| {
        counts.iter().map(|(name, count)| format!("{name} {count}")).collect::<Vec<_>>().join(", ")
    };
    let (today, budget) = (status.today, status.budget);
    output::fields([
        ("Health", Some(if status.healthy { "good" } else { "needs attention" }.into())),
        (
            "Problems",
            lines(
                status
                    .problems
                    .iter()
                    .map(|problem| format!("{}: {}", problem.area, problem.message))
                    .collect(),
            ),
        ),
        (
            "Sidecar",
            Some(format!(
                "{}, pid {}, up {}",
                status.version,
                status.pid,
                clock::age(status.started, clock::now())
            )),
        ),
        ("Socket", Some(status.socket.display().to_string())),
        ("Blocks", Some(format!("{} live, followed by {}", status.blocks, status.watching))),
        ("Restarts", lines(vec![counts(&status.restarts)])),
        (
            "Queue",
            Some(format!(
                "{} running, {} waiting, {} summaries to make",
                status.queue.running, status.queue.waiting, status.summaries_waiting
            )),
        ),
        (
            "Today",
            Some(format!(
                "{} of {} calls, {} of {} tokens, ${:.4} of ${:.2}",
                today.calls, budget.calls, today.tokens, budget.tokens, today.usd, budget.usd
            )),
        ),
        ("Delivered", Some(format!("about {} tokens of memory", status.delivered_tokens))),
        ("Paid by", Some(status.login.clone())),
        (
            "Outcomes",
            lines(
                status
                    .outcomes
                    .iter()
                    .map(|(purpose, outcomes)| format!("{purpose}: {}", counts(outcomes)))
                    .collect(),
            ),
        ),
        ("Last error", status.last_error.clone()),
    ])
}
