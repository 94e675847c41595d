//! Records finished turns, and works through the durable queue of summaries.
//!
//! It is told only which transcript to look at. The transcript and its cursor are the queue of turns, so
//! nothing is lost when a write fails or the process dies.

use std::collections::{HashMap, HashSet, VecDeque};
use std::mem::take;
use std::num::NonZeroUsize;
use std::rc::Rc;
use std::time::{Duration, Instant};

use actix::prelude::*;
use anyhow::Result;
use jiff::Timestamp;
use lru::LruCache;
use tokio::sync::oneshot;

use super::block_watcher::Tell;
use super::restart::restarts_afresh;
use super::{Hub, blocks, tasks};
use crate::block::offline;
use crate::clock;
use crate::memory::capture::{Mode, Recorder, jobs};
use crate::memory::{Memory, index};
use crate::protocol::Outcome;
use crate::sources::Spec;
use crate::transcript::Location;

const RETRY: Duration = Duration::from_secs(5);
const PAUSE_WITHOUT_MODEL: Duration = Duration::from_secs(60);
/// Checking every file for edits waits this many times as long as the last check took.
const REST_PER_CHECK: u32 = 5000;
const ACCOUNTS_KEPT: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

/// A transcript may hold finished turns that are not recorded yet.
#[derive(Clone, PartialEq)]
pub struct Record {
    pub spec: Spec,
    pub new_from: Option<u64>,
    pub settled_to: u64,
}

impl Message for Record {
    type Result = ();
}

message!(
    /// Answered when all that was asked for has been recorded, with the reason if some could not be.
    Flush -> Result<(), String>
);
message!(
    /// The settings have changed, so no job is put off any longer.
    Nudge
);

pub struct Scribe {
    hub: Rc<Hub>,
    since: Timestamp,
    waiting: HashMap<Location, Record>,
    order: VecDeque<Location>,
    /// Those whose last try failed, and why.
    failed: HashMap<Location, (Record, String)>,
    is_recording: bool,
    waiters: Vec<oneshot::Sender<()>>,
    /// What hosts gave for their blocks, which is never stored.
    hosted: LruCache<String, Spec>,
    summarising: HashSet<String>,
    is_fetching: bool,
    wants_fetch: bool,
    paused_until: Instant,
    next_check: Instant,
}

impl Scribe {
    pub fn new(hub: Rc<Hub>) -> Self {
        let (waiting, order, failed, waiters, summarising) = Default::default();
        let (since, now, hosted) = (hub.started, Instant::now(), LruCache::sparse(ACCOUNTS_KEPT));
        Self {
            hub,
            since,
            waiting,
            order,
            failed,
            is_recording: false,
            waiters,
            hosted,
            summarising,
            is_fetching: false,
            wants_fetch: false,
            paused_until: now,
            next_check: now,
        }
    }

    fn enqueue(&mut self, record: Record) {
        let Some(location) = record.spec.transcript.clone() else { return };
        if self.waiting.insert(location.clone(), record).is_none() {
            self.order.push_back(location);
        }
    }

    fn retry_failed(&mut self) {
        let again: Vec<Record> = self
            .failed
            .iter()
            .filter(|(location, _)| !self.waiting.contains_key(location))
            .map(|(_, (record, _))| record.clone())
            .collect();
        again.into_iter().for_each(|record| self.enqueue(record));
    }

    fn record_next(&mut self, context: &mut Context<Self>) {
        if self.is_recording {
            return;
        }
        let Some((location, record)) =
            self.order.pop_front().and_then(|location| self.waiting.remove_entry(&location))
        else {
            return super::wake(take(&mut self.waiters));
        };
        self.is_recording = true;
        let (memory, spec) = (Memory::of(&self.hub.home), record.spec.clone());
        let mode = Mode::Live {
            since: self.since,
            new_from_offset: record.new_from,
            settled_offset: record.settled_to,
        };
        let work = self.hub.on_disk(move |store, settings| {
            Recorder { memory: &memory, store, policy: settings, spec: &spec, mode }.advance()
        });
        context.spawn(work.into_actor(self).map(move |outcome, this, context| {
            this.is_recording = false;
            this.failed.remove(&location);
            match outcome {
                Ok(outcome) => {
                    for turn in outcome.written {
                        tasks::announce_memory(&this.hub, &record.spec.id, turn);
                    }
                    if outcome.has_more && !this.waiting.contains_key(&location) {
                        this.enqueue(record);
                    }
                    if outcome.queued > 0 {
                        this.fetch_jobs(context);
                    }
                }
                // Its block says so already, and trying again would not help.
                Err(error) if error.is::<crate::transcript::Unreadable>() => {}
                Err(error) => drop(this.failed.insert(location, (record, format!("{error:#}")))),
            }
            this.hub.health.set("memory", this.failure());
            this.record_next(context);
        }));
    }

    fn failure(&self) -> Option<String> {
        let reason = self.failed.values().map(|(_, reason)| reason).min()?;
        Some(format!(
            "turns cannot be recorded, and are tried again for as long as their transcripts last: {reason}"
        ))
    }

    fn tick(&mut self, context: &mut Context<Self>) {
        self.retry_failed();
        self.record_next(context);
        self.fetch_jobs(context);
        if Instant::now() >= self.next_check {
            let check = self.check_files();
            context.spawn(check);
        }
        context.run_later(RETRY, Self::tick);
    }

