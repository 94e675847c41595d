//! Says when the watch does its work: soon after a change, before a search, and now and then for all files.

use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use actix::prelude::*;
use anyhow::Result;

use super::watch::MemoryWatch;
use crate::actors::file_events::ChangeReceiver;
use crate::actors::health::Area;
use crate::actors::messages::{CatchUpIndex, CheckIndex};
use crate::actors::restart::{panics_on_request, restarts_afresh};
use crate::actors::services::Services;
use crate::memory::Memory;
use crate::memory::index::keeping;

/// An editor's save and an import come as many events, which are taken in together.
const GATHERING: Duration = Duration::from_secs(1);
/// Checking every file waits this many times as long as the last check took.
const REST_PER_CHECK: u32 = 20_000;
const SHORTEST_REST: Duration = Duration::from_secs(5);
const LONGEST_REST: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct Links {
    pub services: Rc<Services>,
}

/// It handles nothing else while work is under way, so the lock is never waited for.
pub struct IndexKeeper {
    links: Links,
    /// `None` until it has started.
    watch: Arc<Mutex<Option<MemoryWatch>>>,
}

impl IndexKeeper {
    pub fn new(links: Links) -> Self {
        Self { links, watch: Arc::default() }
    }

    fn with_watch<T, Work>(&self, work: Work) -> impl Future<Output = T> + use<T, Work>
    where
        T: Send + 'static,
        Work: FnOnce(&mut MemoryWatch, &Memory) -> T + Send + 'static,
    {
        let watch = Arc::clone(&self.watch);
        let home = self.links.services.home.clone();
        self.links.services.in_memory(move |memory, _, _| {
            let mut watch = watch.lock().unwrap_or_else(PoisonError::into_inner);
            work(watch.get_or_insert_with(|| MemoryWatch::new(&home)), memory)
        })
    }

    /// Gives how long it took.
    fn check_everything(&self) -> ResponseActFuture<Self, Duration> {
        let checked = self.with_watch(|watch, memory| {
            let began_at = Instant::now();
            watch.check_everything(memory).map(|()| began_at.elapsed())
        });
        Box::pin(checked.into_actor(self).map(|took, this, _| {
            this.links.services.health.note(Area::Index, &took);
            took.unwrap_or_default()
        }))
    }

    fn check_now_and_later(&mut self, context: &mut Context<Self>) {
        context.wait(self.check_everything().map(|took, this, context| {
            let interval = this.links.services.policy().settings.sweep.interval.0;
            let rest = interval.max(took * REST_PER_CHECK).clamp(SHORTEST_REST, LONGEST_REST);
            context.run_later(rest, Self::check_now_and_later);
        }));
    }

    fn listen(&self, changes: ChangeReceiver, context: &mut Context<Self>) {
        let gathered = async move {
            changes.until_there_are_some().await;
            tokio::time::sleep(GATHERING).await;
            changes
        };
        context.spawn(gathered.into_actor(self).map(|changes, this, context| {
            let taken_in = this.with_watch(MemoryWatch::take_in_changes);
            context.wait(taken_in.into_actor(this).map(|taken_in, this, context| {
                this.report_failure(&taken_in);
                this.listen(changes, context);
            }));
        }));
    }

    /// Work that had nothing to do succeeds, so only a check of everything clears the problem.
    fn report_failure<T>(&self, outcome: &Result<T>) {
        if outcome.is_err() {
            self.links.services.health.note(Area::Index, outcome);
        }
    }
}

impl Actor for IndexKeeper {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        let changes = self.with_watch(|watch, _| watch.changes());
        context.wait(changes.into_actor(self).map(|changes, this, context| {
            this.check_now_and_later(context);
            this.listen(changes, context);
        }));
    }
}

restarts_afresh!(IndexKeeper);
panics_on_request!(IndexKeeper);

impl Handler<CatchUpIndex> for IndexKeeper {
    type Result = AtomicResponse<Self, bool>;

    fn handle(&mut self, message: CatchUpIndex, _: &mut Context<Self>) -> Self::Result {
        let caught_up = self.with_watch(move |watch, memory| {
            let is_ours = message.identity.is_none_or(|meant| meant == keeping::identity(memory));
            Ok(is_ours && watch.catch_up(memory)?)
        });
        AtomicResponse::new(Box::pin(caught_up.into_actor(self).map(|is_current, this, _| {
            this.report_failure(&is_current);
            is_current.unwrap_or(false)
        })))
    }
}

impl Handler<CheckIndex> for IndexKeeper {
    type Result = AtomicResponse<Self, ()>;

    fn handle(&mut self, _: CheckIndex, _: &mut Context<Self>) -> Self::Result {
        AtomicResponse::new(Box::pin(self.check_everything().map(|_took, _, _| ())))
    }
}
