//! What was last asked in each project, remembered until its transcript changes.

use std::rc::Rc;

use actix::prelude::*;

use super::messages::{GetHistories, GetProjectHistory, PolicyChanged};
use super::restart::panics_on_request;
use super::services::Services;
use crate::block::history::Memo;
use crate::policy::Policy;
use crate::store::Store;

pub struct HistoryMemo {
    services: Rc<Services>,
    memo: Memo,
}

impl HistoryMemo {
    pub fn new(services: Rc<Services>) -> Self {
        Self { services, memo: Memo::default() }
    }

    /// Lends the memo to one piece of disk work at a time.
    fn consult<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut Memo, &Policy, &Store) -> T + Send + 'static,
    ) -> AtomicResponse<Self, T> {
        let mut memo = std::mem::take(&mut self.memo);
        let done =
            self.services.on_disk(move |store, policy| (work(&mut memo, policy, store), memo));
        AtomicResponse::new(Box::pin(done.into_actor(self).map(|(result, memo), this, _| {
            this.memo = memo;
            result
        })))
    }
}

impl Actor for HistoryMemo {
    type Context = Context<Self>;
}

impl Supervised for HistoryMemo {
    fn restarting(&mut self, _: &mut Context<Self>) {
        self.memo = Memo::default();
    }
}

panics_on_request!(HistoryMemo);

impl Handler<GetHistories> for HistoryMemo {
    type Result = AtomicResponse<Self, <GetHistories as Message>::Result>;

    fn handle(&mut self, message: GetHistories, _: &mut Context<Self>) -> Self::Result {
        self.consult(move |memo, policy, store| memo.histories(message.projects, policy, store))
    }
}

impl Handler<GetProjectHistory> for HistoryMemo {
    type Result = AtomicResponse<Self, <GetProjectHistory as Message>::Result>;

    fn handle(&mut self, message: GetProjectHistory, _: &mut Context<Self>) -> Self::Result {
        self.consult(move |memo, policy, store| memo.history(&message.project, policy, store))
    }
}

impl Handler<PolicyChanged> for HistoryMemo {
    type Result = ();

    /// The prompts that it remembers were redacted by the old rules.
    fn handle(&mut self, change: PolicyChanged, _: &mut Context<Self>) {
        if change.needs_rereading {
            self.memo = Memo::default();
        }
    }
}
