//! Methods that only debug builds have, for the tests.

use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};

use super::answer::{Answer, live_block};
use crate::actors::messages::Panic;
use crate::actors::supervisor::Actors;
use crate::fault;
use crate::protocol::method::{Done, methods};

methods! {
    "fault.panic": MakePanic => Panicked,
    "fault.set": SetFaults => Done,
}

#[derive(Serialize, Deserialize)]
pub struct MakePanic {
    /// An actor's name, or a block's id for its watcher.
    actor: String,
}

#[derive(Serialize, Deserialize)]
pub struct Panicked {
    panicked: bool,
}

/// A fault that is not given stays as it is.
#[derive(Serialize, Deserialize)]
pub struct SetFaults {
    clock_ahead: Option<i64>,
    lose_events: Option<bool>,
    no_watches: Option<bool>,
}

pub async fn panic(actors: &Actors, request: MakePanic) -> Answer<Panicked> {
    let target = match request.actor.as_str() {
        "Supervisor" => actors.supervisor.clone().recipient(),
        "Publisher" => actors.publisher.clone().recipient(),
        "Admission" => actors.admission.clone().recipient(),
        "ReinjectionRegistry" => actors.registry.clone().recipient(),
        "HistoryMemo" => actors.history.clone().recipient(),
        "SubagentNaming" => actors.naming.clone().recipient(),
        "Scribe" => actors.scribe.clone().recipient(),
        "IndexKeeper" => actors.index_keeper.clone().recipient(),
        "Embedder" => actors.embedder.clone().recipient(),
        "Blocks" => actors.blocks.clone().recipient(),
        "ProjectKeeper" => actors.project_keeper.clone().recipient(),
        "Machines" => actors.machines.clone().recipient(),
        "ActivitySweep" => actors.sweep.clone().recipient(),
        block => live_block(actors, block).await?.panic.clone(),
    };
    Ok(Panicked { panicked: target.send(Panic).await.is_err() })
}

pub fn set(_: &Actors, faults: SetFaults) -> impl Future<Output = Answer<Done>> {
    if let Some(seconds) = faults.clock_ahead {
        fault::CLOCK_AHEAD_SECONDS.store(seconds, Ordering::Relaxed);
    }
    if let Some(is_on) = faults.lose_events {
        fault::LOSES_FILE_EVENTS.store(is_on, Ordering::Relaxed);
    }
    if let Some(is_on) = faults.no_watches {
        fault::WATCHES_EXHAUSTED.store(is_on, Ordering::Relaxed);
    }
    std::future::ready(Ok(Done {}))
}
