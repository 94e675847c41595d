//! One job of the Scribe's queue, from the store to the turn's file.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use super::context::Tasks;
use crate::actors::health::Area;
use crate::actors::messages::Call;
use crate::clock;
use crate::memory::capture::jobs::{self, Attempt};
use crate::memory::capture::{HostEnvs, WrittenTurn};
use crate::model::{Key, Lane, TaskResult, Ticket, prompts};
use crate::protocol::{Event, Outcome, Purpose};
use crate::store::QueuedJob;

/// What the sidecar knows of the queued summaries, and never stores.
#[derive(Default)]
pub struct Summaries {
    pub host_envs: RefCell<HostEnvs>,
    /// The turns whose jobs are shown as problems.
    failing: RefCell<HashSet<String>>,
}

fn subject_of(turn: &str) -> String {
    format!("summarising turn {turn}")
}

impl Tasks {
    pub async fn summarise_turn(&self, queued: QueuedJob, known: &Summaries) -> Result<Outcome> {
        let turn = queued.turn.clone();
        let outcome = self.run_job(queued, known).await;
        self.services.health.note_for(Area::Summaries, &subject_of(&turn), &outcome);
        if outcome.is_err() {
            known.failing.borrow_mut().insert(turn);
        }
        outcome
    }

    /// Takes the jobs that will never be run out of the store, whether or not any call can be made now.
    pub async fn drop_unwanted_jobs(&self, known: &Summaries) {
        let kept = self.services.in_memory(jobs::drop_unwanted).await;
        let health = &self.services.health;
        health.note_for(Area::Summaries, "dropping unwanted summaries", &kept);
        let Ok(kept) = kept else { return };
        for turn in known.failing.borrow_mut().extract_if(|turn| !kept.contains(turn)) {
            health.clear(Area::Summaries, &subject_of(&turn));
        }
    }

    async fn run_job(&self, queued: QueuedJob, known: &Summaries) -> Result<Outcome> {
        let begun = self.services.in_memory(move |memory, store, policy| {
            let attempt = jobs::begin(memory, store, policy, &queued)?;
            anyhow::Ok(attempt.map(|attempt| (attempt, queued)))
        });
        let Some((mut attempt, queued)) = begun.await? else { return Ok(Outcome::Gated) };
        attempt.job.restore_env(&known.host_envs.borrow());
        let attempt = Arc::new(attempt);

        let block = attempt.job.spec.id.clone();
        let ticket = Ticket {
            key: Key { purpose: Purpose::Scribe, entity: queued.turn.clone() },
            owner: block.clone(),
            lane: Lane::Background,
            generation: None,
        };
        let result = self.submit(ticket, self.call_for(&queued.turn, &attempt)).await;
        let outcome = result.outcome;
        let finished = self.services.in_memory(move |memory, store, policy| {
            jobs::finish(memory, store, policy, &queued, &attempt, &result.into(), clock::now())
        });
        if let Some(written) = finished.await? {
            if let Some(goal) = &written.goal {
                self.offer_goal(&block, written.id.clone(), goal).await;
            }
            self.announce_turn(&block, written);
        }
        Ok(outcome)
    }

    fn call_for(&self, turn: &str, attempt: &Arc<Attempt>) -> Result<Call, TaskResult> {
        let job = &attempt.job;
        // Nothing could show that an env which the host gives later is the same account's.
        if job.spec.has_lost_env() {
            return Err(TaskResult::gated("the env of the account that it came from is gone"));
        }
        let prompt = prompts::turn_summary(job, &attempt.background);
        let mut call = self.call(Purpose::Scribe, prompt, &job.provenance())?;
        let turn = turn.to_owned();
        let attempt = Arc::clone(attempt);
        call.is_still_wanted = Some(Box::new(move |memory, store, policy| {
            !attempt.background.is_withdrawn(policy)
                && matches!(jobs::is_wanted(memory, store, policy, &turn, &attempt.job), Ok(true))
        }));
        Ok(call)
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
