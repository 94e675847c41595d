//! Keeps the names of one session's panes up to date, and leaves alone those that the user gave.

use std::collections::HashMap;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};

use super::listing::{self, ZellijPane};
use super::session::Session;
use super::{naming, processes, sockets};
use crate::hosts::connection::{self, Connection, NotRunning, Overview, Pane};
use crate::pane_names::PaneNames;
use crate::platform::Process;

/// Our names are noted under this and not under a pane, since Zellij gives them to other panes when
/// it resurrects a session.
pub const NAMES_KEY: &str = "zellij";

pub struct ZellijConnection {
    session: Session,
    server: Option<Process>,
    /// The time of the socket for which a server was last looked for.
    searched_for: Option<SystemTime>,
    /// By pane.
    processes: HashMap<String, Process>,
    our_names: PaneNames,
    listed: Vec<ZellijPane>,
    /// By pane, the title that was found to be a name of the user's.
    users_names: HashMap<String, String>,
}

impl ZellijConnection {
    pub fn new(socket: &Path) -> Self {
        Self {
            session: Session::at(socket),
            server: None,
            searched_for: None,
            processes: HashMap::new(),
            our_names: PaneNames::load(),
            listed: Vec::new(),
            users_names: HashMap::new(),
        }
    }

    fn find_processes(&mut self, listed: &[ZellijPane]) {
        let made_at = sockets::made_at(&self.session.socket);
        if self.searched_for != made_at {
            self.server = processes::server_of(&self.session.socket);
            self.searched_for = made_at;
        }
        let is_known = |pane: &String| self.process_of(pane).is_some_and(Process::is_alive);
        if !listed.iter().all(|pane| pane.is_held || is_known(&pane.id())) {
            self.processes = self.server.map(processes::of_panes).unwrap_or_default();
        }
    }

    fn process_of(&self, pane: &str) -> Option<Process> {
        self.processes.get(pane).copied()
    }

    fn is_ours(&self, title: &str) -> bool {
        self.our_names.is_ours(NAMES_KEY, title)
    }

    fn is_users(&mut self, pane: &str, title: &str) -> Result<bool> {
        if self.users_names.get(pane).is_some_and(|name| name == title) {
            return Ok(true);
        }
        let names = naming::names_in(&self.session.read(&["dump-layout"])?)?;
        let is_users = names.iter().any(|name| name == title);
        if is_users {
            self.users_names.insert(pane.to_owned(), title.to_owned());
        }
        Ok(is_users)
    }

    fn rename(&mut self, listed: &ZellijPane, wanted: Option<String>) -> Result<()> {
        let pane = &listed.id();
        let title = &listed.title;
        let may_replace = self.is_ours(title) || listed.is_named_after_command();
        // A resurrected pane has its old name as its title too, so clearing that would change nothing.
        let is_left_over = listed.is_held && self.is_ours(title);
        let wanted = if is_left_over { Some(naming::ENDED.to_owned()) } else { wanted };
        let name = match wanted {
            Some(name) if name == *title => return Ok(()),
            Some(name) if may_replace || !self.is_users(pane, title)? => name,
            None if self.is_ours(title) => String::new(),
            _ => return Ok(()),
        };
        if !name.is_empty() && !self.is_ours(&name) {
            self.our_names.add(NAMES_KEY, &name)?;
        }
        self.session.act_on(pane, "rename-pane", &name)
    }
}

impl Connection for ZellijConnection {
    fn list_panes(&mut self) -> Result<Option<Vec<Pane>>> {
        if !sockets::is_session(&self.session.socket) || !self.session.socket.exists() {
            bail!(NotRunning);
        }
        let viewed_tabs = listing::viewed_tabs(&self.session)?;
        let listed = listing::panes(&self.session)?;
        self.users_names
            .retain(|id, name| listed.iter().any(|it| it.id() == *id && it.title == *name));
        self.find_processes(&listed);
        let mut panes = Vec::new();
        for pane in &listed {
            let id = pane.id();
            let process = self.process_of(&id);
            let is_named = self.is_ours(&pane.title)
                || self.users_names.contains_key(&id)
                || pane.is_named_after_command();
            panes.push(Pane {
                id,
                pid: process.map(|process| process.pid),
                in_view: pane.is_in_view(&viewed_tabs),
                title: if is_named { String::new() } else { pane.title.clone() },
                terminal: process.and_then(Process::terminal),
            });
        }
        self.listed = listed;
        Ok(Some(panes))
    }

    fn show(&mut self, overview: &Overview<'_>) -> Result<()> {
        for pane in std::mem::take(&mut self.listed) {
            self.rename(&pane, naming::wanted(&pane.id(), overview))?;
        }
        Ok(())
    }

    fn ring_bell(&self, pane: &str) -> Result<()> {
        let terminal = self.process_of(pane).and_then(Process::terminal);
        connection::ring(&terminal.context("the pane's terminal is not known")?)
    }

    fn clear(&mut self) -> Result<()> {
        self.list_panes()?;
        self.show(&Overview { blocks: Vec::new(), waiting: 0, alert: None })
    }
}