    /// Takes in files that were changed by hand.
    fn check_files(&mut self) -> ResponseActFuture<Self, ()> {
        let (memory, rest) = (Memory::of(&self.hub.home), self.hub.settings().sweep.interval.0);
        self.next_check = Instant::now() + Duration::from_secs(3600);
        let check = super::blocking(move || {
            let began = Instant::now();
            (
                memory
                    .path("")
                    .exists()
                    .then(|| index::with(&memory, |index| index.refresh_all()))
                    .transpose(),
                began.elapsed(),
            )
        });
        Box::pin(check.into_actor(self).map(move |(checked, took), this, _| {
            this.hub.health.note("index", &checked);
            this.next_check = this.next_check.min(Instant::now() + rest.max(took * REST_PER_CHECK));
        }))
    }

    fn fetch_jobs(&mut self, context: &mut Context<Self>) {
        self.wants_fetch = self.is_fetching;
        // One background slot stays free for the short tasks, where there are several.
        let most = usize::from(self.hub.settings().model.background_slots.get() - 1).max(1);
        if self.is_fetching || self.summarising.len() >= most || Instant::now() < self.paused_until
        {
            return;
        }
        self.is_fetching = true;
        let (now, under_way) = (clock::now(), self.summarising.clone());
        let fetch = self.hub.on_disk(move |store, _| {
            store.due_jobs(now, now.checked_sub(jobs::JOBS_EXPIRE).unwrap_or_default(), most)
        });
        context.spawn(fetch.into_actor(self).map(move |jobs, this, context| {
            this.is_fetching = false;
            let jobs = jobs
                .into_iter()
                .flatten()
                .filter(|job| !under_way.contains(&job.turn))
                .take(most.saturating_sub(this.summarising.len()));
            for job in jobs.filter(|_| this.hub.settings().model.enabled).collect::<Vec<_>>() {
                let turn = job.turn.clone();
                this.summarising.insert(turn.clone());
                let summary = tasks::summarise(Rc::clone(&this.hub), job, &this.hosted);
                context.spawn(
                    summary.into_actor(this).map(move |outcome, this, context| {
                        this.summarised(&turn, &outcome, context)
                    }),
                );
            }
            if this.wants_fetch {
                this.fetch_jobs(context);
            }
        }));
    }

    fn summarised(&mut self, turn: &str, outcome: &Result<Outcome>, context: &mut Context<Self>) {
        self.summarising.remove(turn);
        self.hub.health.note("summaries", outcome);
        if matches!(outcome, Err(_) | Ok(Outcome::OverBudget | Outcome::Superseded)) {
            self.paused_until = Instant::now()
                + if matches!(outcome, Ok(Outcome::Superseded)) {
                    RETRY
                } else {
                    PAUSE_WITHOUT_MODEL
                };
        }
        self.fetch_jobs(context);
    }
}

impl Actor for Scribe {
    type Context = Context<Self>;

    /// Catches up with the turns that ended while the sidecar was down.
    fn started(&mut self, context: &mut Context<Self>) {
        let started = self.hub.started;
        let survey = self.hub.on_disk(move |store, settings| {
            let since = store.first_run(started)?;
            anyhow::Ok((
                since,
                crate::sources::catalog::to_record(
                    &crate::sources::Search { settings, store, since: Some(since) },
                    clock::now(),
                )?,
            ))
        });
        context.wait(survey.into_actor(self).map(|found, this, context| {
            this.hub.health.note("store", &found);
            let (since, transcripts) = found.unwrap_or((this.since, Vec::new()));
            this.since = since;
            for crate::sources::catalog::ToRecord { spec, is_over } in transcripts {
                this.enqueue(Record {
                    spec,
                    new_from: None,
                    settled_to: if is_over { u64::MAX } else { 0 },
                });
            }
            this.hub.blocks.do_send(blocks::TellAll(|| Tell::ReportAgain));
            this.tick(context);
        }));
    }
}

restarts_afresh!(Scribe);

impl Handler<Record> for Scribe {
    type Result = ();

    fn handle(&mut self, record: Record, context: &mut Context<Self>) {
        if record.spec.env.is_some() {
            self.hosted.put(record.spec.id.clone(), record.spec.clone());
        }
        self.enqueue(record);
        self.record_next(context);
    }
}

impl Handler<Flush> for Scribe {
    type Result = ResponseActFuture<Self, Result<(), String>>;

    fn handle(&mut self, _: Flush, context: &mut Context<Self>) -> Self::Result {
        let (done, recorded) = oneshot::channel();
        self.waiters.push(done);
        self.retry_failed();
        self.record_next(context);
        self.fetch_jobs(context);
        Box::pin(
            recorded
                .into_actor(self)
                .then(|_, this, _| this.check_files())
                .map(|(), this, _| this.failure().map_or(Ok(()), Err)),
        )
    }
}

impl Handler<Nudge> for Scribe {
    type Result = ();

    fn handle(&mut self, _: Nudge, context: &mut Context<Self>) {
        self.paused_until = Instant::now();
        let revive = self.hub.on_disk(|store, _| store.make_jobs_due());
        context.spawn(revive.into_actor(self).map(|_, this, context| this.fetch_jobs(context)));
    }
}
