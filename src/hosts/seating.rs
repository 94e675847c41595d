//! The sidecar's part in keeping seats. It knows the panes that no hook can tell, such as those of
//! a daemon's sessions, and needs no setup.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::handoffs;
use super::host::Host;
use super::placement::ListedPanes;
use super::seats::{self, RunningServer, Seat};
use crate::client::Client;
use crate::home::Home;
use crate::platform::Process;
use crate::protocol::Block;
use crate::protocol::methods::RenameBlock;

/// A shutdown may reach an agent before its server, so the server is judged only this long after.
const TIME_TO_DIE: Duration = Duration::from_millis(500);

pub struct Seating {
    home: Home,
    hosts: &'static [&'static dyn Host],
    /// The agent's pid, for each block that has been given a seat.
    seated: HashMap<String, u32>,
    /// The pid that each block had, and when it was found to have left its pane.
    leaving: HashMap<String, (u32, Instant)>,
}

impl Seating {
    pub fn start(home: &Home, hosts: &'static [&'static dyn Host]) -> Self {
        log_failure(seats::review(home, hosts).map(drop));
        handoffs::remove_old(home);
        Self { home: home.clone(), hosts, seated: HashMap::new(), leaving: HashMap::new() }
    }

    /// `blocks` are all that are live.
    pub fn update(&mut self, blocks: &[&Block], panes: &ListedPanes, client: &mut Client) {
        let mut gone = std::mem::take(&mut self.seated);
        for block in blocks.iter().filter(|block| !block.headless) {
            let before = gone.remove(&block.id);
            let pid = match block.pid {
                Some(pid) if before == Some(pid) || self.seat(block, panes, client).is_some() => {
                    Some(pid)
                }
                None if block.pane_uncertain => before,
                _ => None,
            };
            if let Some(pid) = pid {
                self.leaving.remove(&block.id);
                self.seated.insert(block.id.clone(), pid);
            } else {
                gone.extend(before.map(|pid| (block.id.clone(), pid)));
            }
        }
        self.leaving.extend(gone.into_iter().map(|(id, pid)| (id, (pid, Instant::now()))));
    }

    /// Gives up the seats of the blocks whose server has had time to follow them, and has not.
    pub fn settle(&mut self) {
        for (id, (pid, _)) in self.leaving.extract_if(|_, (_, at)| at.elapsed() >= TIME_TO_DIE) {
            // It may have been reopened meanwhile, and that seat is another process's.
            let holder = seats::read(&self.home, &id).and_then(|seat| seat.process);
            if holder.is_none_or(|holder| holder.pid == pid || !holder.is_alive()) {
                log_failure(seats::leave(&self.home, &id, self.hosts));
            }
        }
    }

    /// `None` if the block is in no listed pane, or has nothing to reopen yet.
    fn seat(&self, block: &Block, panes: &ListedPanes, client: &mut Client) -> Option<()> {
        block.last_activity?;
        let listed = panes.find(&block.place()?)?;
        let pane_process = Process::find(listed.pane.pid?)?;
        let server =
            RunningServer { address: listed.server.to_owned(), process: pane_process.parent()? };
        let seat = Seat::new(Some(server), Some(Process::find(block.pid?)?));
        log_failure(seats::take(&self.home, &block.id, seat));
        if let Some(title) = handoffs::take_title(&self.home, pane_process) {
            let _ = client.request(&RenameBlock { block: block.id.clone(), title: Some(title) });
        }
        Some(())
    }
}

fn log_failure(outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::warn!("`restore` may miss a session: {error:#}");
    }
}
