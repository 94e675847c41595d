//! The loop that keeps every host up to date, and tells the user of blocks that need them.
//!
//! It is a thread in the sidecar that follows the socket's events. It runs even with no host at all,
//! since `notify.command` needs none.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::host::Host;
use super::live_blocks::LiveBlocks;
use super::lookout::Lookout;
use super::notifier::Notifier;
use super::placement::ListedPanes;
use super::seating::Seating;
use super::servers::{LocatedBlock, Servers};
use crate::client::Client;
use crate::clock;
use crate::home::Home;
use crate::policy::Policy;
use crate::protocol::Place;
use crate::protocol::methods::{MarkSeen, PlaceBlock, ReportPanes, ReportProblems};
use crate::protocol::{Block, Event, Status};
use crate::settings::{InForce, Settings};
use crate::store::Store;

/// Changes within this time of the last update go out together.
const MIN_UPDATE_INTERVAL: Duration = Duration::from_millis(50);
/// How often to look for new servers and settings, which starts no process.
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(5);
/// An alert can also end with no call, as when a new day begins.
const ALERT_CHECK_INTERVAL: Duration = Duration::from_secs(30);
/// How often a pane in which an agent is active is asked for its title.
const LOOK_INTERVAL: Duration = Duration::from_millis(650);
/// The name under which this loop reports its problems.
const REPORTER: &str = "panewise";

// No host says when the user looks at a pane, so panes are listed again at these intervals: most
// often just after an agent has finished out of view, when the user is likeliest to go there.
const POLL_WHILE_RECENTLY_UNSEEN: Duration = Duration::from_secs(1);
const POLL_WHILE_UNSEEN: Duration = Duration::from_secs(4);
const POLL_OTHERWISE: Duration = Duration::from_secs(30);
const RECENT: Duration = Duration::from_secs(120);

/// Beyond this, events wait in the sidecar, which says so if it has to drop some.
const MAX_QUEUED_EVENTS: usize = 64;

/// Returns when the sidecar stops, having taken back all that the hosts were shown.
pub fn run(
    hosts: &'static [&'static dyn Host],
    home: &Home,
    policy: &InForce<Policy>,
) -> Result<()> {
    let events = subscribe(home)?;
    let Some(mut client) = Client::if_running(home)? else { return Ok(()) };
    let blocks = LiveBlocks::starting_with(client.blocks()?);
    let mut updater = Updater {
        hosts,
        client,
        store: Store::open(&home.state_db())?,
        settings: Arc::clone(&policy.get().settings),
        blocks,
        servers: Servers::default(),
        lookout: Lookout::default(),
        seating: Seating::start(home, hosts),
        notifier: Notifier::default(),
        alert: None,
        alert_due_at: Instant::now(),
        reported: None,
    };
    updater.run(&events, policy);
    updater.servers.clear();
    Ok(())
}

/// The events come through a channel, so that waiting for one can time out.
fn subscribe(home: &Home) -> Result<Receiver<Event>> {
    let events = Client::connect_to(home.socket())?.subscribe()?;
    let (sender, receiver) = mpsc::sync_channel(MAX_QUEUED_EVENTS);
    std::thread::spawn(move || {
        for event in events.map_while(Result::ok) {
            if sender.send(event).is_err() {
                return;
            }
        }
    });
    Ok(receiver)
}

struct Updater {
    hosts: &'static [&'static dyn Host],
    client: Client,
    store: Store,
    settings: Arc<Settings>,
    blocks: LiveBlocks,
    servers: Servers,
    lookout: Lookout,
    seating: Seating,
    notifier: Notifier,
    alert: Option<&'static str>,
    alert_due_at: Instant,
    /// The problems that the sidecar is known to have been told.
    reported: Option<Vec<String>>,
}

