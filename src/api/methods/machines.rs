//! Passes requests on to other machines, and takes in what those answer.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::oneshot;

use super::answer::{Answer, unknown_block};
use crate::actors::messages::{AskMachine, GetMachines, ListMirrored, RemoteRequest};
use crate::actors::supervisor::Actors;
use crate::machines::arrivals::{Arrival, Arrives};
use crate::machines::{ids, reaching};
use crate::protocol::memory::{Hit, HitsElsewhere, Recall, RecallElsewhere};
use crate::protocol::method::{Done, Method};
use crate::protocol::methods::{AnswerWait, SelectBlock, Selected, SendPrompt, SubscribeToEvents};
use crate::protocol::{Block, MachineState, RpcError};

/// A command waits a little longer than these two together.
const TIME_TO_ACT: Duration = Duration::from_secs(15);
const TIME_TO_ECHO: Duration = Duration::from_secs(3);
const TIME_TO_SEARCH: Duration = Duration::from_secs(3);

/// What was last heard of a block on another machine.
pub async fn mirrored(actors: &Actors, id: &str) -> Answer<Block> {
    let blocks = actors.machines.send(ListMirrored).await?;
    blocks.into_iter().find(|block| block.id == id).ok_or_else(|| unknown_block(actors, id))
}

/// Has the machine of the block `id` answer the request that `about` makes of the id that it has there.
pub async fn forward<Request: Method<Result: Arrives>>(
    actors: &Actors,
    id: &str,
    about: impl FnOnce(String) -> Request,
) -> Answer<Request::Result> {
    let machine = mirrored(actors, id).await?.machine.unwrap_or_default();
    // What is written to a link that has just been cut may be carried out minutes later.
    ask(actors, &machine, &SubscribeToEvents {}, TIME_TO_ECHO).await.map_err(|error| {
        RpcError::new(error.code, format!("nothing was sent, since {}", error.message))
    })?;
    let result =
        ask(actors, &machine, &about(ids::without_machine(id).into()), TIME_TO_ACT).await?;
    let redactor = &actors.services.policy().redactor;
    result.taken_in(&Arrival { machine: &machine, redactor }).ok_or_else(|| senseless(&machine))
}

pub async fn answer(actors: &Actors, request: AnswerWait) -> Answer<Done> {
    let known = mirrored(actors, &request.block).await?;
    let Some(wait) = known.wait else { return Err(RpcError::invalid("that block is not waiting")) };
    if !wait.answerable && !known.stale {
        return Err(RpcError::invalid(
            "that wait has had its answer, or cannot be answered from here",
        ));
    }
    // So that it cannot reach a wait that has begun while it was on its way.
    let wait = request.wait.clone().or(Some(wait.id));
    forward(actors, &known.id, |block| AnswerWait { block, wait, ..request }).await
}

pub async fn send(actors: &Actors, request: SendPrompt) -> Answer<Done> {
    forward(actors, &request.block, |block| SendPrompt { block, text: request.text }).await
}

/// Its `attach` is a command for this machine.
pub async fn select(actors: &Actors, id: &str) -> Answer<Selected> {
    let there = forward(actors, id, |block| SelectBlock { block }).await?.attach;
    let policy = actors.services.policy();
    let machine = ids::split(id).and_then(|(name, _)| policy.settings.machine(name));
    let attach =
        there.zip(machine).and_then(|(there, it)| reaching::in_terminal(&it.command, &there));
    Ok(Selected { attach })
}

pub async fn recall(actors: &Actors, request: RecallElsewhere) -> Answer<HitsElsewhere> {
    let mut machines = actors.machines.send(GetMachines).await?;
    machines.retain(|machine| machine.state != MachineState::Itself);
    let searches = machines.iter().map(|machine| recall_on(actors, &machine.name, &request.0));
    let mut found = HitsElsewhere::default();
    for outcome in join_all(searches).await {
        match outcome {
            Ok(hits) => found.hits.extend(hits),
            Err(error) => found.unreached.push(error.message),
        }
    }
    Ok(found)
}

async fn recall_on(actors: &Actors, machine: &str, request: &Recall) -> Answer<Vec<Hit>> {
    let mut hits = ask(actors, machine, request, TIME_TO_SEARCH).await?.hits;
    hits.truncate(request.most_hits());
    let machine = machine.to_owned();
    let taken_in = actors.services.in_memory(move |_, _, policy| {
        let arrival = Arrival { machine: &machine, redactor: &policy.redactor };
        let hits = hits.into_iter().filter_map(|hit| hit.taken_in(&arrival));
        // That machine may not have synced since.
        hits.filter(|hit| !policy.forgotten.contains(&hit.entry.id)).collect()
    });
    Ok(taken_in.await)
}

/// Its result is as the machine sent it, and not yet fit to show.
async fn ask<Request: Method>(
    actors: &Actors,
    machine: &str,
    request: &Request,
    patience: Duration,
) -> Answer<Request::Result> {
    let (reply, answer) = oneshot::channel();
    let params = serde_json::to_string(request).map_err(RpcError::internal)?;
    let request = RemoteRequest { method: Request::NAME, params, reply };
    let asked = actors.machines.send(AskMachine { machine: machine.to_owned(), request });
    asked.await?.map_err(RpcError::invalid)?;
    match tokio::time::timeout(patience, answer).await {
        Ok(Ok(Ok(result))) => serde_json::from_str(result.get()).map_err(|_| senseless(machine)),
        Ok(Ok(Err(error))) if error.code == RpcError::METHOD_NOT_FOUND => {
            Err(RpcError::invalid(format!("the sidecar on {machine} is too old for this")))
        }
        Ok(Ok(Err(error))) => {
            let redactor = &actors.services.policy().redactor;
            let message = Arrival { machine, redactor }.line(&error.message);
            Err(RpcError::new(error.code, format!("on {machine}: {message}")))
        }
        Ok(Err(_)) | Err(_) => Err(RpcError::internal(format!("{machine} did not answer"))),
    }
}

fn senseless(machine: &str) -> RpcError {
    RpcError::internal(format!("what {machine} answered makes no sense to this version"))
}
