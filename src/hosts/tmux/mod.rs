//! tmux as a host. It is a thread in the sidecar, and a client of the socket like any other host.

mod doctor;
pub mod host;
mod options;
pub mod server;
pub mod settings;
mod setup;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use self::options::Options;
use self::server::{Pane, Server};
use crate::client::Client;
use crate::home::{self, Home};
use crate::hosts::attention::Attention;
use crate::platform::Process;
use crate::protocol::{Block, Event, State};
use crate::settings::{InForce, Settings};
use crate::store::{Store, Topic};
use crate::transcript::Stat;
use crate::{clock, disk};

/// Changes within this time of the last update of tmux go out together.
const GATHERS: Duration = Duration::from_millis(100);
/// How often the sockets are looked at, which starts no process.
const GLANCE: Duration = Duration::from_secs(2);
/// How often panes are listed: soon after a block finishes out of view, later while it stays unseen, and otherwise.
const WATCHFUL: [Duration; 3] =
    [Duration::from_secs(1), Duration::from_secs(4), Duration::from_secs(30)];
const FRESH: Duration = Duration::from_secs(120);

struct Host {
    client: Client,
    store: Store,
    blocks: HashMap<String, Block>,
    /// By socket: the server's pid, and the options that it has.
    servers: BTreeMap<PathBuf, (u32, Options)>,
    attention: Attention,
    alert: Option<&'static str>,
}

/// Returns when the sidecar stops, having cleared every option.
pub fn follow(home: &Home, settings: &InForce<crate::policy::Policy>) -> Result<()> {
    let (events, (sender, receiver)) =
        (Client::connect_to(home.socket())?.subscribe()?, mpsc::sync_channel(64));
    std::thread::spawn(move || {
        events.map_while(Result::ok).try_for_each(|event| sender.send(event).ok())
    });
    let (blocks, servers, attention) = Default::default();
    let mut host = Host {
        client: Client::connect_to(home.socket())?,
        store: Store::open(&home.state_db())?,
        blocks,
        servers,
        attention,
        alert: None,
    };
    host.list(false);
    host.serve(&receiver, settings);
    host.clear(&BTreeSet::new());
    Ok(())
}

