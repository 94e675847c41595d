//! Decides when the panes are worth listing again, and finds the CLIs that are stopped at a dialog.
//!
//! No host says when a title changes, and asking starts a process. A terminal's own times say for
//! next to nothing whether anything was written to it.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::host::Screen;
use super::placement::ListedPanes;
use crate::platform::Process;
use crate::protocol::methods::ReportedPane;
use crate::protocol::{Block, Place, State, WaitingFor};
use crate::providers::{self, screens};
use crate::{clock, disk, text};

/// Linux updates a terminal's time only every 8 seconds.
const RECENT_OUTPUT: Duration = Duration::from_secs(10);

pub type LookAt<'a> = &'a dyn Fn(&Place) -> Option<Screen>;

#[derive(Default)]
pub struct Lookout {
    terminals: Vec<WatchedTerminal>,
    /// It changes when a terminal is opened or closed, as one is for each pane.
    terminals_stamp: u64,
    /// The process at a dialog in each pane, as last seen.
    dialogs: HashMap<Place, u32>,
    /// A title may show the answer or the interrupt that nothing else tells of.
    awaits_title: bool,
    reported: Vec<ReportedPane>,
}

struct WatchedTerminal {
    device: PathBuf,
    pane_process: Option<Process>,
    has_block: bool,
}

impl Lookout {
    pub fn has_terminals(&self) -> bool {
        !self.terminals.is_empty()
    }

    /// Whether a pane may show something new that concerns an agent.
    pub fn is_worth_listing(&self) -> bool {
        let has_agent = |terminal: &WatchedTerminal| {
            terminal.has_block || agent_in(terminal.pane_process).is_some()
        };
        self.awaits_title
            || self.stamp() != self.terminals_stamp
            || self
                .terminals
                .iter()
                .any(|terminal| has_recent_output(&terminal.device) && has_agent(terminal))
    }

    /// Returns what to tell the sidecar of the panes, unless it knows.
    pub fn take_list(
        &mut self,
        panes: &ListedPanes,
        blocks: &[&Block],
        look_at: LookAt,
    ) -> Option<Vec<ReportedPane>> {
        let block_at: HashMap<Place, &Block> =
            blocks.iter().filter_map(|block| Some((block.place()?, *block))).collect();
        let known_dialogs = std::mem::take(&mut self.dialogs);
        self.terminals.clear();
        self.awaits_title =
            blocks.iter().any(|block| block.pane_uncertain && block.state == State::Working);
        let mut report = Vec::new();
        for listed in panes.iter() {
            let place = listed.place();
            let block = block_at.get(&place).copied();
            let pane_process = listed.pane.pid.map(|pid| Process { pid, started: None });
            if let Some(device) = listed.pane.terminal.clone() {
                self.terminals.push(WatchedTerminal {
                    device,
                    pane_process,
                    has_block: block.is_some(),
                });
            }
            self.awaits_title |=
                block.is_some_and(|block| depends_on_title(block, &listed.pane.title));
            let is_starting = block.is_none_or(|block| block.last_activity.is_none());
            let was_listed = self.reported.iter().any(|pane| pane.pane == place.pane);
            let dialog_pid = if !is_starting {
                None
            } else if was_listed && !listed.pane.terminal.as_deref().is_none_or(has_recent_output) {
                known_dialogs.get(&place).copied()
            } else {
                process_at_dialog(&place, pane_process, look_at)
            };
            self.dialogs.extend(dialog_pid.map(|pid| (place.clone(), pid)));
            let title = listed.pane.title.clone();
            report.push(ReportedPane {
                pane: place.pane,
                server: place.server,
                pid: listed.pane.pid,
                title,
                dialog_pid,
            });
        }
        self.terminals_stamp = self.stamp();
        // A block that has come or gone may change what a dialog means.
        if report == self.reported && !self.awaits_title && self.dialogs.is_empty() {
            return None;
        }
        self.reported.clone_from(&report);
        Some(report)
    }

    fn stamp(&self) -> u64 {
        let folders: HashSet<&Path> =
            self.terminals.iter().map(|terminal| disk::folder_of(&terminal.device)).collect();
        let count: usize = folders.into_iter().map(|folder| disk::entries(folder).count()).sum();
        // A new pane may get the device of one that has just closed.
        let devices = self.terminals.iter().filter_map(|terminal| terminal.device.metadata().ok());
        devices.fold(count as u64, |stamp, device| {
            stamp ^ text::quick_hash(device.ctime_nsec().to_le_bytes())
        })
    }
}

fn has_recent_output(device: &Path) -> bool {
    let written_at = device.metadata().and_then(|device| device.modified());
    written_at.is_ok_and(|at| clock::elapsed(clock::from_system(at), clock::now()) < RECENT_OUTPUT)
}

fn agent_in(pane_process: Option<Process>) -> Option<Process> {
    pane_process?.foreground().filter(|process| providers::in_terminal(*process).is_some())
}

fn depends_on_title(block: &Block, title: &str) -> bool {
    let has_state_in_title = providers::named(&block.provider)
        .is_some_and(|provider| provider.read_title(title).activity.is_some());
    let is_under_way =
        block.state == State::Working || block.waiting_for == Some(WaitingFor::Permission);
    has_state_in_title && is_under_way
}

fn process_at_dialog(place: &Place, pane_process: Option<Process>, look_at: LookAt) -> Option<u32> {
    let agent = agent_in(pane_process)?;
    let screen = look_at(place)?;
    if screens::shows_dialog(&screen.text) { Some(agent.pid) } else { None }
}
