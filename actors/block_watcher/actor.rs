//! One block's tracker and follower. It reads in steps, off the actors' thread, and reports each change.

use std::mem::{replace, take};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use tracing::Instrument;

use super::row::Row;
use super::step::{StepDone, Stepper};
use super::telling::{Links, Teller};
use crate::actors::block_rows::RETRY_AFTER;
use crate::actors::messages::{BlockHandle, BlockNews, CatchUp, EditBlock, GetTracker};
use crate::actors::restart::{keep_alive, panics_on_request};
use crate::actors::waiters::Waiters;
use crate::block::{Loaded, ReadResult, Scope, Tracker};
use crate::clock;
use crate::protocol::State;
use crate::sources::Spec;

/// Subagents write in bursts, and notify needs a moment to watch a new folder.
const SUBAGENT_DELAY: Duration = Duration::from_millis(50);

/// What the next step has to do.
#[derive(Default)]
struct NextStep {
    /// `None` if no step is needed.
    scope: Option<Scope>,
    /// Each is acted on once the transcript has been read up to the time that it came.
    news: Vec<BlockNews>,
    waiters: Waiters,
}

pub struct BlockWatcher {
    links: Rc<Links>,
    handle: Arc<BlockHandle>,
    tracker: Tracker,
    row: Row,
    teller: Teller,
    /// `None` while a step has it on another thread, and before the block is loaded.
    stepper: Option<Stepper>,
    next: NextStep,
    /// What to read when the subagent delay is over.
    delayed_scope: Option<Scope>,
    /// A timer for the state machine that was set under an earlier number is void.
    timer_number: u64,
    is_retry_planned: bool,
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
            teller: Teller::new(Rc::clone(&links), Arc::clone(&handle)),
            links,
            handle,
            tracker,
            row: Row::Unread,
            stepper: None,
            next: NextStep { news, ..NextStep::default() },
            delayed_scope: None,
            timer_number: 0,
            is_retry_planned: false,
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

    /// Only one step runs at a time.
    fn begin_step(&mut self, context: &mut Context<Self>) {
        let Some(scope) = self.next.scope else { return };
        let Some(mut stepper) = self.stepper.take() else { return };
        let NextStep { news, waiters, .. } = take(&mut self.next);
        if take(&mut self.must_reread) {
            stepper = Stepper::default();
        }
        let services = &self.links.services;
        let block = self.tracker.storable(&services.policy());
        let work =
            services.on_disk(move |store, policy| stepper.step(&block, scope, store, policy));
        let stepped = work
            .into_actor(self)
            .map(|done, this, context| this.end_step(done, news, waiters, context));
        // Until there has been a report, there is nothing to answer anybody from.
        if self.teller.has_reported() {
            context.spawn(stepped);
        } else {
            context.wait(stepped);
        }
    }

    fn end_step(
        &mut self,
        done: StepDone,
        news: Vec<BlockNews>,
        waiters: Waiters,
        context: &mut Context<Self>,
    ) {
        match done.read {
            Ok(read) => self.take_read(read, news, waiters, context),
            Err(error) => self.go_on_unread(&error, news, waiters, context),
        }
        self.stepper = Some(done.stepper);
        if self.is_retired && self.next.scope.is_none() {
            self.links.services.block_rows.forget_load_failure(&self.handle.id);
            context.stop();
        }
        self.begin_step(context);
    }

    /// The store kept the transcript from being read. What others say of the block still counts.
    fn go_on_unread(
        &mut self,
        error: &anyhow::Error,
        news: Vec<BlockNews>,
        mut waiters: Waiters,
        context: &mut Context<Self>,
    ) {
        tracing::warn!("the transcript is not read yet: {error:#}");
        for item in news {
            self.act_on(item);
        }
        self.publish(context);
        waiters.wake();
        if !self.is_retry_planned {
            self.is_retry_planned = true;
            context.run_later(RETRY_AFTER, |this, context| {
                this.is_retry_planned = false;
                this.read(Scope::Everything, context);
            });
        }
    }

