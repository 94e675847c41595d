//! Starts the actors in order, reloads the settings, and shuts down.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use tracing::Span;

use super::activity_sweep::{self, ActivitySweep};
use super::admission::{self, Admission};
use super::block_watcher::Tell;
use super::blocks::{self, Blocks};
use super::history_memo::HistoryMemo;
use super::publisher::Publisher;
use super::reinjection_registry::ReinjectionRegistry;
use super::restart::{keep_alive, restarts_afresh};
use super::scribe::{self, Scribe};
use super::subagent_naming::SubagentNaming;
use super::{Hub, blocking};
use crate::home::Home;
use crate::settings::{InForce, Settings};
use crate::store::Store;
use crate::transcript::Stat;
use crate::{clock, logging};

const LONGEST_SHUTDOWN: Duration = Duration::from_secs(3);

pub struct Supervisor {
    hub: Rc<Hub>,
    /// The settings file and the scrub list as they were last read; `None` until they have been looked at.
    file: Option<[Option<Stat>; 2]>,
}

message!(
    /// Reads the settings again: if the file has changed, or with `true` in any case.
    Reload(bool)
);

/// Must be called inside an actix `System`.
pub fn start(home: Home, settings: InForce<crate::policy::Policy>, store: Store) -> Rc<Hub> {
    let (supervisor, publisher, admission, registry) =
        (Context::new(), Context::new(), Context::new(), Context::new());
    let (history, naming, blocks, sweep) =
        (Context::new(), Context::new(), Context::new(), Context::new());
    let scribe = Context::new();
    let hub = Rc::new(Hub {
        home,
        store: Arc::new(store),
        started: clock::now(),
        health: Default::default(),
        delivered_tokens: 0.into(),
        settings,
        supervisor: supervisor.address(),
        publisher: publisher.address(),
        admission: admission.address(),
        registry: registry.address(),
        history: history.address(),
        naming: naming.address(),
        scribe: scribe.address(),
        blocks: blocks.address(),
        sweep: sweep.address(),
    });
    // Those who are told things start before those who tell them.
    keep_alive(&hub, supervisor, Supervisor::new(hub.clone()), Span::none());
    keep_alive(&hub, publisher, Publisher::new(), Span::none());
    keep_alive(&hub, admission, Admission::new(hub.clone()), Span::none());
    keep_alive(&hub, registry, ReinjectionRegistry::new(hub.clone()), Span::none());
    keep_alive(&hub, history, HistoryMemo::new(hub.clone()), Span::none());
    keep_alive(&hub, naming, SubagentNaming::new(hub.clone()), Span::none());
    keep_alive(&hub, scribe, Scribe::new(hub.clone()), Span::none());
    keep_alive(&hub, blocks, Blocks::new(hub.clone()), Span::none());
    keep_alive(&hub, sweep, ActivitySweep::new(hub.clone()), Span::none());
    hub
}

/// Ends every model call and waits for its processes. Everything else is already on disk.
pub async fn shut_down(hub: &Hub) {
    let _ = hub.admission.send(admission::Close).timeout(LONGEST_SHUTDOWN).await;
}

impl Supervisor {
    fn new(hub: Rc<Hub>) -> Self {
        Self { hub, file: None }
    }

    fn adopt(&self, policy: crate::policy::Policy, forced: bool) {
        let settings = (*policy.settings).clone();
        if settings == *self.hub.settings().settings && !forced {
            return;
        }
        self.hub.health.note("log", &logging::apply(&settings.log));
        let (old, new) = (self.hub.settings.replace(policy).settings.clone(), self.hub.settings());
        let gates_changed =
            (&old.privacy, &old.sources, &old.tasks) != (&new.privacy, &new.sources, &new.tasks);
        if gates_changed || forced {
            self.hub.blocks.do_send(blocks::TellAll(|| Tell::Reread));
        }
        self.hub.admission.do_send(admission::SettingsChanged(gates_changed));
        self.hub.scribe.do_send(scribe::Nudge);
        self.hub.sweep.do_send(activity_sweep::Rearm);
        self.hub.blocks.do_send(blocks::Sweep { thorough: true });
        tracing::info!("settings reloaded");
    }
}

impl Actor for Supervisor {
    type Context = Context<Self>;
}

restarts_afresh!(Supervisor);

impl Handler<Reload> for Supervisor {
    type Result = AtomicResponse<Self, ()>;

    fn handle(&mut self, Reload(forced): Reload, _: &mut Context<Self>) -> Self::Result {
        let (home, known) = (self.hub.home.clone(), self.file);
        let read = blocking(move || {
            let stat = [&home.config_file, &home.scrub_list()]
                .map(|path| path.metadata().ok().map(|metadata| Stat::of_file(&metadata)));
            (forced || known != Some(stat)).then(|| (stat, crate::config::load(&home)))
        });
        AtomicResponse::new(Box::pin(read.into_actor(self).map(move |read, this, _| {
            let Some((stat, loaded)) = read else { return };
            let scrubbed =
                this.file.replace(stat).map_or(stat[1].is_some(), |known| known[1] != stat[1]);
            let problem = loaded
                .as_ref()
                .err()
                .map(|error| format!("{error:#}; the earlier settings stay in force"));
            this.hub.health.set("settings", problem);
            if let Ok(settings) = loaded {
                this.adopt(settings, forced || scrubbed);
            }
        })))
    }
}
