//! The Blocks actor: it listens for file events, runs discovery, and answers for the set of blocks.

use std::mem::take;
use std::sync::Arc;

use actix::prelude::*;
use futures_util::future::join_all;
use tokio::sync::oneshot;

use super::discovery::{Depth, Discovery};
use super::quiet::{self, QuietBlocks};
use super::set::{BlockSet, Links};
use crate::actors::file_events::{ChangeReceiver, FileEvents};
use crate::actors::health::Area;
use crate::actors::messages::{
    BlockChanged, BlockHandle, BlockNews, FindBlock, GetBlocksStatus, GetView, HookHeard,
    ListHandles, ListViews, OpenHostedBlock, PanesSeen, PolicyChanged, Pulse, RequestReports,
    Sweep, Watching,
};
use crate::actors::restart::panics_on_request;
use crate::actors::waiters::Waiters;
use crate::block::{Scope, Signal};
use crate::protocol::Block;
use crate::sources::hosted::HostedStreams;
use crate::sources::{Search, Source, Standing};

pub struct Blocks {
    set: BlockSet,
    /// `None` while it runs on another thread, and before the actor has started.
    discovery: Option<Discovery>,
    /// They wait for the next run of discovery.
    waiters: Waiters,
    watching: Watching,
    quiet: QuietBlocks,
}

impl Blocks {
    pub fn new(links: Links) -> Self {
        Self {
            set: BlockSet::new(links),
            discovery: None,
            waiters: Waiters::default(),
            watching: Watching::ByEvents,
            quiet: QuietBlocks::default(),
        }
    }

    fn listen(&mut self, receiver: ChangeReceiver, context: &mut Context<Self>) {
        let next = async move { (receiver.next().await, receiver) };
        context.spawn(next.into_actor(self).map(|(changes, receiver), this, context| {
            for path in changes.paths {
                this.set.note_changed_path(path);
            }
            if changes.has_lost_some {
                this.set.plan_discovery(Depth::Everything);
                this.set.tell_all(|| BlockNews::FilesChanged(Scope::Subagents));
            }
            this.run_planned_discovery(context);
            this.listen(receiver, context);
        }));
    }

    /// Resolves when a run that starts after now has been acted on.
    fn discover(&mut self, depth: Depth, context: &mut Context<Self>) -> oneshot::Receiver<()> {
        let done = self.waiters.add();
        self.set.plan_discovery(depth);
        self.run_planned_discovery(context);
        done
    }

    fn run_planned_discovery(&mut self, context: &mut Context<Self>) {
        if !self.set.has_planned_discovery() {
            return;
        }
        let Some(mut discovery) = self.discovery.take() else { return };
        let request = self.set.take_discovery_request();
        let mut waiters = take(&mut self.waiters);
        let services = &self.set.links.services;
        let run = services.on_disk(move |store, policy| {
            (discovery.run(&request, store, &policy.settings), discovery)
        });
        context.spawn(run.into_actor(self).map(move |(report, discovery), this, context| {
            this.discovery = Some(discovery);
            this.watching =
                if report.needs_polling { Watching::ByPolling } else { Watching::ByEvents };
            this.set.reconcile(report);
            waiters.wake();
            this.run_planned_discovery(context);
        }));
    }

    /// Has the watchers read whatever no event has announced.
    fn catch_up(&mut self, sweep: Sweep) -> ResponseActFuture<Self, ()> {
        if sweep == Sweep::Thorough {
            return Box::pin(catch_up_all(self.set.handles()).into_actor(self));
        }
        let files = quiet::files_to_check(self.set.blocks.values());
        let stats = self.set.links.services.on_disk(move |_, _| quiet::stat_all(files));
        let caught_up = stats.into_actor(self).then(|stats, this, _| {
            let quiet = this.quiet.take_stats(stats);
            let mut blocks = this.set.handles();
            blocks.retain(|block| !quiet.contains(&block.id));
            catch_up_all(blocks).into_actor(this)
        });
        Box::pin(caught_up.map(|(), this, _| this.set.tell_all(|| BlockNews::Swept)))
    }
}

async fn catch_up_all(blocks: Vec<Arc<BlockHandle>>) {
    join_all(blocks.iter().map(|block| block.catch_up(Scope::Subagents))).await;
}

impl Actor for Blocks {
    type Context = Context<Self>;

    /// Takes up the blocks that were open when the sidecar last ran, and that discovery would not find.
    fn started(&mut self, context: &mut Context<Self>) {
        let prepare = self.set.links.services.on_disk(|store, policy| {
            let kept =
                HostedStreams.blocks(&Search { settings: &policy.settings, store, since: None });
            (FileEvents::new(), kept)
        });
        context.wait(prepare.into_actor(self).map(|((events, receiver), kept), this, context| {
            this.set.links.services.health.note(Area::Store, &kept);
            for session in kept.unwrap_or_default().sessions {
                if session.standing == Standing::Current
                    && !this.set.blocks.contains_key(&session.spec.id)
                {
                    this.set.open(session.spec, Vec::new());
                }
            }
            this.discovery = Some(Discovery::new(events));
            this.listen(receiver, context);
            this.set.plan_discovery(Depth::Everything);
            this.run_planned_discovery(context);
        }));
    }
}

