use std::rc::Rc;
use std::time::Duration;

use crate::actors::Hub;
use crate::actors::admission::Describe;
use crate::actors::blocks::List;
use crate::clock;
use crate::model::Budget;
use crate::protocol::{PROTOCOL, Problem, State, Status};

/// `status` must answer even while an actor does not.
const PATIENCE: Duration = Duration::from_secs(2);

pub async fn status(hub: &Rc<Hub>) -> Status {
    let (admission, blocks) = tokio::join!(
        hub.admission.send(Describe).timeout(PATIENCE),
        hub.blocks.send(List).timeout(PATIENCE)
    );
    let mut problems = hub.health.problems();
    for (actor, _) in [("Admission", admission.is_err()), ("Blocks", blocks.is_err())]
        .iter()
        .filter(|(_, silent)| *silent)
    {
        problems.push(Problem {
            area: "actors".into(),
            message: format!("{actor} does not answer; see `panewise logs`"),
        });
    }
    let live: Vec<_> = blocks
        .unwrap_or_default()
        .into_iter()
        .filter(|block| block.state != State::Ended)
        .collect();
    let unreadable = live
        .iter()
        .filter_map(|block| Some(format!("block {}: {}", block.id, block.unreadable.as_ref()?)));
    problems
        .extend(unreadable.take(20).map(|message| Problem { area: "transcripts".into(), message }));
    let mut status = Status {
        version: env!("CARGO_PKG_VERSION").into(),
        protocol: PROTOCOL,
        pid: std::process::id(),
        socket: hub.home.socket(),
        config: hub.home.config_file.clone(),
        started: clock::whole_seconds(hub.started),
        healthy: problems.is_empty(),
        problems,
        blocks: live.len(),
        watching: if hub.health.has("watching") { "polling" } else { "events" }.into(),
        summaries_waiting: tokio::time::timeout(
            PATIENCE,
            hub.on_disk(|store, _| store.job_count().unwrap_or(0)),
        )
        .await
        .unwrap_or(0),
        delivered_tokens: hub.delivered_tokens.get(),
        restarts: hub.health.restarts(),
        budget: Budget::limits(&hub.settings().model),
        ..Status::default()
    };
    if let Ok(calls) = admission {
        status = Status {
            queue: calls.queue,
            outcomes: calls.outcomes,
            today: calls.today,
            login: calls.login,
            last_error: calls.last_error,
            ..status
        };
    }
    status
}
