//! Which blocks exist. Routes file hints and what discovery finds to their watchers.

mod findings;

use std::collections::{HashMap, HashSet};
use std::mem::take;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use actix::prelude::*;
use futures_util::future::join_all;
use tokio::sync::oneshot;

use crate::actors::block_watcher::{BlockWatcher, Refresh, Tell, Watcher};
use crate::actors::file_events::{FileEvents, Hints};
use crate::actors::scout::{Depth, Errand, Scout};
use crate::actors::{Hub, admission, tasks};
use crate::block::follow::Scope;
use crate::block::offline;
use crate::block::saved::Saved;
use crate::clock;
use crate::platform::Process;
use crate::protocol::{Block, Event, State};
use crate::providers::registry::Registration;
use crate::sources::folders::FoundSession;
use crate::sources::{ENDED_KEPT, Origin, Spec};
use crate::transcript::{Location, Stat};

pub const MOST_BLOCKS: usize = 10_000;

struct Entry {
    watcher: Watcher,
    spec: Spec,
    registration: Option<Registration>,
    report: Option<Report>,
}

/// What a watcher has to say after a change.
#[derive(Clone, PartialEq)]
pub struct Report {
    pub block: Block,
    pub session: Option<String>,
    pub process: Option<Process>,
    /// Its host has closed it, or it was discovered and has ended.
    pub is_over: bool,
}

pub struct Blocks {
    hub: Rc<Hub>,
    entries: HashMap<String, Entry>,
    /// Transcripts and subagent folders, and whose they are.
    routes: HashMap<PathBuf, Vec<(String, Scope)>>,
    /// Sessions that have ended, which are looked at again only if their file changes.
    over: HashMap<String, Stat>,
    /// Sessions that a host has moved on from. Unless a process still has one, it has ended.
    left: HashSet<String>,
    /// Away while it runs an errand.
    scout: Option<Scout>,
    errand: Option<Errand>,
    waiters: Vec<oneshot::Sender<()>>,
    polling: bool,
}

message!(Changed(Report, Option<Stat>));
message!(Open(Spec) -> Option<Watcher>);
message!(Find(String) -> Option<Watcher>);
message!(
/// Tells every watcher the same.
    TellAll(fn() -> Tell));
message!(Watchers -> Vec<Watcher>);
message!(List -> Vec<Block>);
message!(Get(String) -> Option<Block>);
message!(
    /// The quick, frequent check. Answers whether anything has to be polled.
    Pulse -> bool
);

/// A hook has spoken of a session.
pub struct Hooked {
    pub sighting: FoundSession,
    pub cwd: Option<PathBuf>,
    pub news: Tell,
    /// This process has left whatever session it had before.
    pub replaces: Option<Process>,
    pub has_new_root: bool,
}

impl Message for Hooked {
    type Result = ();
}

/// Answers when discovery has run and every watcher has caught up.
pub struct Sweep {
    /// Look at every folder, however recently that was done; and start no task.
    pub thorough: bool,
}

impl Message for Sweep {
    type Result = ();
}

impl Blocks {
    pub fn new(hub: Rc<Hub>) -> Self {
        let (entries, routes, over, waiters) = Default::default();
        Self {
            hub,
            entries,
            routes,
            over,
            left: HashSet::new(),
            scout: None,
            errand: None,
            waiters,
            polling: false,
        }
    }

    fn listen(&mut self, hints: Hints, context: &mut Context<Self>) {
        let next = async move { (hints.next().await, hints) };
        context.spawn(next.into_actor(self).map(|((paths, lost), hints), this, context| {
            paths.into_iter().for_each(|path| this.route(path));
            if lost {
                this.plan(Depth::Everything);
                this.entries.values().for_each(|entry| entry.watcher.poke(Scope::Subagents));
            }
            this.dispatch(context);
            this.listen(hints, context);
        }));
    }

    fn route(&mut self, path: PathBuf) {
        let owners =
            path.ancestors().find_map(|ancestor| Some((ancestor, self.routes.get(ancestor)?)));
        let mut is_settled = false;
        if let Some((owned, owners)) = owners {
            for (entry, scope) in
                owners.iter().filter_map(|(id, scope)| Some((self.entries.get(id)?, *scope)))
            {
                entry.watcher.poke(scope);
                // A subagent folder that has just appeared needs a watch.
                is_settled = scope == Scope::Transcript || owned != path;
            }
        } else if crate::disk::name_of(&path).starts_with("agent-") {
            self.poke_within(crate::disk::folder_of(&path), Scope::Everything);
        }
        if !is_settled {
            let errand = self.plan(Depth::Registries);
            if errand.paths.len() < MOST_BLOCKS {
                errand.paths.insert(path);
            }
        }
    }

