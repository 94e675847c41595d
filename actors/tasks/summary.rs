//! One job of the scribe's queue, from the store to the file.

use std::rc::Rc;

use anyhow::Result;
use lru::LruCache;

use super::request::{account_of, submit};
use crate::actors::Hub;
use crate::actors::admission::Call;
use crate::clock;
use crate::memory::Memory;
use crate::memory::capture::scribe::{self, Job, Next};
use crate::memory::files::document::Document;
use crate::model::{Key, Lane, Ticket, prompts};
use crate::protocol::{Event, Outcome, Purpose};
use crate::sources::Spec;
use crate::store::QueuedJob;

pub fn announce_memory(hub: &Hub, block: &str, path: &str, document: &Document) {
    let field = |key| document.get(key).unwrap_or_default().to_owned();
    let path = Memory::of(&hub.home).path(path);
    hub.publish(Event::MemoryWritten {
        block: block.to_owned(),
        id: field("id"),
        agent: field("agent"),
        path,
        title: field("title"),
        summary: field("summary"),
    });
}

/// `hosted` has the blocks' environments, which a stored job lacks.
pub fn summarise(
    hub: Rc<Hub>,
    queued: QueuedJob,
    hosted: &LruCache<String, Spec>,
) -> impl Future<Output = Result<Outcome>> + use<> {
    let job = serde_json::from_str::<Job>(&queued.job).ok().map(|mut job| {
        job.spec.env = hosted.peek(&job.spec.id).and_then(|spec| spec.env.clone());
        job
    });
    run(hub, queued, job)
}

async fn run(hub: Rc<Hub>, queued: QueuedJob, job: Option<Job>) -> Result<Outcome> {
    let memory = Memory::of(&hub.home);
    let begin = hub.on_disk(move |store, settings| {
        let job = job
            .filter(|job| job.is_allowed(settings) && scribe::has_attempts_left(queued.attempts));
        let Some(job) = job.filter(|job| {
            scribe::awaiting_summary(&memory, store, &queued.turn, job)
                .is_ok_and(|file| file.is_some())
        }) else {
            return store.drop_job(&queued.turn, Some(&queued.job)).map(|()| None);
        };
        // Counted first, so that a job which takes the sidecar down is not tried for ever.
        store.put_off_job(&queued, queued.attempts + 1, 0)?;
        Ok(Some((prompts::scribe(&job.request, &job.calls, &job.response), job, queued, memory)))
    });
    let Some((prompt, job, queued, memory)) = begin.await? else { return Ok(Outcome::Gated) };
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
        let written = generated
            .text
            .map(|reply| scribe::apply(&memory, store, &queued.turn, &job, &reply))
            .transpose()?
            .flatten();
        match scribe::after(outcome, queued.attempts) {
            Next::Done => store.drop_job(&queued.turn, Some(&queued.job))?,
            Next::Retry { attempts, wait } => store.put_off_job(
                &queued,
                attempts,
                clock::now().as_second() + wait.as_secs().cast_signed(),
            )?,
        }
        anyhow::Ok(written)
    });
    if let Some((path, document)) = finish.await? {
        announce_memory(&hub, &block, &path, &document);
    }
    Ok(outcome)
}
