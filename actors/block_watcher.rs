//! One block's tracker and follower. It reads in steps, off the actors' thread, and reports each change.

use std::mem::take;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use anyhow::Result;
use tracing::Instrument;

use super::health::Area;
use super::messages::{
    BlockChanged, BlockHandle, BlockNews, BlockReport, CatchUp, EditBlock, GetTracker,
    OfferForNaming, RecordTurns,
};
use super::restart::{keep_alive, panics_on_request};
use super::services::Services;
use super::tasks::Tasks;
use super::waiters::Waiters;
use crate::block::{Follower, ReadResult, Saved, Scope, Tracker};
use crate::clock;
use crate::protocol::{Block, Purpose, State};
use crate::sources::{Origin, Spec};

/// Subagents write in bursts, and notify needs a moment to watch a new folder.
const SUBAGENT_DELAY: Duration = Duration::from_millis(50);

/// All watchers share one of these.
pub struct Links {
    pub services: Rc<Services>,
    pub tasks: Rc<Tasks>,
    pub reports: Recipient<BlockChanged>,
    pub scribe: Recipient<RecordTurns>,
    pub naming: Recipient<OfferForNaming>,
}

/// What the next step has to do.
#[derive(Default)]
struct NextStep {
    /// `None` if no step is needed.
    scope: Option<Scope>,
    /// Each is acted on once the transcript has been read up to the time that it came.
    news: Vec<BlockNews>,
    waiters: Waiters,
}

/// What comes back from the disk.
struct StepDone {
    follower: Follower,
    read: ReadResult,
    /// `None` if nothing had changed since the last save.
    saved: Option<Result<Saved>>,
}

/// What the Scribe was last asked for, and during which turn.
#[derive(PartialEq)]
struct AskedToRecord {
    request: RecordTurns,
    turn_offset: Option<u64>,
}

pub struct BlockWatcher {
    links: Rc<Links>,
    handle: Arc<BlockHandle>,
    tracker: Tracker,
    /// `None` while a step has it on another thread, and before the block is loaded.
    follower: Option<Follower>,
    next: NextStep,
    /// What to read when the subagent delay is over.
    delayed_scope: Option<Scope>,
    last_saved: Option<Saved>,
    last_report: Option<BlockReport>,
    last_asked_to_record: Option<AskedToRecord>,
    /// How much of the transcript was there when it was taken up.
    found_offset: Option<u64>,
    /// A timer for the state machine that was set under an earlier number is void.
    timer_number: u64,
    is_loaded: bool,
    must_reread: bool,
    is_dropped: bool,
    is_retired: bool,
}

impl BlockWatcher {
    pub fn launch(links: &Rc<Links>, spec: Spec, news: Vec<BlockNews>) -> Arc<BlockHandle> {
        let context: Context<Self> = Context::new();
        let handle = Arc::new(BlockHandle {
            id: spec.id.clone(),
            news: context.address().recipient(),
            catch_up: context.address().recipient(),
            edits: context.address().recipient(),
            tracker: context.address().recipient(),
            #[cfg(debug_assertions)]
            panic: context.address().recipient(),
        });
        let span = tracing::info_span!(parent: None, "block", id = %spec.id);
        let watcher = Self::new(Rc::clone(links), Arc::clone(&handle), Tracker::new(spec), news);
        keep_alive(&links.services, context, watcher, span);
        handle
    }

    fn new(
        links: Rc<Links>,
        handle: Arc<BlockHandle>,
        tracker: Tracker,
        news: Vec<BlockNews>,
    ) -> Self {
        Self {
            links,
            handle,
            tracker,
            follower: None,
            next: NextStep { news, ..NextStep::default() },
            delayed_scope: None,
            last_saved: None,
            last_report: None,
            last_asked_to_record: None,
            found_offset: None,
            timer_number: 0,
            is_loaded: false,
            must_reread: false,
            is_dropped: false,
            is_retired: false,
        }
    }

    fn read(&mut self, scope: Scope, context: &mut Context<Self>) {
        self.next.scope = self.next.scope.max(Some(scope));
        self.begin_step(context);
    }

    fn read_after_delay(&mut self, scope: Scope, context: &mut Context<Self>) {
        if self.delayed_scope.is_none() {
            context.run_later(SUBAGENT_DELAY, |this, context| {
                let scope = this.delayed_scope.take().unwrap_or_default();
                this.read(scope, context);
            });
        }
        self.delayed_scope = self.delayed_scope.max(Some(scope));
    }

    /// A step saves what has changed, and then reads. Only one runs at a time.
    fn begin_step(&mut self, context: &mut Context<Self>) {
        let Some(scope) = self.next.scope else { return };
        let Some(mut follower) = self.follower.take() else { return };
        let NextStep { news, waiters, .. } = take(&mut self.next);
        if take(&mut self.must_reread) {
            follower = Follower::default();
        }
        let block = self.tracker.storable(&self.links.services.policy());
        let needs_saving = self.last_saved.as_ref() != Some(&block);
        let work = self.links.services.on_disk(move |store, policy| {
            let saved =
                if needs_saving { Some(block.save(store).map(|()| block.clone())) } else { None };
            let read = follower.read(&block, scope, store, policy);
            StepDone { follower, read, saved }
        });
        let stepped = work
            .into_actor(self)
            .map(|done, this, context| this.end_step(done, news, waiters, context));
        // Until there has been a report, there is nothing to answer anybody from.
        if self.last_report.is_none() {
            context.wait(stepped);
        } else {
            context.spawn(stepped);
        }
    }

