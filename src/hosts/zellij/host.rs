//! Zellij's implementation of [`Host`].

use std::path::Path;

use anyhow::{Context, Result};

use super::connection::{NAMES_KEY, ZellijConnection};
use super::session::{self, Session};
use super::{listing, opening, processes, setup, sockets};
use crate::home::Home;
use crate::hosts::connection::Connection;
use crate::hosts::host::{
    Arrival, FoundServer, Host, Key, Launch, OpenedPane, Screen, SidecarStart,
};
use crate::hosts::styled;
use crate::pane_names::PaneNames;
use crate::platform::Process;
use crate::protocol::Place;
use crate::settings::{HostTable, Settings, table};
use crate::setup::Target;
use crate::setup::launcher::Launcher;
use crate::store::Store;
use crate::text;

const TABLE: &str = "zellij";

table!(ZellijSettings { enabled: bool = true });

pub struct Zellij;

impl Host for Zellij {
    fn name(&self) -> &'static str {
        "Zellij"
    }

    fn settings_table(&self) -> HostTable {
        HostTable::of::<ZellijSettings>(TABLE)
    }

    fn pane_variables(&self) -> &'static [&'static str] {
        &[session::INSIDE_VARIABLE, sockets::SESSION_VARIABLE, session::PANE_NUMBER_VARIABLE]
    }

    fn own_place(&self) -> Option<Place> {
        let pane =
            listing::pane_id(std::env::var(session::PANE_NUMBER_VARIABLE).ok()?.parse().ok()?);
        Some(Place { server: sockets::own_socket()?, pane })
    }

    fn own_server_process(&self) -> Option<Process> {
        processes::own_server()
    }

    fn is_valid_place(&self, place: &Place) -> bool {
        self.claims_server(&place.server) && listing::is_pane_id(&place.pane)
    }

    fn claims_server(&self, server: &Path) -> bool {
        server.is_absolute() && sockets::is_session(server)
    }

    fn learn_server(&self, server: &Path, store: &Store) -> Result<()> {
        sockets::learn(server, store)
    }

    fn find_servers(&self, settings: &Settings, store: &Store) -> Vec<FoundServer> {
        if is_enabled(settings) { sockets::find(store) } else { Vec::new() }
    }

    fn connect(&self, server: &Path) -> Box<dyn Connection> {
        Box::new(ZellijConnection::new(server))
    }

    fn opens_panes(&self) -> bool {
        true
    }

    fn open_pane(&self, launch: &Launch, former_server: Option<&Path>) -> Result<OpenedPane> {
        opening::open(launch, former_server)
    }

    fn go_to(&self, place: &Place) -> Result<Arrival> {
        let session = Session::at(&place.server);
        // Some versions refuse to focus the pane that has the focus.
        if let Err(error) = session.act(&["focus-pane-id", &place.pane])
            && !is_selected(place).unwrap_or(false)
        {
            return Err(error);
        }
        let Some(own_server) = processes::own_server() else {
            return Ok(Arrival::NeedsAttach { command: session.attach_command() });
        };
        if processes::server_of(&place.server) != Some(own_server)
            && let Some(own) = sockets::own_socket()
        {
            let switch = ["switch-session", "--pane-id", &place.pane, "--", session.name()];
            Session::at(&own).act(&switch)?;
        }
        Ok(Arrival::InView)
    }

    fn attach_command(&self, place: &Place) -> Option<String> {
        Some(Session::at(&place.server).attach_command())
    }

    fn look_at(&self, place: &Place) -> Result<Screen> {
        let session = Session::at(&place.server);
        let pane = listing::panes(&session)?.into_iter().find(|pane| pane.id() == place.pane);
        let title = pane.context("Zellij has no such pane")?.title;
        let captured = session.read(&["dump-screen", "--ansi", "--pane-id", &place.pane])?;
        let server = processes::server_of(&place.server);
        let process = server.and_then(|server| processes::of_panes(server).remove(&place.pane));
        Ok(Screen {
            pid: process.map(|process| process.pid),
            title: if PaneNames::load().is_ours(NAMES_KEY, &title) { String::new() } else { title },
            text: text::printable(&captured).into_owned(),
            plain_text: styled::without_hints(&captured),
            // What is sent to a pane by its id goes to that pane alone.
            diverts_keys: false,
        })
    }

    fn is_selected(&self, place: &Place) -> bool {
        is_selected(place).unwrap_or(false)
    }

    fn type_line(&self, place: &Place, line: &str) -> Result<()> {
        Session::at(&place.server).act_on(&place.pane, "write-chars", line)
    }

    fn paste(&self, place: &Place, text: &str) -> Result<()> {
        Session::at(&place.server).act_on(&place.pane, "paste", text)
    }

    fn press(&self, place: &Place, key: Key) -> Result<()> {
        let name = match key {
            Key::Enter => "Enter",
            Key::Escape => "Esc",
            Key::Plain(name) => name,
        };
        Session::at(&place.server).act_on(&place.pane, "send-keys", name)
    }

    fn is_available(&self, settings: &Settings) -> bool {
        is_enabled(settings) && session::find_program().is_some()
    }

    fn setup_targets(&self, _: &Home, launcher: &Launcher, _: SidecarStart) -> Result<Vec<Target>> {
        Ok(vec![setup::keys(launcher)?])
    }

    fn folder_variables(&self) -> &'static [&'static str] {
        &[sockets::FOLDER_VARIABLE]
    }

    fn check(&self, _: &Home, launcher: &Launcher) -> Result<String> {
        setup::check_version()?;
        setup::keys(launcher)?.check()
    }

    fn finish_setup(&self, _: &Home) -> Result<Vec<String>> {
        setup::advice()
    }
}

fn is_enabled(settings: &Settings) -> bool {
    settings.host_table::<ZellijSettings>(TABLE).enabled
}

fn is_selected(place: &Place) -> Result<bool> {
    let session = Session::at(&place.server);
    let viewed_tabs = listing::viewed_tabs(&session)?;
    let panes = listing::panes(&session)?;
    Ok(panes.iter().any(|pane| pane.id() == place.pane && pane.is_selected(&viewed_tabs)))
}
