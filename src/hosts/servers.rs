//! Keeps a connection to each running server of every host.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::connection::{Connection, NotRunning, Overview, ShownBlock};
use super::host::{FoundServer, Host};
use super::placement::{ListedPane, ListedPanes};
use crate::protocol::{Block, State};
use crate::settings::Settings;
use crate::store::Store;

const PAUSE_AFTER_ONE_FAILURE: Duration = Duration::from_millis(200);
const PAUSE_AFTER_FAILURES: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Servers {
    by_address: BTreeMap<PathBuf, Server>,
}

struct Server {
    found: FoundServer,
    connection: Box<dyn Connection>,
    /// Whether it answered when it was last asked for its panes.
    answers: bool,
    /// `None` if its last update went through.
    failure: Option<Failure>,
}

struct Failure {
    message: String,
    /// A pane that closes during an update fails it, so one failure is no problem yet.
    is_repeated: bool,
    /// Until then it is left out, so that a stuck server does not hold up every update.
    retry_at: Instant,
}

impl Server {
    fn note(&mut self, outcome: Result<()>) {
        self.failure = match outcome {
            Ok(()) => None,
            Err(error) if error.is::<NotRunning>() => None,
            Err(error) => {
                let is_repeated = self.failure.is_some();
                let pause =
                    if is_repeated { PAUSE_AFTER_FAILURES } else { PAUSE_AFTER_ONE_FAILURE };
                Some(Failure {
                    message: format!("{error:#}"),
                    is_repeated,
                    retry_at: Instant::now() + pause,
                })
            }
        };
    }
}

/// A block, and the listed pane that it is in.
pub struct LocatedBlock<'a> {
    pub block: &'a Block,
    pub listed: Option<ListedPane<'a>>,
}

impl Servers {
    /// Connects to the servers that have appeared, and clears those that are gone or switched off.
    /// Returns whether any has come, gone or restarted.
    pub fn refresh(&mut self, hosts: &[&dyn Host], settings: &Settings, store: &Store) -> bool {
        let mut gone = std::mem::take(&mut self.by_address);
        let mut has_changed = false;
        for host in hosts {
            for found in host.find_servers(settings, store) {
                let Entry::Vacant(slot) = self.by_address.entry(found.address.clone()) else {
                    continue;
                };
                if let Some(known) = gone.remove(&found.address) {
                    let has_restarted = known.found != found;
                    has_changed |= has_restarted;
                    let failure = if has_restarted { None } else { known.failure };
                    slot.insert(Server { found, failure, ..known });
                } else {
                    has_changed = true;
                    let connection = host.connect(&found.address);
                    slot.insert(Server { found, connection, answers: false, failure: None });
                }
            }
        }
        has_changed |= !gone.is_empty();
        Self { by_address: gone }.clear();
        has_changed
    }

    pub fn list_panes(&mut self) -> ListedPanes {
        let mut listed = ListedPanes::default();
        for (address, server) in &mut self.by_address {
            if server.failure.as_ref().is_some_and(|failure| failure.retry_at > Instant::now()) {
                server.answers = false;
                continue;
            }
            let answer = server.connection.list_panes();
            server.answers = answer.is_ok();
            match answer {
                Ok(Some(panes)) => listed.add(address, panes),
                Ok(None) => {}
                Err(error) => server.note(Err(error)),
            }
        }
        listed
    }

    pub fn problems(&self) -> Vec<String> {
        self.failures()
            .filter(|failure| failure.is_repeated)
            .map(|failure| failure.message.clone())
            .collect()
    }

    pub fn next_retry_at(&self) -> Option<Instant> {
        self.failures().map(|failure| failure.retry_at).min()
    }

    fn failures(&self) -> impl Iterator<Item = &Failure> {
        self.by_address.values().filter_map(|server| server.failure.as_ref())
    }

    pub fn any_answers(&self) -> bool {
        self.by_address.values().any(|server| server.answers)
    }

    /// `blocks` has those that need the user first.
    pub fn show(&mut self, blocks: &[LocatedBlock<'_>], alert: Option<&'static str>) {
        let waiting = blocks
            .iter()
            .map(|located| located.block)
            .filter(|block| block.state == State::Waiting && !block.headless && !block.stale)
            .count();
        for (address, server) in &mut self.by_address {
            if server.answers {
                let blocks = blocks.iter().map(|located| located.as_shown_on(address)).collect();
                let outcome = server.connection.show(&Overview { blocks, waiting, alert });
                server.note(outcome);
            }
        }
    }

    pub fn ring_bell(&self, listed: ListedPane<'_>) {
        if let Some(server) = self.by_address.get(listed.server) {
            report(listed.server, server.connection.ring_bell(&listed.pane.id));
        }
    }

    /// Takes back all that the servers were shown.
    pub fn clear(self) {
        for (address, mut server) in self.by_address {
            report(&address, server.connection.clear());
        }
    }
}

impl LocatedBlock<'_> {
    pub fn is_in_view(&self) -> bool {
        self.listed.is_some_and(|listed| listed.pane.in_view)
    }

    fn as_shown_on(&self, server: &Path) -> ShownBlock<'_> {
        let pane = match self.listed {
            Some(listed) if listed.server == server => Some(listed.pane.id.as_str()),
            _ => None,
        };
        ShownBlock { block: self.block, pane }
    }
}

/// For what is not tried again. A server that fails at this fails its updates too.
fn report(address: &Path, outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::debug!("the server at {} failed: {error:#}", address.display());
    }
}