    fn end_step(
        &mut self,
        done: StepDone,
        news: Vec<BlockNews>,
        mut waiters: Waiters,
        context: &mut Context<Self>,
    ) {
        if let Some(saved) = done.saved {
            self.links.services.health.note(Area::Store, &saved);
            self.last_saved = saved.ok();
        }
        let policy = self.links.services.policy();
        let saved_before = self.tracker.saved().clone();
        let step = self.tracker.absorb(done.read, &policy);
        if step.has_attached || self.found_offset.is_none() {
            self.found_offset = Some(self.tracker.reading().offset);
        }
        let is_first_step = self.last_report.is_none();
        if step.has_more {
            self.next.news.splice(..0, news);
        } else {
            for item in news {
                self.act_on(item);
            }
        }
        if is_first_step && !self.was_written_since_start() {
            // What was finished before anybody watched starts no task.
            self.tracker.settle(clock::now(), &policy);
            self.tracker.take_finished_turn();
        }
        for trigger in step.triggers {
            self.links.tasks.start_for_trigger(&self.handle, trigger);
        }
        self.offer_for_naming();
        self.publish(context);

        if step.has_more || *self.tracker.saved() != saved_before {
            self.next.scope = self.next.scope.max(Some(Scope::Transcript));
            self.next.waiters.append(waiters);
        } else {
            waiters.wake();
        }
        self.follower = Some(done.follower);
        if self.is_retired && self.next.scope.is_none() {
            context.stop();
        }
        self.begin_step(context);
    }

    /// A session that began while the sidecar ran is discovered only after its first lines are written.
    fn was_written_since_start(&self) -> bool {
        let written_at = self.tracker.reading().stat.map(|stat| stat.modified);
        self.tracker.spec().is_discovered() && written_at > Some(self.links.services.started_at)
    }

    fn act_on(&mut self, news: BlockNews) {
        match news {
            BlockNews::Signal(signal) => self.tracker.signal(signal, clock::now()),
            BlockNews::Respecified(spec) => self.tracker.respecify(*spec),
            BlockNews::Reread => self.must_reread = true,
            BlockNews::Dropped => self.is_dropped = true,
            BlockNews::Retire => self.is_retired = true,
            BlockNews::ReportAgain => {
                self.last_report = None;
                self.last_asked_to_record = None;
            }
            BlockNews::Swept => {
                self.links.tasks.start_title_recovery(&self.handle, &mut self.tracker);
            }
            BlockNews::FilesChanged(scope) => self.next.scope = self.next.scope.max(Some(scope)),
        }
    }

    /// The subagents that were there before this watched are left to `task.name_backlog`.
    fn offer_for_naming(&self) {
        let started_at = self.links.services.started_at;
        let watched_since =
            self.tracker.saved().life.opened_at.map_or(started_at, |at| at.max(started_at));
        let new = self
            .tracker
            .unnamed()
            .filter(|member| !member.was_found || member.first_heard_at > watched_since);
        let keys: Vec<String> = new.map(|member| member.handle.clone()).collect();
        if !keys.is_empty() && self.links.tasks.is_automatic(Purpose::SubagentName) {
            self.links.naming.do_send(OfferForNaming { block: Arc::clone(&self.handle), keys });
        }
    }

    /// Works out the block as it is now, and tells everybody whom that concerns.
    fn publish(&mut self, context: &mut Context<Self>) {
        let now = clock::now();
        let policy = self.links.services.policy();
        let state_before = self.tracker.state();
        self.timer_number += 1;
        if let Some(wait) = self.tracker.settle(now, &policy) {
            let timer_number = self.timer_number;
            context.run_later(wait, move |this, context| {
                if this.timer_number == timer_number {
                    this.read(Scope::Transcript, context);
                }
            });
        }
        let mut block = self.tracker.view(now, &policy);
        if self.is_dropped {
            block.state = State::Ended;
        }
        if block.state != state_before {
            tracing::debug!(state = %block.state, "changed");
        }
        if block.state != State::Ended {
            self.start_due_tasks(&block);
        }
        self.ask_to_record();
        self.report(block);
    }

    fn start_due_tasks(&mut self, block: &Block) {
        if self.tracker.take_finished_turn() {
            self.links.tasks.start_suggestion(&self.handle);
        }
        let was_continued = self.last_report.as_ref().is_some_and(|report| report.block.continued);
        let was_resumed_since_start =
            self.tracker.began_at() > Some(self.links.services.started_at);
        if block.continued && !was_continued && was_resumed_since_start {
            self.links.tasks.start_continued_note(&self.handle);
        }
    }

