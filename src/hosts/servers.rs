//! Keeps a connection to each running server of every host.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::connection::{Connection, Overview, ShownBlock};
use super::host::{FoundServer, Host};
use super::placement::{ListedPane, ListedPanes};
use crate::protocol::{Block, State};
use crate::settings::Settings;
use crate::store::Store;

#[derive(Default)]
pub struct Servers {
    by_address: BTreeMap<PathBuf, Server>,
}

struct Server {
    found: FoundServer,
    connection: Box<dyn Connection>,
    /// Whether it answered when it was last asked for its panes.
    answers: bool,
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
                    has_changed |= known.found != found;
                    slot.insert(Server { found, ..known });
                } else {
                    has_changed = true;
                    let connection = host.connect(&found.address);
                    slot.insert(Server { found, connection, answers: false });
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
            let answer = server.connection.list_panes();
            server.answers = answer.is_ok();
            match answer {
                Ok(Some(panes)) => listed.add(address, panes),
                Ok(None) => {}
                Err(error) => report(address, Err(error)),
            }
        }
        listed
    }

    pub fn any_answers(&self) -> bool {
        self.by_address.values().any(|server| server.answers)
    }

    /// `blocks` has those that need the user first.
    pub fn show(&mut self, blocks: &[LocatedBlock<'_>], alert: Option<&'static str>) {
        let waiting = blocks
            .iter()
            .filter(|located| located.block.state == State::Waiting && !located.block.headless)
            .count();
        for (address, server) in &mut self.by_address {
            if server.answers {
                let blocks = blocks.iter().map(|located| located.as_shown_on(address)).collect();
                report(address, server.connection.show(&Overview { blocks, waiting, alert }));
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

/// Every failure of a server ends here. A socket often outlives its server, so one is no warning.
fn report(address: &Path, outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::debug!("the server at {} failed: {error:#}", address.display());
    }
}
