//! Names the subagents and dispatches that came without a name. A name is never paid for twice.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared};

use super::messages::{BlockHandle, NameNow, OfferForNaming};
use super::restart::panics_on_request;
use super::tasks::Tasks;
use crate::model::{Lane, TaskResult};
use crate::protocol::Outcome;

/// A subagent's own description may be written a moment after its transcript.
const FIRST_WAIT: Duration = Duration::from_secs(3);
const WAIT_GROWTH: u32 = 3;
const MOST_TRIES: u32 = 6;
const MOST_REMEMBERED: usize = 10_000;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Subject {
    block: String,
    /// The handle of a subagent or a dispatch.
    key: String,
}

#[derive(PartialEq)]
enum Offer {
    AwaitsTry,
    GetsNoMoreTries,
}

type SharedCall = Shared<LocalBoxFuture<'static, TaskResult>>;

pub struct SubagentNaming {
    tasks: Rc<Tasks>,
    offers: HashMap<Subject, Offer>,
    /// Whoever asks for one of these shares its call.
    under_way: HashMap<Subject, SharedCall>,
}

impl SubagentNaming {
    pub fn new(tasks: Rc<Tasks>) -> Self {
        Self { tasks, offers: HashMap::new(), under_way: HashMap::new() }
    }

    fn name(&mut self, request: NameNow, context: &mut Context<Self>) -> SharedCall {
        let NameNow { block, key, lane } = request;
        let subject = Subject { block: block.id.clone(), key: key.clone() };
        if let Some(call) = self.under_way.get(&subject) {
            return call.clone();
        }
        let tasks = Rc::clone(&self.tasks);
        let call = async move { tasks.name(&block, key, lane).await }.boxed_local().shared();
        self.under_way.insert(subject.clone(), call.clone());
        context.spawn(call.clone().into_actor(self).map(move |_, this, _| {
            this.under_way.remove(&subject);
        }));
        call
    }

    fn try_later(
        block: Arc<BlockHandle>,
        key: String,
        tries_made: u32,
        context: &mut Context<Self>,
    ) {
        context.run_later(FIRST_WAIT * WAIT_GROWTH.pow(tries_made), move |this, context| {
            let request =
                NameNow { block: Arc::clone(&block), key: key.clone(), lane: Lane::Background };
            let named = this.name(request, context).into_actor(this);
            context.spawn(named.map(move |result, this, context| {
                let tries_made = tries_made + 1;
                if is_settled(result.outcome) || tries_made == MOST_TRIES || !block.news.connected()
                {
                    this.offers
                        .insert(Subject { block: block.id.clone(), key }, Offer::GetsNoMoreTries);
                } else {
                    Self::try_later(block, key, tries_made, context);
                }
            }));
        });
    }
}

fn is_settled(outcome: Outcome) -> bool {
    outcome.is_finished_attempt() || matches!(outcome, Outcome::Cached | Outcome::Gated)
}

impl Actor for SubagentNaming {
    type Context = Context<Self>;
}

impl Supervised for SubagentNaming {
    fn restarting(&mut self, _: &mut Context<Self>) {
        *self = Self::new(Rc::clone(&self.tasks));
    }
}

panics_on_request!(SubagentNaming);

impl Handler<OfferForNaming> for SubagentNaming {
    type Result = ();

    fn handle(&mut self, offer: OfferForNaming, context: &mut Context<Self>) {
        if self.offers.len() > MOST_REMEMBERED {
            self.offers.retain(|_, offer| *offer == Offer::AwaitsTry);
        }
        for key in offer.keys {
            let subject = Subject { block: offer.block.id.clone(), key: key.clone() };
            if !self.offers.contains_key(&subject) && self.offers.len() <= MOST_REMEMBERED {
                self.offers.insert(subject, Offer::AwaitsTry);
                Self::try_later(Arc::clone(&offer.block), key, 0, context);
            }
        }
    }
}

impl Handler<NameNow> for SubagentNaming {
    type Result = ResponseFuture<TaskResult>;

    fn handle(&mut self, request: NameNow, context: &mut Context<Self>) -> Self::Result {
        Box::pin(self.name(request, context))
    }
}
