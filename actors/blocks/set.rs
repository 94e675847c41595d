//! The open blocks, and what happens to them when a watcher, a host, a hook or a file has news.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use actix::Recipient;

use super::announce::Announcer;
use super::discovery::{Depth, DiscoveryRequest, RoutedPaths};
use super::routes::{self, Routes};
use super::served::Titles;
use super::tally::Tally;
use crate::actors::block_watcher::{self, BlockWatcher};
use crate::actors::health::Area;
use crate::actors::messages::{
    BlockChanged, BlockHandle, BlockNews, BlockReport, CancelBlock, HookHeard, Publish, ResetBlock,
};
use crate::actors::services::Services;
use crate::block::{Scope, Signal};
use crate::platform::Process;
use crate::protocol::Block;
use crate::providers::registry::Activity;
use crate::providers::registry::Registration;
use crate::providers::shared::agent_files;
use crate::sources::folders::FoundSession;
use crate::sources::{Origin, Spec};
use crate::transcript::{Location, Stat, database};
use crate::{disk, home};

pub const MOST_BLOCKS: usize = 10_000;
/// Past this many in one request, further changed paths are left to the sweep.
const MOST_CHANGED_PATHS: usize = 10_000;

#[derive(Clone)]
pub struct Links {
    pub services: Rc<Services>,
    /// What each new watcher is given.
    pub watchers: Rc<block_watcher::Links>,
    pub events: Recipient<Publish>,
    pub reset_calls: Recipient<ResetBlock>,
    pub cancel_calls: Recipient<CancelBlock>,
}

pub struct OpenBlock {
    pub handle: Arc<BlockHandle>,
    pub spec: Spec,
    /// What its watcher was last told of its process.
    pub registration: Option<Registration>,
    /// `None` until its watcher has read it for the first time.
    pub report: Option<BlockReport>,
    /// What its watcher was last told that its pane shows.
    pub shown: Option<Activity>,
}

impl OpenBlock {
    pub fn process(&self) -> Option<Process> {
        self.report.as_ref()?.process
    }

    /// The session that its transcript names.
    pub fn session_read(&self) -> Option<&String> {
        self.report.as_ref()?.session.as_ref()
    }
}

pub struct BlockSet {
    pub links: Links,
    pub blocks: HashMap<String, OpenBlock>,
    pub routes: Routes,
    pub announcer: Announcer,
    pub tally: Tally,
    pub titles: Arc<Titles>,
    /// The blocks that stand in for CLIs at a dialog, which have no session yet.
    pub dialog_blocks: HashSet<String>,
    /// Sessions that have ended, which are looked at again only if their file changes from this.
    pub ended_sessions: HashMap<String, Stat>,
    /// Sessions that a host has moved on from. Unless a process still has one, it has ended.
    pub left_sessions: HashSet<String>,
    /// What discovery is to do next, if anything.
    next_discovery: Option<DiscoveryRequest>,
}

impl BlockSet {
    pub fn new(links: Links) -> Self {
        Self {
            links,
            blocks: HashMap::new(),
            routes: Routes::default(),
            announcer: Announcer::default(),
            tally: Tally::default(),
            titles: Arc::default(),
            dialog_blocks: HashSet::new(),
            ended_sessions: HashMap::new(),
            left_sessions: HashSet::new(),
            next_discovery: None,
        }
    }

    pub fn plan_discovery(&mut self, depth: Depth) -> &mut DiscoveryRequest {
        let request = self.next_discovery.get_or_insert_default();
        request.depth = request.depth.max(depth);
        request
    }

    pub fn take_discovery_request(&mut self) -> DiscoveryRequest {
        let mut request = self.next_discovery.take().unwrap_or_default();
        for open in self.blocks.values() {
            let alive = open.registration.iter().filter(|registration| registration.alive);
            request.processes.extend(alive.flat_map(Registration::processes).chain(open.process()));
        }
        request.titles = Arc::clone(&self.titles);
        if request.depth > Depth::Pulse {
            request.routed = Some(RoutedPaths {
                transcripts: self.routes.paths_with(Scope::Transcript),
                subagent_folders: self.routes.paths_with(Scope::Subagents),
            });
        }
        request
    }

