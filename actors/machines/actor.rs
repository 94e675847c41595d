//! Holds the mirrors. It never waits for a machine, so whatever asks it is answered at once.

use std::collections::BTreeMap;
use std::rc::Rc;

use actix::prelude::*;
use tokio::sync::{Notify, mpsc};

use super::link::Link;
use crate::actors::health::Area;
use crate::actors::messages::{
    AskMachine, GetMachines, ListMirrored, MachineNews, PolicyChanged, Publish, RemoteRequest,
    RetryMachines,
};
use crate::actors::restart::panics_on_request;
use crate::actors::services::Services;
use crate::machines::mirror::{Mirror, News};
use crate::protocol::{Event, MachineState};
use crate::settings::MachineSettings;

const MOST_UNSENT_REQUESTS: usize = 32;

pub struct Links {
    pub services: Rc<Services>,
    pub events: Recipient<Publish>,
}

/// Dropping it ends its link.
struct Linked {
    settings: MachineSettings,
    mirror: Mirror,
    number: u64,
    requests: mpsc::Sender<RemoteRequest>,
    retry: Rc<Notify>,
}

pub struct Machines {
    links: Links,
    by_name: BTreeMap<String, Linked>,
    links_made: u64,
}

impl Machines {
    pub fn new(links: Links) -> Self {
        Self { links, by_name: BTreeMap::new(), links_made: 0 }
    }

    fn follow_settings(&mut self, context: &mut Context<Self>) {
        let policy = self.links.services.policy();
        let mut unwanted = std::mem::take(&mut self.by_name);
        for (name, settings) in &policy.settings.machines {
            let is_unchanged = unwanted.get(&name.0).is_some_and(|old| old.settings == *settings);
            let kept = if is_unchanged { unwanted.remove(&name.0) } else { None };
            let linked = kept.unwrap_or_else(|| self.link(&name.0, settings, context));
            self.by_name.insert(name.0.clone(), linked);
        }
        for (name, linked) in unwanted {
            self.let_go(&name, linked);
        }
    }

    fn link(
        &mut self,
        name: &str,
        settings: &MachineSettings,
        context: &mut Context<Self>,
    ) -> Linked {
        self.links_made += 1;
        let (requests, unsent) = mpsc::channel(MOST_UNSENT_REQUESTS);
        let retry = Rc::new(Notify::new());
        let link = Link {
            services: Rc::clone(&self.links.services),
            machine: name.to_owned(),
            settings: settings.clone(),
            number: self.links_made,
            news: context.address().recipient(),
            requests: unsent,
            retry: Rc::clone(&retry),
        };
        context.spawn(link.keep_up().into_actor(self));
        let mirror = Mirror::new(name);
        Linked { settings: settings.clone(), mirror, number: self.links_made, requests, retry }
    }

    fn let_go(&self, name: &str, mut linked: Linked) {
        self.links.services.health.clear(Area::Machines, name);
        self.publish(linked.mirror.take(News::LongGone));
    }

    fn publish(&self, events: Vec<Event>) {
        for event in events {
            self.links.events.do_send(Publish { event });
        }
    }

    fn link_afresh(&mut self, context: &mut Context<Self>) {
        for (name, linked) in std::mem::take(&mut self.by_name) {
            self.let_go(&name, linked);
        }
        self.follow_settings(context);
    }
}

impl Actor for Machines {
    type Context = Context<Self>;

    /// It runs again after a panic, which has ended every link.
    fn started(&mut self, context: &mut Context<Self>) {
        self.link_afresh(context);
    }
}

impl Supervised for Machines {}

panics_on_request!(Machines);

impl Handler<PolicyChanged> for Machines {
    type Result = ();

    fn handle(&mut self, change: PolicyChanged, context: &mut Context<Self>) {
        self.follow_settings(context);
        // A link that is up lists again, and so masks by the new rules.
        if change.needs_rereading {
            self.handle(RetryMachines, context);
        }
    }
}

impl Handler<MachineNews> for Machines {
    type Result = ();

    fn handle(&mut self, message: MachineNews, _: &mut Context<Self>) {
        let MachineNews { machine, link, news } = message;
        let Some(linked) = self.by_name.get_mut(&machine).filter(|it| it.number == link) else {
            return;
        };
        let may_change_state = !matches!(news, News::Changed(_));
        let events = linked.mirror.take(news);
        if may_change_state {
            let is_down = linked.mirror.status().state == MachineState::Down;
            let problem = if is_down { linked.mirror.hindrance() } else { None };
            self.links.services.health.set_for(Area::Machines, &machine, problem);
        }
        self.publish(events);
    }
}

impl Handler<ListMirrored> for Machines {
    type Result = MessageResult<ListMirrored>;

    fn handle(&mut self, _: ListMirrored, _: &mut Context<Self>) -> Self::Result {
        let blocks = self.by_name.values().flat_map(|linked| linked.mirror.blocks());
        MessageResult(blocks.cloned().collect())
    }
}

impl Handler<GetMachines> for Machines {
    type Result = MessageResult<GetMachines>;

    fn handle(&mut self, _: GetMachines, _: &mut Context<Self>) -> Self::Result {
        MessageResult(self.by_name.values().map(|linked| linked.mirror.status()).collect())
    }
}

impl Handler<RetryMachines> for Machines {
    type Result = ();

    fn handle(&mut self, _: RetryMachines, _: &mut Context<Self>) {
        for linked in self.by_name.values() {
            linked.retry.notify_one();
        }
    }
}

impl Handler<AskMachine> for Machines {
    type Result = Result<(), String>;

    fn handle(&mut self, message: AskMachine, _: &mut Context<Self>) -> Self::Result {
        let AskMachine { machine, request } = message;
        let linked = self.by_name.get(&machine).ok_or("no machine has that name")?;
        if let Some(hindrance) = linked.mirror.hindrance() {
            return Err(hindrance);
        }
        linked.requests.try_send(request).map_err(|_| format!("{machine} is not keeping up"))
    }
}