impl Updater {
    fn run(&mut self, events: &Receiver<Event>, policy: &InForce<Policy>) {
        let mut updated_at = Instant::now();
        let mut next_discovery_at = updated_at;
        let mut next_look_at = updated_at;
        let mut is_stale = true;
        loop {
            let now = Instant::now();
            self.seating.settle();
            if now >= next_discovery_at {
                is_stale |= self.discover(policy);
                self.report();
                next_discovery_at = now + DISCOVERY_INTERVAL;
            }

            if now >= next_look_at {
                is_stale |= self.lookout.is_worth_listing();
                next_look_at = now + LOOK_INTERVAL;
            }
            let interval = if is_stale {
                MIN_UPDATE_INTERVAL
            } else {
                poll_interval(self.blocks.latest_unseen_at(), clock::now())
            };
            let mut due_at = updated_at + interval;
            if let Some(attention_due_at) = self.blocks.attention.next_due_at() {
                due_at = due_at.min(attention_due_at);
            }
            if let Some(retry_at) = self.servers.next_retry_at() {
                due_at = due_at.min(retry_at);
            }
            if due_at <= now {
                // A hook may have reported a new server a moment ago.
                self.discover(policy);
                self.update();
                updated_at = Instant::now();
                is_stale = false;
                self.report();
                continue;
            }

            let wake_at =
                if self.lookout.has_terminals() { next_look_at } else { next_discovery_at };
            match events.recv_timeout(due_at.min(wake_at).saturating_duration_since(now)) {
                Ok(event) => {
                    // Taking all that has come keeps an update from showing what is already out of date.
                    for event in
                        std::iter::once(event).chain(events.try_iter().take(MAX_QUEUED_EVENTS))
                    {
                        is_stale |= self.handle_event(event);
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    /// Returns whether the settings or the servers have changed.
    fn discover(&mut self, policy: &InForce<Policy>) -> bool {
        let settings = Arc::clone(&policy.get().settings);
        let settings_changed = settings != self.settings;
        if settings_changed {
            self.notifier.forget_failures();
            self.alert_due_at = Instant::now();
        }
        self.settings = settings;
        let servers_changed = self.servers.refresh(self.hosts, &self.settings, &self.store);
        settings_changed || servers_changed
    }

    /// Returns whether a host may have to show something else.
    fn handle_event(&mut self, event: Event) -> bool {
        match event {
            Event::BlockUpdated { block } => {
                self.blocks.update(*block, Instant::now(), clock::now())
            }
            Event::Lagged { .. } => {
                self.blocks.replace_all(self.client.blocks().unwrap_or_default(), Instant::now());
                true
            }
            // A call may have raised or ended an alert.
            Event::CallFinished { .. } => {
                self.alert_due_at = Instant::now();
                true
            }
            _ => false,
        }
    }

    /// A request fails if its block has just ended or the sidecar is stopping. An event follows
    /// either, so failures are passed over.
    fn update(&mut self) {
        let panes = self.servers.list_panes();
        self.place_blocks(&panes);
        self.seating.update(&self.blocks.ranked(), &panes, &mut self.client);
        self.mark_seen(&panes);
        self.tell_user(&panes);
        if self.servers.any_answers() {
            self.show(&panes);
        }
        let hosts = self.hosts;
        let look_at = |place: &Place| {
            hosts.iter().find(|host| host.is_valid_place(place))?.look_at(place).ok()
        };
        if let Some(panes) = self.lookout.take_list(&panes, &self.blocks.ranked(), &look_at) {
            let _ = self.client.request(&ReportPanes { panes });
        }
    }

    fn show(&mut self, panes: &ListedPanes) {
        if Instant::now() >= self.alert_due_at
            && let Ok(status) = self.client.status()
        {
            self.alert = alert_for(&status);
            self.alert_due_at = Instant::now() + ALERT_CHECK_INTERVAL;
        }
        let ranked = self.blocks.ranked();
        let located: Vec<_> = ranked.into_iter().map(|block| locate(block, panes)).collect();
        self.servers.show(&located, self.alert);
    }

    fn report(&mut self) {
        let mut problems = self.servers.problems();
        problems.extend(self.notifier.failures());
        if self.reported.as_ref() != Some(&problems)
            && report_problems(&mut self.client, problems.clone())
        {
            self.reported = Some(problems);
        }
    }

    fn place_blocks(&mut self, panes: &ListedPanes) {
        let blocks = self.blocks.ranked();
        let ids = blocks.iter().map(|block| block.id.clone());
        let mut places: HashMap<String, Option<Place>> =
            ids.zip(panes.place_all(&blocks)).collect();
        for block in self.blocks.iter_mut() {
            let place = places.remove(&block.id).flatten();
            if place == block.place() {
                continue;
            }
            let _ = self.client.request(&PlaceBlock {
                block: block.id.clone(),
                pane: place.as_ref().map(|place| place.pane.clone()),
                server: place.as_ref().map(|place| place.server.clone()),
            });
            block.set_place(place);
        }
    }

    fn mark_seen(&mut self, panes: &ListedPanes) {
        for block in self.blocks.ranked() {
            if block.unseen && locate(block, panes).is_in_view() {
                let _ = self.client.request(&MarkSeen { block: block.id.clone() });
            }
        }
    }

    /// Rings the bell and notifies for each block that is due, and is out of view or has waited long.
    fn tell_user(&mut self, panes: &ListedPanes) {
        let now = Instant::now();
        for block_id in self.blocks.attention.take_due(now) {
            let is_in_view =
                self.blocks.get(&block_id).is_some_and(|block| locate(block, panes).is_in_view());
            if is_in_view
                && self.blocks.attention.hold(&block_id, self.settings.notify.after.0, now)
            {
                continue;
            }
            let Some(block) = self.blocks.get(&block_id) else { continue };
            // A block on another machine has no pane here, so the one that the user is at rings.
            let ringing = match block.machine {
                Some(_) => panes.iter().find(|listed| listed.pane.in_view),
                None => locate(block, panes).listed,
            };
            if self.settings.notify.bell
                && let Some(listed) = ringing
            {
                self.servers.ring_bell(listed);
            }
            self.notifier.tell(block, &self.settings.notify);
        }
    }
}

/// Returns whether the sidecar has taken them.
pub fn report_problems(client: &mut Client, problems: Vec<String>) -> bool {
    client.request(&ReportProblems { host: REPORTER.into(), problems }).is_ok()
}

fn locate<'a>(block: &'a Block, panes: &'a ListedPanes) -> LocatedBlock<'a> {
    LocatedBlock { block, listed: block.place().and_then(|place| panes.find(&place)) }
}

fn poll_interval(latest_unseen_at: Option<Timestamp>, now: Timestamp) -> Duration {
    match latest_unseen_at {
        Some(finished_at) if clock::elapsed(finished_at, now) <= RECENT => {
            POLL_WHILE_RECENTLY_UNSEEN
        }
        Some(_) => POLL_WHILE_UNSEEN,
        None => POLL_OTHERWISE,
    }
}

fn alert_for(status: &Status) -> Option<&'static str> {
    let has_problem = |area: &str| status.problems.iter().any(|problem| problem.area == area);
    if has_problem("budget") {
        Some("budget reached")
    } else if has_problem("model") || has_problem("cli") {
        Some("calls failing")
    } else {
        None
    }
}