    pub fn has_planned_discovery(&self) -> bool {
        self.next_discovery.is_some()
    }

    pub fn view(&self, id: &str) -> Option<Block> {
        Some(self.announcer.with_collisions(&self.blocks.get(id)?.report.as_ref()?.block))
    }

    pub fn views(&self) -> Vec<Block> {
        self.blocks.keys().filter_map(|id| self.view(id)).collect()
    }

    pub fn announce_changed_crowds(&mut self) {
        let members = self.announcer.take_changed_crowds();
        self.announce_again(&members);
    }

    fn announce_again(&self, ids: &BTreeSet<String>) {
        for report in ids.iter().filter_map(|id| self.blocks.get(id)?.report.as_ref()) {
            self.links.events.do_send(Publish { event: self.announcer.update_of(&report.block) });
        }
    }

    pub fn handles(&self) -> Vec<Arc<BlockHandle>> {
        self.blocks.values().map(|open| Arc::clone(&open.handle)).collect()
    }

    pub fn tell_all(&self, news: impl Fn() -> BlockNews) {
        for open in self.blocks.values() {
            open.handle.tell(news());
        }
    }

    /// Starts a watcher, or gives the one that there is its new spec. `None` if too many are open.
    pub fn open(&mut self, spec: Spec, signals: Vec<Signal>) -> Option<&mut OpenBlock> {
        let is_new = !self.blocks.contains_key(&spec.id);
        let health = &self.links.services.health;
        if is_new && self.blocks.len() >= MOST_BLOCKS {
            health.set(
                Area::Limits,
                [format!("{MOST_BLOCKS} blocks are open, and no more are taken; close some")],
            );
            return None;
        }
        health.set(Area::Limits, None);
        if is_new || spec.origin == Origin::Host {
            self.links.reset_calls.do_send(ResetBlock { block: spec.id.clone() });
        }
        let news = signals.into_iter().map(BlockNews::Signal).collect();
        let open = match self.remove(&spec.id) {
            Some(open) => self.respecify(open, spec, news),
            None => {
                let handle = BlockWatcher::launch(&self.links.watchers, spec.clone(), news);
                OpenBlock { handle, spec, registration: None, report: None, shown: None }
            }
        };
        self.routes.add(&open.spec);
        self.plan_discovery(Depth::Registries);
        Some(self.blocks.entry(open.spec.id.clone()).or_insert(open))
    }

    fn respecify(&mut self, mut open: OpenBlock, spec: Spec, news: Vec<BlockNews>) -> OpenBlock {
        open.handle.tell(BlockNews::Respecified(Box::new(spec.clone())));
        for item in news {
            open.handle.tell(item);
        }
        if spec.origin != Origin::Host {
            return OpenBlock { spec, ..open };
        }
        if spec.transcript.is_some() && spec.transcript != open.spec.transcript {
            self.note_session_left(&open);
            // Its registry may name the new session only later, and that is no death.
            open.registration = None;
        }
        open.spec = spec.over(open.spec);
        open
    }

    fn note_session_left(&mut self, open: &OpenBlock) {
        if self.left_sessions.len() >= MOST_BLOCKS {
            self.left_sessions.clear();
        }
        self.left_sessions.extend(open.session_read().cloned());
    }

    fn remove(&mut self, id: &str) -> Option<OpenBlock> {
        let open = self.blocks.remove(id)?;
        self.routes.remove(&open.spec);
        Some(open)
    }

    /// Tells the blocks whose file it is. A path that is nobody's may be a new session's.
    pub fn note_changed_path(&mut self, path: PathBuf) {
        let mut needs_discovery = true;
        if let Some(routed) = self.routes.nearest(&path) {
            for route in self.routes.at(routed) {
                let Some(open) = self.blocks.get(&route.block) else { continue };
                open.handle.tell(BlockNews::FilesChanged(route.scope));
                // A subagent folder that has just appeared needs a watch, and a database has other sessions too.
                needs_discovery =
                    (route.scope == Scope::Subagents && routed == path) || database::is_log(&path);
            }
        } else if agent_files::is_agent_file(&path) {
            // It lies among the sessions, and could be any of theirs.
            self.tell_blocks_in(&HashSet::from([disk::folder_of(&path)]), Scope::Everything);
        }
        if needs_discovery {
            let request = self.plan_discovery(Depth::Registries);
            if request.changed_paths.len() < MOST_CHANGED_PATHS {
                request.changed_paths.insert(path);
            }
        }
    }

