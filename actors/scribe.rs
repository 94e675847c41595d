//! Records finished turns, and works through the durable queue of summaries.
//!
//! It is told only which transcript to look at. The transcript and its cursor are the queue of turns, so
//! nothing is lost when a write fails or the process dies.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;
use std::time::{Duration, Instant};

use actix::prelude::*;
use anyhow::Result;
use jiff::Timestamp;

use super::health::Area;
use super::messages::{
    FinishRecording, IsSummaryComing, PolicyChanged, RecordTurns, RequestReports,
};
use super::restart::{panics_on_request, restarts_afresh};
use super::services::Services;
use super::tasks::{Summaries, Tasks};
use super::waiters::Waiters;
use crate::memory::Memory;
use crate::memory::capture::adoption;
use crate::memory::capture::{Batch, Mode, Recorder, jobs};
use crate::policy::Policy;
use crate::protocol::Outcome;
use crate::sources::Search;
use crate::sources::catalog::{self, ToRecord};
use crate::store::ROWS_KEPT_FOR;
use crate::store::{QueuedJob, Store};
use crate::transcript::{Location, Unreadable};
use crate::{clock, platform};

/// How often failed recordings are tried again, and the queue of summaries is looked at.
const TICK: Duration = Duration::from_secs(5);
const PAUSE_WITHOUT_MODEL: Duration = Duration::from_secs(60);
const TIDY_EVERY: Duration = Duration::from_secs(24 * 3600);
const RESUMING_SUMMARIES: &str = "resuming summaries";

#[derive(Clone)]
pub struct Links {
    pub services: Rc<Services>,
    pub tasks: Rc<Tasks>,
    pub request_reports: Recipient<RequestReports>,
}

struct FailedRecording {
    request: RecordTurns,
    reason: String,
}

/// The transcripts to look at, each once, in the order in which they were first asked for.
#[derive(Default)]
struct Backlog {
    order: VecDeque<Location>,
    requests: HashMap<Location, RecordTurns>,
}

impl Backlog {
    /// A newer request replaces the one that waits.
    fn push(&mut self, request: RecordTurns) {
        let Some(location) = request.spec.transcript.clone() else { return };
        if self.requests.insert(location.clone(), request).is_none() {
            self.order.push_back(location);
        }
    }

    /// For an old request, which must not replace a newer one.
    fn push_unless_waiting(&mut self, request: RecordTurns) {
        if !request
            .spec
            .transcript
            .as_ref()
            .is_some_and(|location| self.requests.contains_key(location))
        {
            self.push(request);
        }
    }

    fn pop(&mut self) -> Option<(Location, RecordTurns)> {
        self.requests.remove_entry(&self.order.pop_front()?)
    }
}

#[derive(PartialEq)]
enum Fetch {
    Idle,
    UnderWay,
    /// More jobs may have been queued since the fetch that is under way began.
    UnderWayAndStale,
}

pub struct Scribe {
    links: Links,
    /// When panewise first ran. Turns that ended before then are recorded only by an import.
    first_run_at: Timestamp,
    backlog: Backlog,
    failed: HashMap<Location, FailedRecording>,
    is_recording: bool,
    waiters: Waiters,
    summaries: Rc<Summaries>,
    /// The turns whose summaries are being made.
    summarising: HashSet<String>,
    fetch: Fetch,
    summaries_resume_at: Instant,
    next_tidying_at: Instant,
    last_tidied_at: Option<Timestamp>,
}

impl Scribe {
    pub fn new(links: Links) -> Self {
        Self {
            first_run_at: links.services.started_at,
            links,
            backlog: Backlog::default(),
            failed: HashMap::new(),
            is_recording: false,
            waiters: Waiters::default(),
            summaries: Rc::default(),
            summarising: HashSet::new(),
            fetch: Fetch::Idle,
            summaries_resume_at: Instant::now(),
            next_tidying_at: Instant::now(),
            last_tidied_at: None,
        }
    }

    fn tick(&mut self, context: &mut Context<Self>) {
        self.resume_work(context);
        if Instant::now() >= self.next_tidying_at {
            context.spawn(self.tidy_up());
        }
        context.run_later(TICK, Self::tick);
    }

    fn resume_work(&mut self, context: &mut Context<Self>) {
        for failed in self.failed.values() {
            self.backlog.push_unless_waiting(failed.request.clone());
        }
        self.record_next(context);
        self.fetch_jobs(context);
    }

