//! Starts the actors, hands each the recipients that it needs and nothing more, and reloads the settings.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use actix::prelude::*;
use anyhow::Result;
use tracing::Span;

use super::activity_sweep::{self, ActivitySweep};
use super::admission::{self, Admission};
use super::answers::Answers;
use super::block_watcher;
use super::blocks::{self, Blocks};
use super::embedder::{self, Embedder};
use super::health::Area;
use super::history_memo::HistoryMemo;
use super::hook_order::HookOrder;
use super::index_keeper::{self, IndexKeeper};
use super::machines::{self, Machines};
use super::messages::{PolicyChanged, Reload, StopCalls};
use super::project_keeper::{self, ProjectKeeper};
use super::publisher::Publisher;
use super::reinjection_registry::ReinjectionRegistry;
use super::restart::{keep_alive, panics_on_request, restarts_afresh};
use super::scribe::{self, Scribe};
use super::services::Services;
use super::subagent_naming::SubagentNaming;
use super::tasks::Tasks;
use crate::home::Home;
use crate::logging::LogHandle;
use crate::policy::Policy;
use crate::redact::scrub_files;
use crate::settings::InForce;
use crate::store::Store;
use crate::transcript::Stat;
use crate::{config, disk};

const LONGEST_SHUTDOWN: Duration = Duration::from_secs(3);

/// The running actors. Only the socket API, which is above them all, holds this.
pub struct Actors {
    pub services: Rc<Services>,
    pub tasks: Rc<Tasks>,
    pub supervisor: Addr<Supervisor>,
    pub publisher: Addr<Publisher>,
    pub admission: Addr<Admission>,
    pub registry: Addr<ReinjectionRegistry>,
    pub history: Addr<HistoryMemo>,
    pub naming: Addr<SubagentNaming>,
    pub scribe: Addr<Scribe>,
    pub index_keeper: Addr<IndexKeeper>,
    #[cfg_attr(
        not(debug_assertions),
        expect(dead_code, reason = "only injected faults are sent to it")
    )]
    pub embedder: Addr<Embedder>,
    pub blocks: Addr<Blocks>,
    pub machines: Addr<Machines>,
    pub project_keeper: Addr<ProjectKeeper>,
    pub sweep: Addr<ActivitySweep>,
    /// What the hooks have reported giving to agents since the start.
    pub delivered_tokens: Cell<u64>,
    /// What each host last said is wrong with it.
    pub host_problems: RefCell<BTreeMap<String, Vec<String>>>,
    pub answers: Answers,
    pub hook_order: tokio::sync::Mutex<HookOrder>,
}

impl Actors {
    /// Must be called inside an actix `System`. `log` is `None` where the sidecar does not own the process's log.
    pub fn start(
        home: Home,
        policy: InForce<Policy>,
        store: Store,
        log: Option<LogHandle>,
    ) -> Self {
        // Every address exists before any actor does, since some send to each other.
        let supervisor = Context::new();
        let publisher = Context::new();
        let admission = Context::new();
        let registry = Context::new();
        let history = Context::new();
        let naming = Context::new();
        let scribe = Context::new();
        let index_keeper = Context::new();
        let embedder = Context::new();
        let blocks = Context::new();
        let machines = Context::new();
        let project_keeper = Context::new();
        let sweep = Context::new();
        let services = Rc::new(Services::new(home, store, policy.clone()));
        let tasks = Tasks {
            services: Rc::clone(&services),
            admission: Addr::<Admission>::recipient(admission.address()),
            latest_input: Addr::<ReinjectionRegistry>::recipient(registry.address()),
            events: Addr::<Publisher>::recipient(publisher.address()),
            find_block: Addr::<Blocks>::recipient(blocks.address()),
            summary_coming: Addr::<Scribe>::recipient(scribe.address()),
        };
        let actors = Self {
            services,
            tasks: Rc::new(tasks),
            supervisor: supervisor.address(),
            publisher: publisher.address(),
            admission: admission.address(),
            registry: registry.address(),
            history: history.address(),
            naming: naming.address(),
            scribe: scribe.address(),
            index_keeper: index_keeper.address(),
            embedder: embedder.address(),
            blocks: blocks.address(),
            machines: machines.address(),
            project_keeper: project_keeper.address(),
            sweep: sweep.address(),
            delivered_tokens: Cell::new(0),
            host_problems: RefCell::default(),
            answers: Answers::default(),
            hook_order: HookOrder::new().into(),
        };
        // Those who are told things start before those who tell them.
        actors.run(supervisor, Supervisor::new(actors.supervisor_links(policy, log)));
        actors.run(publisher, Publisher::new());
        actors.run(admission, Admission::new(actors.admission_links()));
        actors.run(registry, ReinjectionRegistry::new(Rc::clone(&actors.services)));
        actors.run(history, HistoryMemo::new(Rc::clone(&actors.services)));
        actors.run(naming, SubagentNaming::new(Rc::clone(&actors.tasks)));
        actors.run(scribe, Scribe::new(actors.scribe_links()));
        actors.run(index_keeper, IndexKeeper::new(actors.index_keeper_links()));
        actors.run(embedder, Embedder::new(actors.embedder_links()));
        actors.run(blocks, Blocks::new(actors.blocks_links()));
        actors.run(machines, Machines::new(actors.machines_links()));
        actors.run(project_keeper, ProjectKeeper::new(actors.project_keeper_links()));
        actors.run(sweep, ActivitySweep::new(actors.sweep_links()));
        actors
    }

