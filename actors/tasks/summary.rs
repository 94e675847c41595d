//! One job of the scribe's queue, from the store to the file.

use std::rc::Rc;

use anyhow::Result;
use lru::LruCache;

use super::request::{account_of, submit};
use crate::actors::Hub;
use crate::actors::admission::Call;
use crate::clock;
use crate::memory::Memory;
use crate::memory::capture::{Job, WrittenTurn, jobs};
use crate::model::{Key, Lane, Ticket, prompts};
use crate::protocol::{Event, Outcome, Purpose};
use crate::sources::Spec;
use crate::store::QueuedJob;

pub fn announce_memory(hub: &Hub, block: &str, turn: WrittenTurn) {
    hub.publish(Event::MemoryWritten {
        block: block.to_owned(),
        id: turn.id,
        agent: turn.project,
        path: turn.path,
        title: turn.title.into(),
        summary: turn.summary,
    });
}

/// `hosted` has the blocks' environments, which a stored job lacks.
pub fn summarise(
    hub: Rc<Hub>,
    queued: QueuedJob,
    hosted: &LruCache<String, Spec>,
) -> impl Future<Output = Result<Outcome>> + use<> {
    let job = serde_json::from_str::<Job>(&queued.job).ok();
    let host_spec = job.and_then(|job| hosted.peek(&job.spec.id).cloned());
    run(hub, queued, host_spec)
}

async fn run(hub: Rc<Hub>, queued: QueuedJob, host_spec: Option<Spec>) -> Result<Outcome> {
    let memory = Memory::of(&hub.home);
    let begin = hub.on_disk(move |store, policy| {
        let job = jobs::begin(&memory, store, policy, &queued)?;
        anyhow::Ok(job.map(|job| (job, queued, memory)))
    });
    let Some((mut job, queued, memory)) = begin.await? else { return Ok(Outcome::Gated) };
    job.spec.env = host_spec.and_then(|spec| spec.env);
    let prompt = prompts::scribe(&job.request, &job.calls, &job.response);
    let block = job.spec.id.clone();
    let ticket = Ticket {
        key: Key { purpose: Purpose::Scribe, entity: queued.turn.clone() },
        owner: block.clone(),
        lane: Lane::Background,
        generation: None,
    };
    let generated =
        submit(&hub, ticket, account_of(&job.spec).map(|account| Call { prompt, account })).await;
    let outcome = generated.outcome;
    let finish = hub.on_disk(move |store, _| {
        jobs::finish(&memory, store, &queued, &job, &generated, clock::now())
    });
    if let Some(turn) = finish.await? {
        announce_memory(&hub, &block, turn);
    }
    Ok(outcome)
}