impl Host {
    fn serve(&mut self, events: &Receiver<Event>, settings: &InForce<crate::policy::Policy>) {
        let (mut updated, mut is_stale, mut surroundings, mut glanced) =
            (Instant::now(), true, None, None::<Instant>);
        loop {
            let now = Instant::now();
            if glanced.is_none_or(|glanced| now >= glanced + GLANCE) {
                let found = Some((
                    settings.get().settings.clone(),
                    self.sockets(&settings.get().settings.clone()),
                ));
                is_stale |= std::mem::replace(&mut surroundings, found) != surroundings;
                glanced = Some(now);
            }
            let due = (updated + if is_stale { GATHERS } else { self.interval() })
                .min(self.attention.next_due().unwrap_or(now + GLANCE));
            if due <= now {
                self.update(&settings.get().settings.clone());
                (updated, is_stale) = (Instant::now(), false);
                continue;
            }
            match events.recv_timeout((due - now).min(GLANCE)) {
                Ok(event) => is_stale |= self.take(event),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn interval(&self) -> Duration {
        let newest = self
            .blocks
            .values()
            .filter(|block| block.unseen && block.pane.is_some())
            .map(|block| block.state_since)
            .max();
        WATCHFUL[newest.map_or(2, |since| usize::from(clock::elapsed(since, clock::now()) > FRESH))]
    }

    fn list(&mut self, is_news: bool) {
        let gone: Vec<Block> =
            self.blocks.drain().map(|(_, block)| Block { state: State::Ended, ..block }).collect();
        let listed = self.client.blocks().unwrap_or_default();
        gone.iter()
            .filter(|old| listed.iter().all(|block| block.id != old.id))
            .for_each(|old| self.attention.observe(old, false));
        listed.iter().for_each(|block| self.attention.observe(block, is_news));
        self.blocks = listed.into_iter().map(|block| (block.id.clone(), block)).collect();
    }

    /// Returns whether tmux may have to show something else.
    fn take(&mut self, event: Event) -> bool {
        let shown = |block: &Block| {
            (
                block.state,
                block.unseen,
                block.pid,
                block.running_subagents(),
                [&block.title, &block.asking, &block.suggestion, &block.pane].map(Clone::clone),
            )
        };
        match event {
            Event::BlockUpdated { block } => {
                let before = self.blocks.remove(&block.id);
                // A block that is first seen in a state that it has long had, as after a resume, is no news.
                self.attention.observe(
                    &block,
                    before.is_some()
                        || (!block.continued
                            && clock::elapsed(block.state_since, clock::now())
                                < Duration::from_secs(10)),
                );
                let differs = before.as_ref().map(shown) != Some(shown(&block));
                self.blocks
                    .extend((block.state != State::Ended).then(|| (block.id.clone(), *block)));
                differs
            }
            Event::Lagged { .. } => {
                self.list(true);
                true
            }
            other => matches!(other, Event::CallFinished { .. }),
        }
    }

    /// The sockets that exist, each with what tells it from that of a restarted server.
    fn sockets(&self, settings: &Settings) -> BTreeMap<PathBuf, Stat> {
        let reported = self
            .store
            .facts(Topic::TmuxSocket, "")
            .unwrap_or_default()
            .into_iter()
            .map(|(socket, _)| socket.into());
        let own = settings::TmuxSettings::of(settings);
        let named = own.sockets.iter().map(|socket| home::expand_tilde(socket));
        let all = [server::default_socket()]
            .into_iter()
            .chain(server::own_socket())
            .chain(named)
            .chain(reported)
            .filter(|_| crate::hosts::tmux::settings::TmuxSettings::of(&settings).enabled);
        all.filter_map(|socket| {
            Some((Stat::of_file(&socket.metadata().ok()?), disk::canonical(&socket)))
        })
        .map(|(stat, socket)| (socket, stat))
        .collect()
    }

    fn update(&mut self, settings: &Settings) {
        let listed: BTreeMap<PathBuf, (u32, Vec<Pane>)> = self
            .sockets(settings)
            .into_keys()
            .filter_map(|socket| Some((Server(&socket).panes().ok()?, socket)))
            .map(|(panes, socket)| (socket, panes))
            .collect();
        self.clear(&self.sockets(settings).into_keys().collect());
        self.place(&listed);
        let mut ranked: Vec<&Block> = self.blocks.values().collect();
        ranked.sort_by(|a, b| a.rank().cmp(&b.rank()));
        let pane_of = |block: &Block| {
            let (socket, (_, panes)) =
                listed.get_key_value(&disk::canonical(block.tmux_socket.as_ref()?))?;
            Some((socket, panes.iter().find(|pane| Some(&pane.id) == block.pane.as_ref())?))
        };
        for block in ranked
            .iter()
            .filter(|block| block.unseen && pane_of(block).is_some_and(|(_, pane)| pane.in_view))
        {
            let _ = self.client.call::<Value>("block.seen", json!({"block": block.id}));
        }
        for block in
            self.attention.take_due(Instant::now()).iter().filter_map(|id| self.blocks.get(id))
        {
            let pane = pane_of(block).map(|(_, pane)| pane);
            if !pane.is_some_and(|pane| pane.in_view) {
                let _ = pane.filter(|_| settings.notify.bell).map(Pane::ring);
                self.attention.notify(&settings.notify.command, block);
            }
        }
        if let Some(Ok(status)) = (!listed.is_empty()).then(|| self.client.status()) {
            let has = |areas: &[&str]| {
                status.problems.iter().any(|problem| areas.contains(&problem.area.as_str()))
            };
            self.alert = has(&["budget"])
                .then_some("budget reached")
                .or(has(&["model", "cli"]).then_some("calls failing"));
        }
        let waiting =
            ranked.iter().filter(|block| block.state == State::Waiting && !block.headless).count();
        for (socket, (pid, panes)) in &listed {
            let here: Vec<(&Block, &Pane)> = ranked
                .iter()
                .filter_map(|block| {
                    Some((*block, pane_of(block).filter(|(on, _)| *on == socket)?.1))
                })
                .collect();
            let wanted = options::wanted(&here, waiting, self.alert);
            let current = self
                .servers
                .remove(socket)
                .filter(|(known, _)| known == pid)
                .map_or_else(|| options::left_behind(panes), |(_, current)| current);
            // After a failure nothing is known of the server, and the next update starts afresh.
            let known = if Server(socket).run_all(options::commands(&current, &wanted)).is_ok() {
                *pid
            } else {
                0
            };
            self.servers.insert(socket.clone(), (known, wanted));
        }
    }

    /// A block's pane is the one whose process is its ancestor; never the focused one, nor one in the same folder.
    fn place(&mut self, listed: &BTreeMap<PathBuf, (u32, Vec<Pane>)>) {
        let by_pid: HashMap<u32, (&String, &PathBuf)> = listed
            .iter()
            .flat_map(|(socket, (_, panes))| {
                panes.iter().map(move |pane| (pane.pid, (&pane.id, socket)))
            })
            .collect();
        for block in self.blocks.values_mut().filter(|_| !listed.is_empty()) {
            let Some(pid) = block.pid else { continue };
            let (pane, socket) = Process::lineage(pid)
                .iter()
                .find_map(|ancestor| by_pid.get(ancestor))
                .map(|(pane, socket)| ((*pane).clone(), (*socket).clone()))
                .unzip();
            let is_unlisted = pane.is_none()
                && block
                    .tmux_socket
                    .as_ref()
                    .is_some_and(|socket| !listed.contains_key(&disk::canonical(socket)));
            if (&pane, &socket) != (&block.pane, &block.tmux_socket) && !is_unlisted {
                let _ = self.client.call::<Value>(
                    "block.place",
                    json!({"block": block.id, "pane": pane, "tmux_socket": socket}),
                );
                (block.pane, block.tmux_socket) = (pane, socket);
            }
        }
    }

    fn clear(&mut self, except: &BTreeSet<PathBuf>) {
        for (socket, (_, current)) in
            self.servers.extract_if(.., |socket, _| !except.contains(socket))
        {
            let _ = Server(&socket).run_all(options::commands(&current, &Options::new()));
        }
    }
}