    fn record_next(&mut self, context: &mut Context<Self>) {
        if self.is_recording {
            return;
        }
        let Some((location, request)) = self.backlog.pop() else {
            self.waiters.wake();
            return;
        };
        self.is_recording = true;
        let spec = request.spec.clone();
        let mode = Mode::Live {
            since: self.first_run_at,
            new_from_offset: request.new_from_offset,
            settled_offset: request.settled_offset,
        };
        let is_last = self.backlog.order.is_empty();
        let recorded = self.links.services.in_memory(move |memory, store, policy| {
            let batch = Recorder { memory, store, policy, spec: &spec, mode }.advance();
            if is_last {
                platform::release_free_heap();
            }
            batch
        });
        context.spawn(recorded.into_actor(self).map(move |batch, this, context| {
            this.is_recording = false;
            this.failed.remove(&location);
            match batch {
                Ok(batch) => this.take_batch(batch, request, context),
                // Its block says so already, and trying again would not help.
                Err(error) if error.is::<Unreadable>() => {}
                Err(error) => {
                    this.failed.insert(
                        location,
                        FailedRecording { request, reason: format!("{error:#}") },
                    );
                }
            }
            this.links.services.health.set(Area::Memory, this.failure());
            this.record_next(context);
        }));
    }

    fn take_batch(&mut self, batch: Batch, request: RecordTurns, context: &mut Context<Self>) {
        for turn in batch.written {
            self.links.tasks.announce_turn(&request.spec.id, turn);
        }
        if batch.has_more {
            self.backlog.push_unless_waiting(request);
        }
        if batch.queued > 0 {
            self.fetch_jobs(context);
        }
    }

    fn failure(&self) -> Option<String> {
        let reason = self.failed.values().map(|failed| &failed.reason).min()?;
        Some(format!(
            "turns cannot be recorded, and are tried again for as long as their transcripts last: {reason}"
        ))
    }

    fn tidy_up(&mut self) -> ResponseActFuture<Self, ()> {
        self.next_tidying_at =
            Instant::now() + self.links.services.policy().settings.sweep.interval.0;
        let dropped = self.drop_unwanted_jobs();
        let tidied = self.tidy_store_if_due();
        let both = async {
            dropped.await;
            tidied.await;
        };
        Box::pin(both.into_actor(self))
    }

    fn tidy_store_if_due(&mut self) -> impl Future<Output = ()> + use<> {
        let now = clock::now();
        let is_due = self.last_tidied_at.is_none_or(|at| clock::elapsed(at, now) >= TIDY_EVERY);
        if is_due {
            self.last_tidied_at = Some(now);
        }
        let services = Rc::clone(&self.links.services);
        async move {
            if is_due {
                let tidied = services.in_memory(move |_, store, policy| {
                    adoption::mark_forgotten(store, policy)?;
                    store.drop_old_rows(now)
                });
                if let Err(error) = tidied.await {
                    tracing::warn!("old rows are left until tomorrow: {error:#}");
                }
            }
        }
    }

    fn drop_unwanted_jobs(&self) -> impl Future<Output = ()> + use<> {
        let tasks = Rc::clone(&self.links.tasks);
        let summaries = Rc::clone(&self.summaries);
        async move { tasks.drop_unwanted_jobs(&summaries).await }
    }

    fn fetch_jobs(&mut self, context: &mut Context<Self>) {
        if self.fetch != Fetch::Idle {
            self.fetch = Fetch::UnderWayAndStale;
            return;
        }
        // One background slot stays free for the short tasks, where there are several.
        let slots = self.links.services.policy().settings.model.background_slots.get();
        let most = usize::from(slots - 1).max(1);
        if self.summarising.len() >= most || Instant::now() < self.summaries_resume_at {
            return;
        }
        self.fetch = Fetch::UnderWay;
        // One of these may finish during the fetch, and its job must not be taken for a new one.
        let under_way = self.summarising.clone();
        let now = clock::now();
        let expired_at = now.checked_sub(jobs::JOBS_EXPIRE).unwrap_or_default();
        let fetched =
            self.links.services.on_disk(move |store, _| store.due_jobs(now, expired_at, most));
        context.spawn(fetched.into_actor(self).map(move |jobs, this, context| {
            let is_stale = this.fetch == Fetch::UnderWayAndStale;
            this.fetch = Fetch::Idle;
            this.links.services.health.note_for(Area::Store, "fetching queued summaries", &jobs);
            if jobs.is_ok() {
                // Resuming is not tried again, and the jobs come due by themselves.
                this.links.services.health.clear(Area::Store, RESUMING_SUMMARIES);
            }
            let has_model = this.links.services.policy().settings.model.enabled;
            for job in jobs.unwrap_or_default() {
                if has_model && this.summarising.len() < most && !under_way.contains(&job.turn) {
                    this.summarise(job, context);
                }
            }
            if is_stale {
                this.fetch_jobs(context);
            }
        }));
    }

