//! One block's cursor and folded conversation. It reads in steps, off the actors' thread.

use std::mem::take;
use std::rc::Rc;
use std::time::Duration;

use actix::prelude::*;
use anyhow::Result;
use tokio::sync::oneshot;
use tracing::Instrument;

use super::blocks::{Changed, Report};
use super::restart::keep_alive;
use super::scribe::Record;
use super::{Hub, subagent_naming, tasks};
use crate::block::follow::{Follower, Scope};
use crate::block::saved::Saved;
use crate::block::tracker::{Hint, Tracker};
use crate::clock;
use crate::protocol::State;
use crate::providers::registry::Registration;
use crate::sources::{Origin, Spec};
use crate::store::Store;
use crate::transcript::Location;

/// Subagents write in bursts, and notify needs a moment to watch a new folder.
const SUBAGENT_DELAY: Duration = Duration::from_millis(50);

/// The handle by which others reach a block.
#[derive(Clone)]
pub struct Watcher {
    pub id: String,
    pub address: Addr<BlockWatcher>,
}

impl Watcher {
    pub fn poke(&self, scope: Scope) {
        self.address.do_send(Poke(scope));
    }

    pub fn tell(&self, news: Tell) {
        self.address.do_send(news);
    }

    /// Waits until what is on disk has been read, and what has changed has been saved.
    pub async fn refresh(&self, scope: Scope) -> Result<(), MailboxError> {
        self.address.send(Refresh(scope)).await?.map_err(|_| MailboxError::Closed)
    }

    /// Looks at the block, or changes it. A change is published and saved.
    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tracker) -> T + Send + 'static,
    ) -> Result<T, MailboxError> {
        self.address.send(With(Box::new(work))).await
    }
}

message!(Poke(Scope));
message!(Refresh(Scope) -> Result<(), oneshot::error::RecvError>);

struct With<T>(Box<dyn FnOnce(&mut Tracker) -> T + Send>);

impl<T: 'static> Message for With<T> {
    type Result = T;
}

/// Each is acted on once the transcript has been read up to then.
pub enum Tell {
    Respecified(Box<Spec>),
    Opened,
    Registered(Registration),
    Hinted(Box<Hint>),
    ProcessEnded,
    Closed,
    /// The session goes on, but not as this block.
    Dropped,
    ReportAgain,
    /// What is masked has changed.
    Reread,
    /// Blocks has let go of it: stop, once everything is saved.
    Retire,
}

impl Message for Tell {
    type Result = ();
}

pub struct BlockWatcher {
    hub: Rc<Hub>,
    tracker: Tracker,
    /// Away during a step.
    follower: Option<Follower>,
    wanted: Option<Scope>,
    wanted_soon: Option<Scope>,
    news: Vec<Tell>,
    waiters: Vec<oneshot::Sender<()>>,
    stored: Option<Saved>,
    reported: Option<Report>,
    /// What the Scribe was last asked for, and at which turn.
    recorded: Option<(Record, Option<u64>)>,
    /// How much of the transcript was there when it was taken up.
    found_size: Option<u64>,
    /// A timer that was set under an earlier number is void.
    timer: u64,
    is_loaded: bool,
    starts_afresh: bool,
    is_dropped: bool,
    is_retired: bool,
}

impl BlockWatcher {
    pub fn launch(hub: &Rc<Hub>, spec: Spec, news: Vec<Tell>) -> Watcher {
        let context = Context::new();
        let watcher = Watcher { id: spec.id.clone(), address: context.address() };
        let span = tracing::info_span!(parent: None, "block", id = %spec.id);
        keep_alive(hub, context, Self::new(Rc::clone(hub), Tracker::of(spec), news), span);
        watcher
    }

    fn new(hub: Rc<Hub>, tracker: Tracker, news: Vec<Tell>) -> Self {
        let (follower, wanted, wanted_soon, waiters, stored, reported) = Default::default();
        Self {
            hub,
            tracker,
            follower,
            wanted,
            wanted_soon,
            news,
            waiters,
            stored,
            reported,
            recorded: None,
            found_size: None,
            timer: 0,
            is_loaded: false,
            starts_afresh: false,
            is_dropped: false,
            is_retired: false,
        }
    }

    fn handle_to_self(&self, context: &Context<Self>) -> Watcher {
        Watcher { id: self.tracker.spec().id.clone(), address: context.address() }
    }

    /// Whether its session was written to after the sidecar started, and only then discovered.
    fn is_newborn(&self) -> bool {
        self.tracker.spec().origin == Origin::Discovered
            && self.tracker.reading.stat.is_some_and(|stat| stat.modified > self.hub.started)
    }

