//! Keeps the user options of one tmux server up to date.

use std::path::Path;

use anyhow::{Context, Result};

use super::options::{self, Options};
use super::panes::{PaneList, TmuxPane};
use super::server::Server;
use crate::hosts::connection::{self, Connection, Overview, Pane};

pub struct TmuxConnection {
    server: Server,
    latest_list: PaneList,
    /// The options that were last sent.
    sent: Options,
    /// The pid of the server that is known to have taken all of `sent`.
    sent_to_pid: Option<u32>,
}

impl TmuxConnection {
    pub fn new(socket: &Path) -> Self {
        Self {
            server: Server::at(socket),
            latest_list: PaneList::default(),
            sent: Options::new(),
            sent_to_pid: None,
        }
    }
}

impl Connection for TmuxConnection {
    fn list_panes(&mut self) -> Result<Option<Vec<Pane>>> {
        self.latest_list = PaneList::of(&self.server)?;
        Ok(Some(self.latest_list.panes.iter().map(shared_form).collect()))
    }

    fn show(&mut self, overview: &Overview<'_>) -> Result<()> {
        let wanted = options::wanted(overview, &self.latest_list);
        let commands =
            if self.sent_to_pid.is_some() && self.sent_to_pid == self.latest_list.server_pid {
                options::commands(&self.sent, &wanted)
            } else {
                options::commands(&options::possibly_left_behind(&self.latest_list), &wanted)
            };
        self.sent = wanted;
        // After a failure nothing is known of the server, so the next update starts afresh.
        self.sent_to_pid = None;
        self.server.run_all(commands)?;
        self.sent_to_pid = self.latest_list.server_pid;
        Ok(())
    }

    fn ring_bell(&self, pane: &str) -> Result<()> {
        connection::ring(&self.latest_list.find(pane).context("tmux has no such pane")?.tty)
    }

    fn clear(&mut self) -> Result<()> {
        self.server.run_all(options::commands(&self.sent, &Options::new()))
    }
}

fn shared_form(pane: &TmuxPane) -> Pane {
    Pane {
        id: pane.id.clone(),
        pid: Some(pane.pid),
        in_view: pane.in_view,
        title: pane.title.clone(),
        terminal: Some(pane.tty.clone()),
    }
}