    pub fn tell_blocks_in(&self, folders: &HashSet<&Path>, scope: Scope) {
        for open in self.blocks.values() {
            let folder = routes::transcript_of(&open.spec).and_then(Path::parent);
            if folder.is_some_and(|folder| folders.contains(folder)) {
                open.handle.tell(BlockNews::FilesChanged(scope));
            }
        }
    }

    pub fn take_report(&mut self, BlockChanged { report, transcript_stat }: BlockChanged) {
        let id = &report.block.id;
        let Some(open) = self.blocks.get_mut(id) else { return };
        let is_hosted = !open.spec.is_discovered();
        // The user's own backend may be a CLI that stores a session of every call.
        if !is_hosted && report.block.cwd.as_deref().is_some_and(home::is_calls_folder) {
            self.retire(id, transcript_stat);
            return;
        }
        let before = open.report.replace(report.clone());
        let view_before = before.as_ref().map(|before| &before.block);
        self.tally.take_change(view_before, &report.block);
        let announcement = self.announcer.take_change(view_before, &report.block);
        for event in announcement.events {
            self.links.events.do_send(Publish { event });
        }
        self.announce_again(&announcement.affected);
        let has_new_session = before.is_none_or(|before| before.session != report.session);
        if is_hosted
            && has_new_session
            && let Some(session) = report.session.as_ref().filter(|session| *session != id)
        {
            self.drop_discovered_twin(session);
        }
        if report.is_over {
            self.retire(id, transcript_stat);
        }
    }

    /// A session that a host shows is that host's block, and is not listed a second time.
    fn drop_discovered_twin(&mut self, session: &str) {
        if let Some(twin) = self.blocks.get(session)
            && twin.spec.is_discovered()
        {
            twin.handle.tell(BlockNews::Dropped);
        }
        self.plan_discovery(Depth::Registries);
    }

    fn retire(&mut self, id: &str, transcript_stat: Option<Stat>) {
        let Some(open) = self.remove(id) else { return };
        open.handle.tell(BlockNews::Retire);
        let block = id.to_owned();
        let mut session = block.clone();
        if open.spec.is_discovered() {
            self.links.reset_calls.do_send(ResetBlock { block });
        } else {
            self.links.cancel_calls.do_send(CancelBlock { block });
            self.note_session_left(&open);
            session = open.session_read().cloned().unwrap_or(session);
        }
        if let Some(stat) = transcript_stat {
            self.ended_sessions.insert(session, stat);
        }
        self.plan_discovery(Depth::Registries);
    }

    pub fn take_hook(&mut self, hook: HookHeard) {
        if let Some(moved) = hook.moved_process {
            for open in self.blocks.values() {
                if open.process() == Some(moved) && open.spec.id != hook.session.id {
                    open.handle.signal(Signal::ProcessEnded);
                }
            }
            self.plan_discovery(Depth::Registries).moved_processes.insert(moved);
        }
        let is_end = matches!(hook.signal, Signal::ProcessEnded);
        match self.block_showing(&hook.session) {
            // The registry is about to say so, and would otherwise bring the block back.
            Some(open) if is_end && open.registration.is_some() => {}
            Some(open) => open.handle.signal(hook.signal),
            // A daemon also runs hooks for sessions that nobody uses, or that the user has quit.
            None if is_end || hook.is_from_daemon => {}
            None => {
                self.open(Spec { cwd: hook.cwd, ..hook.session.spec() }, vec![hook.signal]);
            }
        }
        self.plan_discovery(if hook.has_new_root { Depth::Everything } else { Depth::Registries });
    }

    fn block_showing(&self, session: &FoundSession) -> Option<&OpenBlock> {
        let by_transcript = || {
            let path = session.location.as_ref().and_then(Location::file)?;
            self.blocks.get(&self.routes.at(path).first()?.block)
        };
        let by_content =
            || self.blocks.values().find(|open| open.session_read() == Some(&session.id));
        self.blocks.get(&session.id).or_else(by_transcript).or_else(by_content)
    }
}