    fn want(&mut self, scope: Scope, context: &mut Context<Self>) {
        self.wanted = self.wanted.max(Some(scope));
        self.step(context);
    }

    fn step(&mut self, context: &mut Context<Self>) {
        let Some(mut follower) = self.follower.take_if(|_| self.wanted.is_some()) else { return };
        let (scope, waiters, news) =
            (self.wanted.take().unwrap_or_default(), take(&mut self.waiters), take(&mut self.news));
        if take(&mut self.starts_afresh) {
            follower = Follower::default();
        }
        let (saved, stored) = (self.tracker.storable(&self.hub.settings()), self.stored.clone());
        let work = self.hub.on_disk(move |store, settings| {
            let kept = (stored.as_ref() != Some(&saved)).then(|| save(&saved, store));
            (Tracker::fetch(&saved, &mut follower, scope, store, settings), follower, saved, kept)
        });
        let stepped =
            work.into_actor(self).map(move |(fetched, follower, saved, kept), this, context| {
                kept.inspect(|kept| this.hub.health.note("store", kept))
                    .filter(Result::is_ok)
                    .inspect(|_| this.stored = Some(saved));
                let before = (this.tracker.saved.clone(), this.tracker.state());
                let step = this.tracker.absorb(fetched);
                if step.attached || this.found_size.is_none() {
                    this.found_size = Some(this.tracker.reading.offset);
                }
                let (more, is_first) = (step.more, this.reported.is_none());
                // A process's end is not acted on before its last words have been read.
                if more {
                    this.news.splice(..0, news);
                } else {
                    news.into_iter().for_each(|news| this.take_in(news));
                }
                if is_first && !this.is_newborn() {
                    // What was finished before anybody watched starts no task.
                    this.tracker.settle(clock::now(), &this.hub.settings());
                    this.tracker.take_finished_turn();
                }
                let watcher = this.handle_to_self(context);
                step.happenings
                    .into_iter()
                    .for_each(|happening| tasks::react_soon(&this.hub, &watcher, happening));
                subagent_naming::offer(&this.hub, &watcher, &this.tracker);
                this.publish(before.1, context);
                if more || this.tracker.saved != before.0 {
                    this.wanted = this.wanted.max(Some(Scope::Transcript));
                    this.waiters.extend(waiters);
                } else {
                    super::wake(waiters);
                }
                this.follower = Some(follower);
                if this.is_retired && this.wanted.is_none() {
                    context.stop();
                }
                this.step(context);
            });
        if self.reported.is_none() {
            context.wait(stepped);
        } else {
            context.spawn(stepped);
        }
    }

    fn take_in(&mut self, news: Tell) {
        let now = clock::now();
        match news {
            Tell::Respecified(spec) => self.tracker.respecify(*spec),
            Tell::Opened => {
                (self.tracker.saved.opened, self.tracker.saved.closed) = (Some(now), false)
            }
            Tell::Registered(registration) => self.tracker.register(registration, now),
            Tell::Hinted(hint) => self.tracker.take_hint(*hint),
            Tell::ProcessEnded => self.tracker.process_ended(now),
            Tell::Closed => self.tracker.saved.closed = true,
            Tell::Reread => self.starts_afresh = true,
            Tell::Dropped => self.is_dropped = true,
            Tell::ReportAgain => (self.reported, self.recorded) = (None, None),
            Tell::Retire => self.is_retired = true,
        }
    }

    /// Whenever a turn may have finished: a new one has begun, or none is open.
    fn ask_scribe(&mut self) {
        let (tracker, conversation) = (&self.tracker, self.tracker.conversation());
        let settled_to =
            conversation.moved_at.filter(|_| !tracker.is_turn_open()).map_or(0, |last| last + 1);
        // A fork's file starts empty and is then filled with old history.
        let new_from =
            self.found_size.filter(|size| *size > 0 || tracker.spec().origin == Origin::Host);
        let asked =
            (Record { spec: tracker.spec().clone(), new_from, settled_to }, conversation.turn_at);
        if tracker.reading.head.is_some()
            && !self.is_dropped
            && self.recorded.as_ref() != Some(&asked)
        {
            self.hub.scribe.do_send(asked.0.clone());
            self.recorded = Some(asked);
        }
    }