impl Supervised for Blocks {
    /// The watchers live on, and hold what a host gave and nothing else has. They are kept, and report again.
    fn restarting(&mut self, _: &mut Context<Self>) {
        let mut fresh = Self::new(self.set.links.clone());
        fresh.set.blocks = take(&mut self.set.blocks);
        fresh.set.routes = take(&mut self.set.routes);
        fresh.set.titles = take(&mut self.set.titles);
        fresh.set.dialog_blocks = take(&mut self.set.dialog_blocks);
        for open in fresh.set.blocks.values_mut() {
            // The tally and the collisions start empty, so each next report has to count as a first.
            open.report = None;
        }
        *self = fresh;
        self.set.tell_all(|| BlockNews::ReportAgain);
    }
}

panics_on_request!(Blocks);

impl Handler<BlockChanged> for Blocks {
    type Result = ();

    fn handle(&mut self, change: BlockChanged, context: &mut Context<Self>) {
        self.set.take_report(change);
        self.run_planned_discovery(context);
    }
}

impl Handler<HookHeard> for Blocks {
    type Result = ();

    fn handle(&mut self, hook: HookHeard, context: &mut Context<Self>) {
        self.set.take_hook(hook);
        self.run_planned_discovery(context);
    }
}

impl Handler<PanesSeen> for Blocks {
    type Result = ();

    fn handle(&mut self, seen: PanesSeen, context: &mut Context<Self>) {
        self.set.take_panes(seen);
        self.run_planned_discovery(context);
    }
}

impl Handler<OpenHostedBlock> for Blocks {
    type Result = Option<Arc<BlockHandle>>;

    fn handle(&mut self, message: OpenHostedBlock, context: &mut Context<Self>) -> Self::Result {
        let handle = Arc::clone(&self.set.open(message.spec, vec![Signal::OpenedByHost])?.handle);
        self.run_planned_discovery(context);
        Some(handle)
    }
}

impl Handler<RequestReports> for Blocks {
    type Result = ();

    fn handle(&mut self, _: RequestReports, _: &mut Context<Self>) {
        self.set.tell_all(|| BlockNews::ReportAgain);
    }
}

impl Handler<PolicyChanged> for Blocks {
    type Result = ();

    fn handle(&mut self, change: PolicyChanged, context: &mut Context<Self>) {
        if change.needs_rereading {
            self.set.tell_all(|| BlockNews::Reread);
        }
        context.notify(Sweep::Thorough);
    }
}

impl Handler<FindBlock> for Blocks {
    type Result = Option<Arc<BlockHandle>>;

    fn handle(&mut self, message: FindBlock, _: &mut Context<Self>) -> Self::Result {
        Some(Arc::clone(&self.set.blocks.get(&message.id)?.handle))
    }
}

impl Handler<ListHandles> for Blocks {
    type Result = Vec<Arc<BlockHandle>>;

    fn handle(&mut self, _: ListHandles, _: &mut Context<Self>) -> Self::Result {
        self.set.handles()
    }
}

impl Handler<GetView> for Blocks {
    type Result = Option<Block>;

    fn handle(&mut self, message: GetView, _: &mut Context<Self>) -> Self::Result {
        self.set.view(&message.id)
    }
}

impl Handler<ListViews> for Blocks {
    type Result = Vec<Block>;

    fn handle(&mut self, _: ListViews, _: &mut Context<Self>) -> Self::Result {
        self.set.views()
    }
}

impl Handler<GetBlocksStatus> for Blocks {
    type Result = MessageResult<GetBlocksStatus>;

    fn handle(&mut self, _: GetBlocksStatus, _: &mut Context<Self>) -> Self::Result {
        MessageResult(self.set.tally.status())
    }
}

impl Handler<Pulse> for Blocks {
    type Result = ResponseActFuture<Self, Watching>;

    fn handle(&mut self, _: Pulse, context: &mut Context<Self>) -> Self::Result {
        if self.set.links.services.health.has_problem(Area::Watching) {
            self.set.tell_all(|| BlockNews::FilesChanged(Scope::Subagents));
        }
        let discovered = self.discover(Depth::Pulse, context).into_actor(self);
        Box::pin(discovered.map(|_, this, _| this.watching))
    }
}

impl Handler<Sweep> for Blocks {
    type Result = ResponseActFuture<Self, ()>;

    fn handle(&mut self, sweep: Sweep, context: &mut Context<Self>) -> Self::Result {
        let depth = if sweep == Sweep::Thorough { Depth::Everything } else { Depth::Routine };
        let discovered = self.discover(depth, context).into_actor(self);
        let caught_up = discovered.then(move |_, this, _| this.catch_up(sweep));
        Box::pin(caught_up.map(|(), this, _| this.set.announce_changed_crowds()))
    }
}