    fn summarise(&mut self, queued: QueuedJob, context: &mut Context<Self>) {
        let turn = queued.turn.clone();
        self.summarising.insert(turn.clone());
        let tasks = Rc::clone(&self.links.tasks);
        let summaries = Rc::clone(&self.summaries);
        let summarised = async move { tasks.summarise_turn(queued, &summaries).await };
        context.spawn(summarised.into_actor(self).map(move |outcome, this, context| {
            this.summarising.remove(&turn);
            match outcome {
                Ok(Outcome::Superseded) => this.summaries_resume_at = Instant::now() + TICK,
                Ok(Outcome::OverBudget) | Err(_) => {
                    this.summaries_resume_at = Instant::now() + PAUSE_WITHOUT_MODEL;
                }
                Ok(_) => {}
            }
            this.fetch_jobs(context);
        }));
    }
}

/// What may have ended while the sidecar was down.
struct Missed {
    first_run_at: Timestamp,
    transcripts: Vec<ToRecord>,
}

fn find_missed(
    memory: &Memory,
    store: &Store,
    policy: &Policy,
    started_at: Timestamp,
) -> Result<Missed> {
    let first_run_at = store.first_run(started_at)?;
    if !store.has_ledger()? {
        adoption::adopt_files(memory, store)?;
    }
    // An older transcript has lost its cursor, and would be read whole at every start.
    let since = first_run_at.max(clock::now().checked_sub(ROWS_KEPT_FOR)?);
    let search = Search { settings: &policy.settings, store, since: Some(since) };
    Ok(Missed { first_run_at, transcripts: catalog::to_record(&search, clock::now())?.transcripts })
}

impl Actor for Scribe {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        let started_at = self.links.services.started_at;
        let missed = self
            .links
            .services
            .in_memory(move |memory, store, policy| find_missed(memory, store, policy, started_at));
        context.wait(missed.into_actor(self).map(|missed, this, context| {
            this.links.services.health.note_for(Area::Store, "finding missed turns", &missed);
            if let Ok(missed) = missed {
                this.first_run_at = missed.first_run_at;
                for ToRecord { spec, is_over } in missed.transcripts {
                    let settled_offset = if is_over { u64::MAX } else { 0 };
                    this.backlog.push(RecordTurns { spec, new_from_offset: None, settled_offset });
                }
            }
            // After a panic, the requests that were waiting here have to be made again.
            this.links.request_reports.do_send(RequestReports);
            this.tick(context);
        }));
    }
}

restarts_afresh!(Scribe);
panics_on_request!(Scribe);

impl Handler<RecordTurns> for Scribe {
    type Result = ();

    fn handle(&mut self, request: RecordTurns, context: &mut Context<Self>) {
        self.summaries.host_envs.borrow_mut().remember(&request.spec);
        self.backlog.push(request);
        self.record_next(context);
    }
}

impl Handler<IsSummaryComing> for Scribe {
    type Result = ResponseActFuture<Self, bool>;

    fn handle(&mut self, message: IsSummaryComing, context: &mut Context<Self>) -> Self::Result {
        let recorded = self.waiters.add();
        self.record_next(context);
        let services = Rc::clone(&self.links.services);
        let turns = message.turns.clone();
        let is_queued = async move {
            let _ = recorded.await;
            let has_job = move |store: &Store, _: &Policy| {
                turns.iter().any(|turn| matches!(store.job_of(turn), Ok(Some(_))))
            };
            services.on_disk(has_job).await
        };
        // A job leaves the store before its goal has reached the block.
        Box::pin(is_queued.into_actor(self).map(move |is_queued, this, _| {
            is_queued || message.turns.iter().any(|turn| this.summarising.contains(turn))
        }))
    }
}

impl Handler<FinishRecording> for Scribe {
    type Result = ResponseActFuture<Self, Result<(), String>>;

    fn handle(&mut self, _: FinishRecording, context: &mut Context<Self>) -> Self::Result {
        let recorded = self.waiters.add();
        self.resume_work(context);
        let tidied = recorded.into_actor(self).then(|_, this, _| this.tidy_up());
        Box::pin(tidied.map(|(), this, _| this.failure().map_or(Ok(()), Err)))
    }
}

impl Handler<PolicyChanged> for Scribe {
    type Result = ();

    /// The change may be what the jobs were put off for, so none waits any longer.
    fn handle(&mut self, _: PolicyChanged, context: &mut Context<Self>) {
        self.summaries_resume_at = Instant::now();
        let made_due = self.links.services.on_disk(|store, _| store.make_jobs_due(clock::now()));
        context.spawn(self.drop_unwanted_jobs().into_actor(self));
        context.spawn(made_due.into_actor(self).map(|made_due, this, context| {
            this.links.services.health.note_for(Area::Store, RESUMING_SUMMARIES, &made_due);
            this.fetch_jobs(context);
        }));
    }
}