    /// Ends every model call and waits for its processes. Everything else is already on disk.
    pub async fn shut_down(&self) {
        let _ = self.admission.send(StopCalls).timeout(LONGEST_SHUTDOWN).await;
    }

    fn run<Kept: Supervised + Actor<Context = Context<Kept>>>(
        &self,
        context: Context<Kept>,
        actor: Kept,
    ) {
        keep_alive(&self.services, context, actor, Span::none());
    }

    fn supervisor_links(&self, policy: InForce<Policy>, log: Option<LogHandle>) -> Links {
        let told_of_changes = vec![
            self.admission.clone().recipient(),
            self.scribe.clone().recipient(),
            self.history.clone().recipient(),
            self.sweep.clone().recipient(),
            self.blocks.clone().recipient(),
            self.machines.clone().recipient(),
        ];
        Links { services: Rc::clone(&self.services), policy, log, told_of_changes }
    }

    fn admission_links(&self) -> admission::Links {
        admission::Links {
            services: Rc::clone(&self.services),
            events: self.publisher.clone().recipient(),
        }
    }

    fn scribe_links(&self) -> scribe::Links {
        scribe::Links {
            services: Rc::clone(&self.services),
            tasks: Rc::clone(&self.tasks),
            request_reports: self.blocks.clone().recipient(),
        }
    }

    fn index_keeper_links(&self) -> index_keeper::Links {
        index_keeper::Links { services: Rc::clone(&self.services) }
    }

    fn embedder_links(&self) -> embedder::Links {
        embedder::Links { services: Rc::clone(&self.services) }
    }

    fn blocks_links(&self) -> blocks::Links {
        let watchers = block_watcher::Links {
            services: Rc::clone(&self.services),
            tasks: Rc::clone(&self.tasks),
            reports: self.blocks.clone().recipient(),
            scribe: self.scribe.clone().recipient(),
            naming: self.naming.clone().recipient(),
        };
        blocks::Links {
            services: Rc::clone(&self.services),
            watchers: Rc::new(watchers),
            events: self.publisher.clone().recipient(),
            reset_calls: self.admission.clone().recipient(),
            cancel_calls: self.admission.clone().recipient(),
        }
    }

    fn machines_links(&self) -> machines::Links {
        machines::Links {
            services: Rc::clone(&self.services),
            events: self.publisher.clone().recipient(),
        }
    }

    fn project_keeper_links(&self) -> project_keeper::Links {
        project_keeper::Links { services: Rc::clone(&self.services) }
    }

