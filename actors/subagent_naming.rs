//! Names the subagents and dispatches that came without a name. A name is never paid for twice.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use actix::prelude::*;
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared};

use super::block_watcher::Watcher;
use super::restart::restarts_afresh;
use super::{Hub, tasks};
use crate::block::tracker::Tracker;
use crate::conversation::Member;
use crate::model::Lane;
use crate::protocol::{Generated, Outcome};
use crate::settings::When;

/// A subagent's description may be written a moment after its transcript.
const WAIT_FOR_FREE_NAME: Duration = Duration::from_secs(3);
const TRIES: u32 = 6;
const REMEMBERED: usize = 10_000;
pub const BACKLOG_BATCH: usize = 20;

/// A block's id, and the handle of one of its subagents or dispatches.
type Key = (String, String);

pub struct SubagentNaming {
    hub: Rc<Hub>,
    /// Those that are waiting for a try, with `true`, or that will get no more.
    offered: HashMap<Key, bool>,
    /// Whoever asks for one of these shares its call.
    under_way: HashMap<Key, Shared<LocalBoxFuture<'static, Generated>>>,
}

message!(Offer(Watcher, Vec<String>));
message!(Name(Watcher, String, Lane) -> Generated);

/// Those that a model would have to name. A workflow gets one name, not one for each member.
pub fn unnamed(tracker: &Tracker) -> impl Iterator<Item = &Member> {
    let roster = &tracker.conversation().roster;
    roster.members().filter(|member| {
        member.dispatch.is_none()
            && member.name.is_none()
            && tracker.model_name_of(member).is_none()
            && roster.task_of(member).is_some()
    })
}

/// Called after each of a watcher's steps. What was there before it watched is backfill, and is left alone.
pub fn offer(hub: &Hub, watcher: &Watcher, tracker: &Tracker) {
    let since = tracker.saved.opened.unwrap_or(hub.started).max(hub.started);
    let live: Vec<String> = unnamed(tracker)
        .filter(|member| !member.was_found || member.first_heard > since)
        .map(|member| member.handle.clone())
        .collect();
    if !live.is_empty() && hub.settings().tasks.names == When::Always {
        hub.naming.do_send(Offer(watcher.clone(), live));
    }
}

impl SubagentNaming {
    pub fn new(hub: Rc<Hub>) -> Self {
        Self { hub, offered: HashMap::new(), under_way: HashMap::new() }
    }

    fn name(
        &mut self,
        watcher: Watcher,
        id: String,
        lane: Lane,
        context: &mut Context<Self>,
    ) -> Shared<LocalBoxFuture<'static, Generated>> {
        let key = (watcher.id.clone(), id.clone());
        if let Some(naming) = self.under_way.get(&key) {
            return naming.clone();
        }
        let naming = tasks::name(Rc::clone(&self.hub), watcher, id, lane).boxed_local().shared();
        self.under_way.insert(key.clone(), naming.clone());
        context.spawn(
            naming
                .clone()
                .into_actor(self)
                .map(move |_, this, _| drop(this.under_way.remove(&key))),
        );
        naming
    }

    fn try_later(&mut self, watcher: Watcher, id: String, tries: u32, context: &mut Context<Self>) {
        context.run_later(WAIT_FOR_FREE_NAME * 3_u32.pow(tries), move |this, context| {
            let naming = this.name(watcher.clone(), id.clone(), Lane::Background, context);
            context.spawn(naming.into_actor(this).map(move |generated, this, context| {
                let is_settled = generated.outcome.is_finished_attempt()
                    || matches!(generated.outcome, Outcome::Cached | Outcome::Gated);
                if is_settled || tries + 1 == TRIES || !watcher.address.connected() {
                    this.offered.insert((watcher.id, id), false);
                } else {
                    this.try_later(watcher, id, tries + 1, context);
                }
            }));
        });
    }
}

impl Actor for SubagentNaming {
    type Context = Context<Self>;
}

restarts_afresh!(SubagentNaming);

impl Handler<Offer> for SubagentNaming {
    type Result = ();

    fn handle(&mut self, Offer(watcher, ids): Offer, context: &mut Context<Self>) {
        if self.offered.len() > REMEMBERED {
            self.offered.retain(|_, is_waiting| *is_waiting);
        }
        for id in ids {
            let key = (watcher.id.clone(), id.clone());
            if !self.offered.contains_key(&key) && self.offered.len() <= REMEMBERED {
                self.offered.insert(key, true);
                self.try_later(watcher.clone(), id, 0, context);
            }
        }
    }
}

impl Handler<Name> for SubagentNaming {
    type Result = ResponseFuture<Generated>;

    fn handle(
        &mut self,
        Name(watcher, id, lane): Name,
        context: &mut Context<Self>,
    ) -> Self::Result {
        Box::pin(self.name(watcher, id, lane, context))
    }
}