    /// Whenever a turn may have finished: a new one has begun, or none is open.
    fn ask_to_record(&mut self) {
        let tracker = &self.tracker;
        if tracker.reading().head.is_none() || self.is_dropped {
            return;
        }
        let offsets = tracker.conversation().offsets;
        let settled_offset = match offsets.moved {
            Some(last_offset) if !tracker.is_turn_open() => last_offset + 1,
            _ => 0,
        };
        // A fork's file starts empty and is then filled with old history, which is not new.
        let is_hosts = tracker.spec().origin == Origin::Host;
        let new_from_offset = self.found_offset.filter(|offset| *offset > 0 || is_hosts);
        let request = RecordTurns { spec: tracker.spec().clone(), new_from_offset, settled_offset };
        let asked = AskedToRecord { request, turn_offset: offsets.turn };
        if self.last_asked_to_record.as_ref() != Some(&asked) {
            self.links.scribe.do_send(asked.request.clone());
            self.last_asked_to_record = Some(asked);
        }
    }

    fn report(&mut self, block: Block) {
        let tracker = &self.tracker;
        let may_be_dropped = tracker.spec().is_discovered() || tracker.saved().life.is_closed;
        let report = BlockReport {
            is_over: block.state == State::Ended && may_be_dropped,
            session: tracker.session().map(str::to_owned),
            process: tracker.process(),
            block,
        };
        if self.last_report.as_ref() != Some(&report) && !self.is_retired {
            let transcript_stat = tracker.reading().stat;
            self.links.reports.do_send(BlockChanged { report: report.clone(), transcript_stat });
            self.last_report = Some(report);
        }
    }

    fn start_reading(&mut self, context: &mut Context<Self>) {
        self.is_loaded = true;
        self.follower = Some(Follower::default());
        self.read(Scope::Everything, context);
    }
}

impl Actor for BlockWatcher {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        if self.is_loaded {
            self.start_reading(context);
            return;
        }
        let spec = self.tracker.spec().clone();
        let load =
            self.links.services.on_disk(move |store, _| Saved::load(spec, store, clock::now()));
        context.wait(load.in_current_span().into_actor(self).map(|loaded, this, context| {
            match loaded {
                Ok(loaded) => this.tracker = Tracker::resuming(loaded),
                Err(_) => this.links.services.health.note(Area::Store, &loaded),
            }
            this.start_reading(context);
        }));
    }
}

impl Supervised for BlockWatcher {
    /// The transcript is read afresh. What the host, the registry and the user said is kept.
    fn restarting(&mut self, _: &mut Context<Self>) {
        let tracker = take(&mut self.tracker);
        let news = take(&mut self.next.news);
        let fresh = Self::new(Rc::clone(&self.links), Arc::clone(&self.handle), tracker, news);
        *self = Self { is_loaded: self.is_loaded, is_retired: self.is_retired, ..fresh };
    }
}

panics_on_request!(BlockWatcher);

impl Handler<BlockNews> for BlockWatcher {
    type Result = ();

    fn handle(&mut self, news: BlockNews, context: &mut Context<Self>) {
        match news {
            BlockNews::FilesChanged(Scope::Transcript) => self.read(Scope::Transcript, context),
            BlockNews::FilesChanged(scope) => self.read_after_delay(scope, context),
            // The sweep has only just had the transcript read.
            BlockNews::Swept => self.act_on(news),
            // These say what to read, so they cannot wait for the read.
            BlockNews::Respecified(_) | BlockNews::Reread => {
                self.act_on(news);
                self.read(Scope::Transcript, context);
            }
            BlockNews::Signal(_)
            | BlockNews::Dropped
            | BlockNews::ReportAgain
            | BlockNews::Retire => {
                self.next.news.push(news);
                self.read(Scope::Transcript, context);
            }
        }
    }
}

impl Handler<CatchUp> for BlockWatcher {
    type Result = ResponseFuture<Result<(), MailboxError>>;

    fn handle(&mut self, message: CatchUp, context: &mut Context<Self>) -> Self::Result {
        let caught_up = self.next.waiters.add();
        self.read(message.scope.max(self.delayed_scope.unwrap_or_default()), context);
        Box::pin(async { caught_up.await.map_err(|_| MailboxError::Closed) })
    }
}

impl Handler<EditBlock> for BlockWatcher {
    type Result = ();

    fn handle(&mut self, message: EditBlock, context: &mut Context<Self>) {
        let saved_before = self.tracker.saved().clone();
        self.tracker.edit(message.edit);
        self.publish(context);
        if *self.tracker.saved() != saved_before {
            self.read(Scope::Transcript, context);
        }
    }
}

impl Handler<GetTracker> for BlockWatcher {
    type Result = MessageResult<GetTracker>;

    fn handle(&mut self, _: GetTracker, _: &mut Context<Self>) -> Self::Result {
        MessageResult(Arc::new(self.tracker.clone()))
    }
}