    fn sweep_links(&self) -> activity_sweep::Links {
        activity_sweep::Links {
            services: Rc::clone(&self.services),
            sweep: self.blocks.clone().recipient(),
            pulse: self.blocks.clone().recipient(),
            reload: self.supervisor.clone().recipient(),
        }
    }
}

#[derive(Clone)]
struct Links {
    services: Rc<Services>,
    /// Only the Supervisor replaces it.
    policy: InForce<Policy>,
    log: Option<LogHandle>,
    told_of_changes: Vec<Recipient<PolicyChanged>>,
}

/// When each of the files and folders that the policy is made from last changed.
#[derive(Clone, Copy, PartialEq)]
struct PolicyFiles {
    settings: Option<Stat>,
    erased: Erased,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Erased {
    scrub_list: Option<SystemTime>,
    scrubbed_texts: Option<SystemTime>,
    forgotten_turns: Option<SystemTime>,
}

impl PolicyFiles {
    fn of(home: &Home) -> Self {
        let erased = Erased {
            scrub_list: disk::modified_at(&home.scrub_list()),
            scrubbed_texts: disk::modified_at(&home.scrubbed_folder()),
            forgotten_turns: disk::modified_at(&home.forgotten_folder()),
        };
        Self { settings: Stat::of_path(&home.config_file), erased }
    }
}

struct Reloaded {
    files: PolicyFiles,
    policy: Result<Policy>,
}

pub struct Supervisor {
    links: Links,
    /// `None` until they have been looked at.
    files_last_read: Option<PolicyFiles>,
}

impl Supervisor {
    fn new(links: Links) -> Self {
        Self { links, files_last_read: None }
    }

    fn adopt(&mut self, reloaded: Reloaded, reload: Reload) {
        let known = self.files_last_read.replace(reloaded.files);
        let known_erased = known.map(|known| known.erased).unwrap_or_default();
        let health = &self.links.services.health;
        let new = match reloaded.policy {
            Ok(policy) => policy,
            Err(error) => {
                health.set(
                    Area::Settings,
                    [format!("{error:#}; the earlier settings stay in force")],
                );
                return;
            }
        };
        health.set(Area::Settings, None);
        let old = self.links.policy.get();
        let may_mask_more = reload == Reload::Always || known_erased != reloaded.files.erased;
        if new.settings == old.settings && !may_mask_more {
            return;
        }
        if let Some(log) = &self.links.log {
            health.note(Area::Log, &log.apply(&new.settings.log, new.redactor.clone()));
        }
        let changes_what_is_allowed = old.settings.privacy != new.settings.privacy
            || old.settings.sources != new.settings.sources
            || old.settings.tasks != new.settings.tasks;
        let has_other_backend = old.settings.model.backend != new.settings.model.backend;
        self.links.policy.replace(new);
        let needs_rereading = changes_what_is_allowed || may_mask_more;
        // A call that waits was made out for the backend of its day.
        let changes_what_is_allowed = changes_what_is_allowed || has_other_backend;
        for actor in &self.links.told_of_changes {
            actor.do_send(PolicyChanged { changes_what_is_allowed, needs_rereading });
        }
        tracing::info!("settings reloaded");
    }
}

impl Actor for Supervisor {
    type Context = Context<Self>;
}

restarts_afresh!(Supervisor);
panics_on_request!(Supervisor);

impl Handler<Reload> for Supervisor {
    type Result = AtomicResponse<Self, ()>;

    fn handle(&mut self, reload: Reload, _: &mut Context<Self>) -> Self::Result {
        let home = self.links.services.home.clone();
        let known = self.files_last_read;
        let read = self.links.services.on_disk(move |_, _| {
            let files = PolicyFiles::of(&home);
            if reload == Reload::IfChanged && known == Some(files) {
                return None;
            }
            if let Err(error) = scrub_files::restore_copies(&home) {
                tracing::warn!("cannot keep both copies of what was scrubbed: {error:#}");
            }
            Some(Reloaded { files, policy: config::load(&home) })
        });
        AtomicResponse::new(Box::pin(read.into_actor(self).map(move |reloaded, this, _| {
            if let Some(reloaded) = reloaded {
                this.adopt(reloaded, reload);
            }
        })))
    }
}