    fn publish(&mut self, was: State, context: &mut Context<Self>) {
        let (now, settings) = (clock::now(), self.hub.settings());
        self.timer += 1;
        if let Some(wait) = self.tracker.settle(now, &settings) {
            let timer = self.timer;
            context.run_later(wait, move |this, context| {
                if this.timer == timer {
                    this.want(Scope::Transcript, context);
                }
            });
        }
        let mut block = self.tracker.block(now, &settings);
        if self.is_dropped {
            block.state = State::Ended;
        }
        if block.state != was {
            tracing::debug!(state = %block.state, "changed");
        }
        if block.state != State::Ended {
            let watcher = self.handle_to_self(context);
            if self.tracker.take_finished_turn() {
                tasks::suggest_soon(&self.hub, &watcher);
            }
            if block.continued
                && self.tracker.began > Some(self.hub.started)
                && self.reported.as_ref().is_none_or(|report| !report.block.continued)
            {
                tasks::note_soon(&self.hub, &watcher);
            }
        }
        self.ask_scribe();
        let is_hosted = self.tracker.spec().origin != Origin::Discovered;
        let is_over = block.state == State::Ended && (!is_hosted || self.tracker.saved.closed);
        let report = Report {
            block,
            session: self.tracker.conversation().context.session.clone(),
            process: self.tracker.process,
            is_over,
        };
        if self.reported.as_ref() != Some(&report) && !self.is_retired {
            self.hub.blocks.do_send(Changed(report.clone(), self.tracker.reading.stat));
            self.reported = Some(report);
        }
    }
}

fn save(saved: &Saved, store: &Store) -> Result<()> {
    let (spec, is_hosts) = (&saved.spec, saved.spec.origin == Origin::Host);
    if let Some(key) = spec.transcript.as_ref().map(Location::key) {
        store.await_hidden_inputs_in(&spec.id, &key)?;
    }
    store.save_block(&spec.id, is_hosts, saved)
}

impl Actor for BlockWatcher {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        let spec = (!self.is_loaded).then(|| self.tracker.spec().clone());
        let load = self.hub.on_disk(move |store, _| spec.map(|spec| Tracker::load(spec, store)));
        context.wait(load.in_current_span().into_actor(self).map(|loaded, this, context| {
            match loaded {
                Some(Ok(tracker)) => this.tracker = tracker,
                Some(failed) => this.hub.health.note("store", &failed),
                None => {}
            }
            (this.is_loaded, this.follower) = (true, Some(Follower::default()));
            this.want(Scope::Everything, context);
        }));
    }
}

impl Supervised for BlockWatcher {
    /// The transcript is read afresh. What the host, the registry and the user said is kept.
    fn restarting(&mut self, _: &mut Context<Self>) {
        let (is_loaded, is_retired) = (self.is_loaded, self.is_retired);
        *self = Self {
            is_loaded,
            is_retired,
            ..Self::new(Rc::clone(&self.hub), take(&mut self.tracker), take(&mut self.news))
        };
    }
}

impl Handler<Poke> for BlockWatcher {
    type Result = ();

    fn handle(&mut self, Poke(scope): Poke, context: &mut Context<Self>) {
        if scope == Scope::Transcript {
            return self.want(scope, context);
        }
        if self.wanted_soon.is_none() {
            context.run_later(SUBAGENT_DELAY, |this, context| {
                let scope = this.wanted_soon.take().unwrap_or_default();
                this.want(scope, context);
            });
        }
        self.wanted_soon = self.wanted_soon.max(Some(scope));
    }
}

impl Handler<Refresh> for BlockWatcher {
    type Result = ResponseFuture<Result<(), oneshot::error::RecvError>>;

    fn handle(&mut self, Refresh(scope): Refresh, context: &mut Context<Self>) -> Self::Result {
        let (done, answer) = oneshot::channel();
        self.waiters.push(done);
        self.want(self.wanted_soon.unwrap_or_default().max(scope), context);
        Box::pin(answer)
    }
}

impl Handler<Tell> for BlockWatcher {
    type Result = ();

    fn handle(&mut self, news: Tell, context: &mut Context<Self>) {
        match news {
            // These say what to read, so they cannot wait for the read.
            Tell::Respecified(_) | Tell::Reread => self.take_in(news),
            news => self.news.push(news),
        }
        self.want(Scope::Transcript, context);
    }
}

impl<T: 'static> Handler<With<T>> for BlockWatcher {
    type Result = MessageResult<With<T>>;

    fn handle(&mut self, With(work): With<T>, context: &mut Context<Self>) -> Self::Result {
        let (was, saved) = (self.tracker.state(), self.tracker.saved.clone());
        let result = work(&mut self.tracker);
        self.publish(was, context);
        if self.tracker.saved != saved {
            self.want(Scope::Transcript, context);
        }
        MessageResult(result)
    }
}