    fn poke_within(&self, folder: &Path, scope: Scope) {
        let is_within = |entry: &&Entry| {
            entry.spec.transcript.as_ref().and_then(Location::file).and_then(Path::parent)
                == Some(folder)
        };
        self.entries.values().filter(is_within).for_each(|entry| entry.watcher.poke(scope));
    }

    fn plan(&mut self, depth: Depth) -> &mut Errand {
        let errand = self.errand.get_or_insert_default();
        errand.depth = errand.depth.max(depth);
        errand
    }

    /// Resolves when an errand that starts after now has been acted on.
    fn scouted(&mut self, depth: Depth, context: &mut Context<Self>) -> oneshot::Receiver<()> {
        let (done, answer) = oneshot::channel();
        self.waiters.push(done);
        self.plan(depth);
        self.dispatch(context);
        answer
    }

    fn dispatch(&mut self, context: &mut Context<Self>) {
        let Some(mut scout) = self.scout.take_if(|_| self.errand.is_some()) else { return };
        let (mut errand, waiters) =
            (self.errand.take().unwrap_or_default(), take(&mut self.waiters));
        errand.processes =
            self.entries.values().filter_map(|entry| entry.report.as_ref()?.process).collect();
        for (path, owners) in &self.routes {
            let is_transcript = owners.iter().any(|(_, scope)| *scope == Scope::Transcript);
            if is_transcript { &mut errand.transcripts } else { &mut errand.subagent_folders }
                .push(path.clone());
        }
        let work =
            self.hub.on_disk(move |store, settings| (scout.run(&errand, store, settings), scout));
        context.spawn(work.into_actor(self).map(|(findings, scout), this, context| {
            this.scout = Some(scout);
            this.act_on(findings);
            super::wake(waiters);
            this.dispatch(context);
        }));
    }

    /// Starts a watcher, or gives the one that there is its new spec.
    fn open(&mut self, spec: Spec, news: Vec<Tell>) -> Option<Watcher> {
        let is_full = self.entries.len() >= MOST_BLOCKS && !self.entries.contains_key(&spec.id);
        self.hub.health.set(
            "limits",
            is_full.then(|| {
                format!("{MOST_BLOCKS} blocks are open, and no more are taken; close some")
            }),
        );
        if is_full {
            return None;
        }
        if spec.origin == Origin::Host || !self.entries.contains_key(&spec.id) {
            self.hub.admission.do_send(admission::Forget(spec.id.clone(), false));
        }
        let entry = match self.remove(&spec.id) {
            Some(entry) => {
                if spec.origin == Origin::Host
                    && spec.transcript.is_some()
                    && spec.transcript != entry.spec.transcript
                {
                    self.leave(&entry);
                }
                [Tell::Respecified(Box::new(spec.clone()))]
                    .into_iter()
                    .chain(news)
                    .for_each(|news| entry.watcher.tell(news));
                Entry {
                    spec: if spec.origin == Origin::Host { spec.over(entry.spec) } else { spec },
                    ..entry
                }
            }
            None => Entry {
                watcher: BlockWatcher::launch(&self.hub, spec.clone(), news),
                spec,
                registration: None,
                report: None,
            },
        };
        for (path, scope) in routes_of(&entry.spec) {
            self.routes.entry(path).or_default().push((entry.spec.id.clone(), scope));
        }
        self.plan(Depth::Registries);
        let watcher = entry.watcher.clone();
        self.entries.insert(entry.spec.id.clone(), entry);
        Some(watcher)
    }

    fn leave(&mut self, entry: &Entry) {
        if self.left.len() >= MOST_BLOCKS {
            self.left.clear();
        }
        self.left.extend(entry.report.as_ref().and_then(|report| report.session.clone()));
    }

    fn remove(&mut self, id: &str) -> Option<Entry> {
        let entry = self.entries.remove(id)?;
        for (path, _) in routes_of(&entry.spec) {
            let others: Vec<_> = self
                .routes
                .remove(&path)
                .into_iter()
                .flatten()
                .filter(|(owner, _)| owner != id)
                .collect();
            self.routes.extend((!others.is_empty()).then_some((path, others)));
        }
        Some(entry)
    }

