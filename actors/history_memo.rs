//! What each agent was last asked, remembered until its transcript changes.

use std::collections::BTreeMap;
use std::mem::take;
use std::rc::Rc;

use actix::prelude::*;
use anyhow::Result;

use super::Hub;
use super::restart::restarts_afresh;
use crate::block::history::Memo;
use crate::protocol::AgentHistory;
use crate::settings::Settings;
use crate::sources::Spec;
use crate::store::Store;

pub struct HistoryMemo {
    hub: Rc<Hub>,
    memo: Memo,
}

message!(Histories(Option<Vec<String>>) -> Result<BTreeMap<String, AgentHistory>>);
message!(
    /// One agent's history, and the transcript that it comes from.
    Newest(String) -> Result<(AgentHistory, Option<Spec>)>
);

impl HistoryMemo {
    pub fn new(hub: Rc<Hub>) -> Self {
        Self { hub, memo: Memo::default() }
    }

    /// Lends the memo to one piece of disk work at a time.
    fn consult<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut Memo, &Store, &crate::policy::Policy) -> T + Send + 'static,
    ) -> AtomicResponse<Self, T> {
        let mut memo = take(&mut self.memo);
        let done =
            self.hub.on_disk(move |store, settings| (work(&mut memo, store, settings), memo));
        AtomicResponse::new(Box::pin(done.into_actor(self).map(|(result, memo), this, _| {
            this.memo = memo;
            result
        })))
    }
}

impl Actor for HistoryMemo {
    type Context = Context<Self>;
}

restarts_afresh!(HistoryMemo);

impl Handler<Histories> for HistoryMemo {
    type Result = AtomicResponse<Self, <Histories as Message>::Result>;

    fn handle(&mut self, Histories(agents): Histories, _: &mut Context<Self>) -> Self::Result {
        self.consult(move |memo, store, settings| memo.histories(agents, settings, store))
    }
}

impl Handler<Newest> for HistoryMemo {
    type Result = AtomicResponse<Self, <Newest as Message>::Result>;

    fn handle(&mut self, Newest(agent): Newest, _: &mut Context<Self>) -> Self::Result {
        self.consult(move |memo, store, settings| {
            let catalog = memo.catalog(settings, store)?;
            let (history, spec) = memo.history(&agent, &catalog, store);
            Ok((history, spec.cloned()))
        })
    }
}