    fn take_read(
        &mut self,
        read: ReadResult,
        news: Vec<BlockNews>,
        mut waiters: Waiters,
        context: &mut Context<Self>,
    ) {
        let policy = self.links.services.policy();
        let step = self.tracker.absorb(read, &policy);
        if step.has_attached || self.teller.found_offset.is_none() {
            self.teller.found_offset = Some(self.tracker.reading().offset);
        }
        if step.has_attached {
            self.teller.forget_what_was_asked_to_record();
        }
        let is_first_step = !self.teller.has_reported();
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
            self.links.tasks.start_for_trigger(&self.handle, &self.tracker, trigger);
        }
        self.teller.offer_for_naming(&self.tracker);
        self.publish(context);

        if step.has_more {
            self.next.scope = self.next.scope.max(Some(Scope::Transcript));
            self.next.waiters.append(waiters);
        } else {
            waiters.wake();
        }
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
            BlockNews::ReportAgain => self.teller.forget_what_was_told(),
            BlockNews::Swept => {
                self.links.tasks.start_title_recovery(&self.handle, &mut self.tracker);
            }
            BlockNews::FilesChanged(scope) => self.next.scope = self.next.scope.max(Some(scope)),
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
            self.teller.start_due_tasks(&mut self.tracker, &block);
        }
        self.row.save_if_changed(&self.tracker, &self.links.services);
        if !self.is_dropped {
            self.teller.ask_to_record(&self.tracker);
        }
        if !self.is_retired {
            self.teller.report(&self.tracker, block);
        }
    }

    fn load(&self) -> impl ActorFuture<Self, Output = Option<Loaded>> + use<> {
        let load = Rc::clone(&self.links.services.block_rows).load(self.tracker.spec().clone());
        load.in_current_span().into_actor(self)
    }

    fn load_again(&mut self, context: &mut Context<Self>) {
        context.spawn(self.load().map(|loaded, this, context| {
            if loaded.is_some() {
                // The row says which subagents are hidden, and that is looked at on attaching.
                this.must_reread = true;
                this.row.take_load(loaded, &mut this.tracker);
                this.read(Scope::Everything, context);
            }
            this.plan_load_if_failed(context);
        }));
    }

    fn plan_load_if_failed(&self, context: &mut Context<Self>) {
        if matches!(self.row, Row::FailedToLoad { .. }) {
            context.run_later(RETRY_AFTER, Self::load_again);
        }
    }

    fn start_reading(&mut self, context: &mut Context<Self>) {
        self.plan_load_if_failed(context);
        self.stepper = Some(Stepper::default());
        self.read(Scope::Everything, context);
    }
}

impl Actor for BlockWatcher {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        if !matches!(self.row, Row::Unread) {
            self.start_reading(context);
            return;
        }
        context.wait(self.load().map(|loaded, this, context| {
            this.row.take_load(loaded, &mut this.tracker);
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
        let row = replace(&mut self.row, Row::Unread);
        *self = Self { row, is_retired: self.is_retired, ..fresh };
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
        let rows = Rc::clone(&self.links.services.block_rows);
        let handle = Arc::clone(&self.handle);
        Box::pin(async move {
            caught_up.await.map_err(|_| MailboxError::Closed)?;
            rows.wait_unless_locked(&handle.id).await;
            Ok(())
        })
    }
}

impl Handler<EditBlock> for BlockWatcher {
    type Result = ();

    fn handle(&mut self, message: EditBlock, context: &mut Context<Self>) {
        self.row.note_edit(&message.edit);
        self.tracker.edit(message.edit);
        self.publish(context);
    }
}

impl Handler<GetTracker> for BlockWatcher {
    type Result = MessageResult<GetTracker>;

    fn handle(&mut self, _: GetTracker, _: &mut Context<Self>) -> Self::Result {
        MessageResult(Arc::new(self.tracker.clone()))
    }
}
