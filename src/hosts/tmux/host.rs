//! tmux's implementation of [`Host`].

use std::path::Path;

use anyhow::{Context, Result};

use super::connection::TmuxConnection;
use super::server::{self, Server, escape_argument, escape_format};
use super::settings::{self, TmuxSettings};
use super::{doctor, loading, opening, panes, setup, sockets};
use crate::disk;
use crate::home::Home;
use crate::hosts::connection::Connection;
use crate::hosts::host::{Arrival, FoundServer, Host, Launch, OpenedPane, SidecarStart};
use crate::hosts::host::{Key, Screen};
use crate::hosts::styled;
use crate::platform::Process;
use crate::protocol::Place;
use crate::settings::{HostTable, Settings};
use crate::setup::launcher::Launcher;
use crate::setup::{Offer, Target};
use crate::store::Store;
use crate::text;

const PANE_VARIABLE: &str = "TMUX_PANE";

const PASTE_PIECE_BYTES: usize = 8000;

pub struct Tmux;

impl Host for Tmux {
    fn name(&self) -> &'static str {
        "tmux"
    }

    fn settings_table(&self) -> HostTable {
        HostTable::of::<TmuxSettings>(settings::TABLE)
    }

    fn pane_variables(&self) -> &'static [&'static str] {
        &[sockets::SERVER_VARIABLE, PANE_VARIABLE]
    }

    fn own_place(&self) -> Option<Place> {
        Place::from_parts(sockets::own_socket(), std::env::var(PANE_VARIABLE).ok())
    }

    fn own_server_process(&self) -> Option<Process> {
        Process::find(sockets::own_server_pid()?)
    }

    fn is_valid_place(&self, place: &Place) -> bool {
        place.server.is_absolute() && panes::is_pane_id(&place.pane)
    }

    fn learn_server(&self, server: &Path, store: &Store) -> Result<()> {
        sockets::learn(server, store)
    }

    fn find_servers(&self, settings: &Settings, store: &Store) -> Vec<FoundServer> {
        let settings = TmuxSettings::of(settings);
        if settings.enabled { sockets::find(&settings, store) } else { Vec::new() }
    }

    fn connect(&self, server: &Path) -> Box<dyn Connection> {
        Box::new(TmuxConnection::new(server))
    }

    fn opens_panes(&self) -> bool {
        true
    }

    fn open_pane(&self, launch: &Launch, former_server: Option<&Path>) -> Result<OpenedPane> {
        opening::open(launch, former_server)
    }

    fn go_to(&self, place: &Place) -> Result<Arrival> {
        let server = Server::at(&place.server);
        let pane = place.pane.as_str();
        server.run(&["select-window", "-t", pane, ";", "select-pane", "-t", pane])?;
        // This fails when no client is attached.
        let has_switched = server.run(&["switch-client", "-t", pane]).is_ok();
        let is_own_server = sockets::own_socket()
            .is_some_and(|own| disk::canonical(&own) == disk::canonical(&place.server));
        if has_switched && is_own_server {
            return Ok(Arrival::InView);
        }
        Ok(Arrival::NeedsAttach { command: attach_command(place) })
    }

    fn attach_command(&self, place: &Place) -> Option<String> {
        Some(attach_command(place))
    }

    fn look_at(&self, place: &Place) -> Result<Screen> {
        let pane = place.pane.as_str();
        let format = "#{pane_pid} #{||:#{pane_in_mode},#{pane_synchronized}} #{pane_title}";
        let printed = Server::at(&place.server).run(&[
            "display-message",
            "-p",
            "-t",
            pane,
            format,
            ";",
            "capture-pane",
            "-p",
            "-e",
            "-t",
            pane,
        ])?;
        let (about, text) = printed.split_once('\n').unwrap_or_default();
        let mut fields = about.splitn(3, ' ');
        Ok(Screen {
            pid: fields.next().and_then(|pid| pid.parse().ok()),
            diverts_keys: fields.next() != Some("0"),
            title: fields.next().unwrap_or_default().to_owned(),
            text: text::printable(text).into_owned(),
            plain_text: styled::without_hints(text),
        })
    }

    fn is_selected(&self, place: &Place) -> bool {
        // Every server has a selected pane, but the user is on their own.
        let is_elsewhere = sockets::own_socket()
            .is_some_and(|own| disk::canonical(&own) != disk::canonical(&place.server));
        // An empty session and window are the current ones, even when this runs in another pane.
        let selected = || Server::at(&place.server).run(&["display-message", "-pt:", "#{pane_id}"]);
        !is_elsewhere && selected().is_ok_and(|pane| pane.trim() == place.pane)
    }

    fn type_line(&self, place: &Place, line: &str) -> Result<()> {
        let line = escape_argument(line);
        Server::at(&place.server).run(&["send-keys", "-t", &place.pane, "-l", "--", &line])?;
        Ok(())
    }

    fn paste(&self, place: &Place, text: &str) -> Result<()> {
        let server = Server::at(&place.server);
        let buffer = format!("panewise{}", place.pane);
        let mut rest = text;
        // tmux refuses a long command line, so the buffer is filled in pieces.
        let mut flag = "-b";
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(PASTE_PIECE_BYTES));
            server.run(&["set-buffer", flag, &buffer, "--", &escape_argument(piece)])?;
            flag = "-ab";
            rest = after;
        }
        server.run(&["paste-buffer", "-d", "-p", "-b", &buffer, "-t", &place.pane])?;
        Ok(())
    }

    fn press(&self, place: &Place, key: Key) -> Result<()> {
        let name = match key {
            Key::Enter => "Enter",
            Key::Escape => "Escape",
            Key::Plain(name) => name,
        };
        Server::at(&place.server).run(&["send-keys", "-t", &place.pane, name])?;
        Ok(())
    }

    fn show_message(&self, message: &str) -> Result<()> {
        let Some(socket) = sockets::own_socket() else { return Ok(()) };
        // A message also goes through strftime, which takes `%` as its own.
        let message = escape_argument(&escape_format(message).replace('%', "%%"));
        Server::at(socket).run(&["display-message", &message])?;
        Ok(())
    }

    fn starts_sidecar(&self) -> bool {
        true
    }

    fn is_available(&self, settings: &Settings) -> bool {
        TmuxSettings::of(settings).enabled && server::find_program().is_some()
    }

    fn setup_targets(
        &self,
        home: &Home,
        launcher: &Launcher,
        start: SidecarStart,
    ) -> Result<Vec<Target>> {
        Ok(vec![setup::snippet(home, launcher), setup::user_config(home, launcher, start)?])
    }

    fn retired_targets(&self) -> Result<Vec<Target>> {
        setup::retired()
    }

    fn setup_offers(&self, home: &Home, launcher: &Launcher) -> Result<Vec<Offer>> {
        Ok(Vec::from_iter(setup::other_keys(home, launcher)?))
    }

    fn folder_variables(&self) -> &'static [&'static str] {
        &[sockets::FOLDER_VARIABLE]
    }

    fn check(&self, home: &Home, launcher: &Launcher) -> Result<String> {
        doctor::check(home, launcher)
    }

    fn finish_setup(&self, home: &Home) -> Result<Vec<String>> {
        setup::finish(home)
    }

    fn finish_removal(&self) -> Result<()> {
        let Some(server) = loading::running_server() else { return Ok(()) };
        loading::unload(&server).context("tmux keeps panewise's formats and keys until it restarts")
    }
}

fn attach_command(place: &Place) -> String {
    let socket = place.server.to_string_lossy();
    format!("tmux -S {} attach -t {}", shlex::try_quote(&socket).unwrap_or_default(), place.pane)
}