    fn watchers(&self) -> Vec<Watcher> {
        self.entries.values().map(|entry| entry.watcher.clone()).collect()
    }

    fn reported(&self) -> impl Iterator<Item = &Block> {
        self.entries.values().filter_map(|entry| Some(&entry.report.as_ref()?.block))
    }

    fn with_collisions(&self, block: &Block) -> Block {
        Block { collisions: offline::collisions_of(block, self.reported()), ..block.clone() }
    }

    fn announce(&self, before: Option<&Block>, block: &Block) {
        let was_live = before.is_some_and(|before| before.state != State::Ended);
        if before == Some(block) || (block.state == State::Ended && !was_live) {
            return;
        }
        let block = Box::new(self.with_collisions(block));
        let collided =
            before.map(|before| self.with_collisions(before).collisions).unwrap_or_default();
        self.hub.publish(Event::BlockUpdated { block: block.clone() });
        if collided != block.collisions {
            let others: HashSet<&String> = collided
                .iter()
                .chain(&block.collisions)
                .map(|collision| &collision.block)
                .collect();
            for other in self.reported().filter(|other| others.contains(&other.id)) {
                self.hub
                    .publish(Event::BlockUpdated { block: Box::new(self.with_collisions(other)) });
            }
        }
        if block.state == State::Ended {
            self.hub.publish(Event::BlockEnded { block });
        }
    }
}

fn routes_of(spec: &Spec) -> Vec<(PathBuf, Scope)> {
    let Some(path) = spec.transcript.as_ref().and_then(Location::file) else { return Vec::new() };
    let provider = crate::providers::named(
        spec.provider.as_deref().unwrap_or(crate::providers::ALL[0].name()),
    );
    let folder = provider
        .and_then(|provider| provider.subagent_files()?.folder(path))
        .filter(|folder| folder != path);
    [(path.to_owned(), Scope::Transcript)]
        .into_iter()
        .chain(folder.map(|folder| (folder, Scope::Subagents)))
        .collect()
}

impl Actor for Blocks {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        let since = clock::now().checked_sub(ENDED_KEPT).unwrap_or_default();
        let prepare = self
            .hub
            .on_disk(move |store, _| (FileEvents::new(), store.kept_blocks::<Saved>(since)));
        context.wait(prepare.into_actor(self).map(|((events, hints), hosted), this, context| {
            this.hub.health.note("store", &hosted);
            for saved in hosted.into_iter().flatten().filter(|saved| !saved.closed) {
                if !this.entries.contains_key(&saved.spec.id) {
                    this.open(saved.spec, Vec::new());
                }
            }
            this.scout = Some(Scout::new(events));
            this.listen(hints, context);
            drop(this.scouted(Depth::Everything, context));
        }));
    }
}

impl Supervised for Blocks {
    /// The watchers live on, and hold what a host gave and nothing else has. They are kept, and report again.
    fn restarting(&mut self, _: &mut Context<Self>) {
        *self = Self {
            entries: take(&mut self.entries),
            routes: take(&mut self.routes),
            ..Self::new(Rc::clone(&self.hub))
        };
        self.hub.blocks.do_send(TellAll(|| Tell::ReportAgain));
    }
}

impl Handler<Changed> for Blocks {
    type Result = ();

    fn handle(&mut self, Changed(report, stat): Changed, context: &mut Context<Self>) {
        let id = &report.block.id;
        let Some(entry) = self.entries.get_mut(id) else { return };
        let before = entry.report.replace(report.clone());
        let is_hosted = entry.spec.origin != Origin::Discovered;
        self.announce(before.as_ref().map(|before| &before.block), &report.block);
        if let Some(session) = report.session.as_ref().filter(|session| {
            is_hosted
                && *session != id
                && before.is_none_or(|before| before.session != report.session)
        }) {
            let twin =
                self.entries.get(session).filter(|twin| twin.spec.origin == Origin::Discovered);
            twin.inspect(|twin| twin.watcher.tell(Tell::Dropped));
            self.plan(Depth::Registries);
        }
        if report.is_over
            && let Some(entry) = self.remove(id)
        {
            entry.watcher.tell(Tell::Retire);
            if is_hosted {
                self.leave(&entry);
            }
            self.over.extend(stat.map(|stat| {
                (report.session.clone().filter(|_| is_hosted).unwrap_or(id.clone()), stat)
            }));
            self.hub.admission.do_send(admission::Forget(id.clone(), is_hosted));
            self.plan(Depth::Registries);
        }
        self.dispatch(context);
    }
}

