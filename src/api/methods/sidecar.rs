//! The methods about the sidecar itself.

use std::time::Duration;

use super::answer::Answer;
use crate::actors::health::Area;
use crate::actors::messages::{
    CallStatus, CheckIndex, CheckProjects, FinishRecording, GetBlocksStatus, GetCallStatus,
    GetMachines, Reload, RetryMachines, Sweep,
};
use crate::actors::supervisor::Actors;
use crate::clock;
use crate::model::Budget;
use crate::protocol::method::Done;
use crate::protocol::methods::{GetStatus, SubscribeToEvents, SyncWithDisk};
use crate::protocol::{MachineState, PROTOCOL, Problem, RpcError, Status};

/// `status` must answer even while an actor or the disk does not.
const PATIENCE: Duration = Duration::from_secs(2);

pub async fn status(actors: &Actors, _: GetStatus) -> Answer<Status> {
    let services = &actors.services;
    let (calls, blocks, machines, job_count) = tokio::join!(
        actors.admission.send(GetCallStatus).timeout(PATIENCE),
        actors.blocks.send(GetBlocksStatus).timeout(PATIENCE),
        actors.machines.send(GetMachines).timeout(PATIENCE),
        tokio::time::timeout(PATIENCE, services.on_disk(|store, _| store.job_count().unwrap_or(0))),
    );
    let mut problems = services.health.problems();
    problems.extend(services.hold_ups());
    if calls.is_err() {
        problems.push(does_not_answer("Admission"));
    }
    if blocks.is_err() {
        problems.push(does_not_answer("Blocks"));
    }
    let machines = machines.unwrap_or_default();
    let connected = machines.iter().filter(|machine| machine.state == MachineState::Connected);
    let blocks = blocks.unwrap_or_default();
    problems.extend(blocks.unreadable.into_iter().map(|text| Area::Transcripts.problem(text)));

    let status = Status {
        version: env!("CARGO_PKG_VERSION").into(),
        protocol: PROTOCOL,
        pid: std::process::id(),
        instance: services.instance.clone(),
        socket: services.home.socket(),
        config: services.home.config_file.clone(),
        started: clock::whole_seconds(services.started_at),
        healthy: problems.is_empty(),
        problems,
        blocks: blocks.live_count + connected.map(|machine| machine.blocks).sum::<usize>(),
        machines,
        watching: if services.health.has_problem(Area::Watching) { "polling" } else { "events" }
            .into(),
        summaries_waiting: job_count.unwrap_or(0),
        delivered_tokens: actors.delivered_tokens.get(),
        restarts: services.health.restarts(),
        budget: Budget::limits(&services.policy().settings.model),
        ..Status::default()
    };
    let Ok(CallStatus { queue, outcomes, today, login, last_error }) = calls else {
        return Ok(status);
    };
    Ok(Status { queue, outcomes, today, login, last_error, ..status })
}

fn does_not_answer(actor: &str) -> Problem {
    Area::Actors.problem(format!("{actor} does not answer; see `panewise logs`"))
}

pub async fn sync(actors: &Actors, _: SyncWithDisk) -> Answer<Done> {
    actors.supervisor.send(Reload::IfChanged).await?;
    actors.machines.do_send(RetryMachines);
    actors.blocks.send(Sweep::Thorough).await?;
    actors.services.block_rows.flush().await.map_err(RpcError::internal)?;
    let recorded = actors.scribe.send(FinishRecording).await?;
    actors.project_keeper.send(CheckProjects).await?;
    actors.index_keeper.send(CheckIndex).await?;
    recorded.map_err(RpcError::internal)?;
    Ok(Done {})
}

/// The subscription is the connection's, which has made it by the time that this answers.
pub fn subscribe(_: &Actors, _: SubscribeToEvents) -> impl Future<Output = Answer<Done>> {
    std::future::ready(Ok(Done {}))
}
