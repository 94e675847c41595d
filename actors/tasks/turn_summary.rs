//! One job of the Scribe's queue, from the store to the turn's file.

use anyhow::Result;

use super::context::Tasks;
use crate::clock;
use crate::memory::capture::{Job, WrittenTurn, jobs};
use crate::model::{Key, Lane, Ticket, prompts};
use crate::protocol::{Event, Outcome, Purpose};
use crate::store::QueuedJob;

impl Tasks {
    /// A stored job lacks its host's env, which `restore_env` puts back if it can.
    pub async fn summarise_turn(
        &self,
        queued: QueuedJob,
        restore_env: impl FnOnce(&mut Job),
    ) -> Result<Outcome> {
        let begun = self.services.in_memory(move |memory, store, policy| {
            let job = jobs::begin(memory, store, policy, &queued)?;
            anyhow::Ok(job.map(|job| (job, queued)))
        });
        let Some((mut job, queued)) = begun.await? else { return Ok(Outcome::Gated) };
        restore_env(&mut job);

        let block = job.spec.id.clone();
        let ticket = Ticket {
            key: Key { purpose: Purpose::Scribe, entity: queued.turn.clone() },
            owner: block.clone(),
            lane: Lane::Background,
            generation: None,
        };
        let prompt =
            prompts::turn_summary(job.request.clone(), job.calls.clone(), job.response.clone());
        let result =
            self.submit(ticket, self.call(Purpose::Scribe, prompt, &job.provenance())).await;
        let outcome = result.outcome;
        let finished = self.services.in_memory(move |memory, store, _| {
            jobs::finish(memory, store, &queued, &job, &result.into(), clock::now())
        });
        if let Some(written) = finished.await? {
            self.announce_turn(&block, written);
        }
        Ok(outcome)
    }

    pub fn announce_turn(&self, block: &str, turn: WrittenTurn) {
        self.publish(Event::MemoryWritten {
            block: block.to_owned(),
            id: turn.id,
            agent: turn.project,
            path: turn.path,
            title: turn.title.into(),
            summary: turn.summary,
        });
    }
}