impl Handler<TellAll> for Blocks {
    type Result = ();

    fn handle(&mut self, TellAll(news): TellAll, _: &mut Context<Self>) {
        self.entries.values().for_each(|entry| entry.watcher.tell(news()));
    }
}

impl Handler<Open> for Blocks {
    type Result = Option<Watcher>;

    fn handle(&mut self, Open(spec): Open, context: &mut Context<Self>) -> Self::Result {
        let watcher = self.open(spec, vec![Tell::Opened]);
        self.dispatch(context);
        watcher
    }
}

impl Handler<Hooked> for Blocks {
    type Result = ();

    fn handle(
        &mut self,
        Hooked { sighting, cwd, news, replaces, has_new_root }: Hooked,
        context: &mut Context<Self>,
    ) {
        let has_left = |entry: &&Entry| {
            entry.spec.id != sighting.id
                && replaces.is_some()
                && entry.report.as_ref().is_some_and(|report| report.process == replaces)
        };
        self.entries
            .values()
            .filter(has_left)
            .for_each(|entry| entry.watcher.tell(Tell::ProcessEnded));
        let shows_it = |entry: &&Entry| {
            entry
                .report
                .as_ref()
                .is_some_and(|report| report.session.as_ref() == Some(&sighting.id))
        };
        let by_path = sighting
            .location
            .as_ref()
            .and_then(Location::file)
            .and_then(|path| self.entries.get(&self.routes.get(path)?.first()?.0));
        match (
            self.entries
                .get(&sighting.id)
                .or(by_path)
                .or_else(|| self.entries.values().find(shows_it)),
            news,
        ) {
            // The registry is about to say so, and would otherwise bring the block back.
            (Some(Entry { registration: Some(_), .. }) | None, Tell::ProcessEnded) => {}
            (Some(entry), news) => entry.watcher.tell(news),
            (None, news) => drop(self.open(Spec { cwd, ..sighting.spec() }, vec![news])),
        }
        self.plan(if has_new_root { Depth::Everything } else { Depth::Registries });
        self.dispatch(context);
    }
}

impl Handler<Find> for Blocks {
    type Result = Option<Watcher>;

    fn handle(&mut self, Find(id): Find, _: &mut Context<Self>) -> Self::Result {
        self.entries.get(&id).map(|entry| entry.watcher.clone())
    }
}

impl Handler<Watchers> for Blocks {
    type Result = Vec<Watcher>;

    fn handle(&mut self, _: Watchers, _: &mut Context<Self>) -> Self::Result {
        self.watchers()
    }
}

impl Handler<List> for Blocks {
    type Result = Vec<Block>;

    fn handle(&mut self, _: List, _: &mut Context<Self>) -> Self::Result {
        self.reported().map(|block| self.with_collisions(block)).collect()
    }
}

impl Handler<Get> for Blocks {
    type Result = Option<Block>;

    fn handle(&mut self, Get(id): Get, _: &mut Context<Self>) -> Self::Result {
        Some(self.with_collisions(&self.entries.get(&id)?.report.as_ref()?.block))
    }
}

impl Handler<Pulse> for Blocks {
    type Result = ResponseActFuture<Self, bool>;

    fn handle(&mut self, _: Pulse, context: &mut Context<Self>) -> Self::Result {
        if self.hub.health.has("watching") {
            self.entries.values().for_each(|entry| entry.watcher.poke(Scope::Subagents));
        }
        Box::pin(
            self.scouted(Depth::Pulse, context).into_actor(self).map(|_, this, _| this.polling),
        )
    }
}

impl Handler<Sweep> for Blocks {
    type Result = ResponseActFuture<Self, ()>;

    fn handle(&mut self, Sweep { thorough }: Sweep, context: &mut Context<Self>) -> Self::Result {
        let scouted =
            self.scouted(if thorough { Depth::Everything } else { Depth::Routine }, context);
        let catch_up = move |_, this: &mut Self, _: &mut Context<Self>| {
            let watchers = this.watchers();
            let refreshed = join_all(
                watchers.iter().map(|watcher| watcher.address.send(Refresh(Scope::Subagents))),
            );
            refreshed.into_actor(this).map(move |_, this, _| {
                watchers
                    .iter()
                    .filter(|_| !thorough)
                    .for_each(|watcher| tasks::recover_title_soon(&this.hub, watcher));
            })
        };
        Box::pin(scouted.into_actor(self).then(catch_up))
    }
}
