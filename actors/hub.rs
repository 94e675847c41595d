//! What every actor is handed: the others' addresses, the settings in force, and the store.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use actix::Addr;
use jiff::Timestamp;

use super::activity_sweep::ActivitySweep;
use super::admission::Admission;
use super::blocks::Blocks;
use super::health::Health;
use super::history_memo::HistoryMemo;
use super::publisher::{Publish, Publisher};
use super::reinjection_registry::ReinjectionRegistry;
use super::scribe::Scribe;
use super::subagent_naming::SubagentNaming;
use super::supervisor::Supervisor;
use crate::home::Home;
use crate::protocol::Event;
use crate::settings::{InForce, Settings};
use crate::store::Store;

pub struct Hub {
    pub home: Home,
    pub store: Arc<Store>,
    pub started: Timestamp,
    pub health: Health,
    pub delivered_tokens: Cell<u64>,
    pub settings: InForce<crate::policy::Policy>,
    pub supervisor: Addr<Supervisor>,
    pub publisher: Addr<Publisher>,
    pub admission: Addr<Admission>,
    pub registry: Addr<ReinjectionRegistry>,
    pub history: Addr<HistoryMemo>,
    pub naming: Addr<SubagentNaming>,
    pub scribe: Addr<Scribe>,
    pub blocks: Addr<Blocks>,
    pub sweep: Addr<ActivitySweep>,
}

impl Hub {
    pub fn settings(&self) -> Arc<crate::policy::Policy> {
        self.settings.get()
    }

    pub fn publish(&self, event: Event) {
        self.publisher.do_send(Publish(event));
    }

    /// Work with the store and the settings, off the actors' thread.
    pub fn on_disk<T, F>(self: &Rc<Self>, work: F) -> impl Future<Output = T> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Store, &crate::policy::Policy) -> T + Send + 'static,
    {
        let (store, settings) = (Arc::clone(&self.store), self.settings());
        super::blocking(move || work(&store, &settings))
    }
}
