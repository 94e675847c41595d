//! The one list of hosts, the terminal servers that show agents, and the ways to reach them through it.

mod agentmux;
mod attention;
mod connection;
pub mod handoffs;
mod host;
mod live_blocks;
mod lookout;
mod notifier;
mod notify_command;
mod placement;
mod seating;
pub mod seats;
mod servers;
mod styled;
mod supervision;
mod tmux;
mod typing;
mod update_loop;
mod zellij;

use std::path::Path;

use anyhow::{Context, Result, bail};
pub use host::{Arrival, Host, Launch, OpenedPane, SidecarStart};
pub use typing::HostedPane;

use self::host::OnlySidecarCan;
use crate::client::Client;
use crate::home::Home;
use crate::platform::Process;
use crate::policy::Policy;
use crate::protocol::methods::SelectBlock;
use crate::protocol::{Block, Place};
use crate::settings::{HostTable, InForce, Settings};
use crate::store::Store;

/// Where several hosts could answer and nothing tells them apart, the earliest does.
pub static ALL: &[&dyn Host] = &[&tmux::Tmux, &zellij::Zellij, &agentmux::AgentMux];

/// Runs the loop that serves every host, until the sidecar stops.
pub fn serve(home: &Home, policy: &InForce<Policy>) {
    let report = |problem| {
        if let Ok(Some(mut client)) = Client::if_running(home) {
            update_loop::report_problems(&mut client, vec![problem]);
        }
    };
    supervision::keep_running(
        || update_loop::run(ALL, home, policy),
        report,
        || home.socket().exists(),
    );
}

pub fn settings_tables() -> Vec<HostTable> {
    ALL.iter().map(|host| host.settings_table()).collect()
}

/// The pane that this process runs in, by its environment.
pub fn own_place() -> Option<Place> {
    own_host()?.own_place()
}

/// Some hosts give a block its pane's id. Its session and its process then do not show it to be the caller's.
pub fn is_named_after_own_pane(block: &Block) -> bool {
    block.pane.as_ref() == Some(&block.id) && own_place().is_some_and(|own| own.pane == block.id)
}

/// A host that runs inside another passes on the variables of both. Only its own server is an ancestor.
fn own_host() -> Option<&'static dyn Host> {
    let hosts: Vec<_> = ALL.iter().copied().filter(|host| host.own_place().is_some()).collect();
    if hosts.len() > 1 {
        let lineage = Process::lineage(std::process::id());
        let is_ancestor = |server: Process| lineage.contains(&server.pid);
        let inner = hosts.iter().find(|host| host.own_server_process().is_some_and(is_ancestor));
        return inner.or(hosts.first()).copied();
    }
    hosts.first().copied()
}

/// The server that this process runs in, unless that has died.
pub fn own_server() -> Option<seats::RunningServer> {
    let host = own_host()?;
    let address = crate::disk::canonical(&host.own_place()?.server);
    Some(seats::RunningServer { address, process: host.own_server_process()? })
}

/// Opens a pane in the host that this process runs in, else in that of the former server, else in
/// the first that is available.
pub fn open_pane(
    settings: &Settings,
    launch: &Launch,
    former_server: Option<&Path>,
) -> Result<OpenedPane> {
    let former_hosts = former_server.map(|server| host::possible_hosts(ALL, server));
    let former_hosts = former_hosts.unwrap_or_default();
    let host = (own_host().iter().chain(&former_hosts).chain(ALL).copied())
        .find(|host| host.opens_panes() && host.is_available(settings))
        .context("no terminal server is installed and switched on, so no pane can be opened")?;
    let may_have_had_it = former_hosts.iter().any(|former| former.name() == host.name());
    host.open_pane(launch, if may_have_had_it { former_server } else { None })
}

pub fn go_to_place(place: &Place) -> Result<Arrival> {
    host_of(place).context("no host has such a pane")?.go_to(place)
}

/// A pane whose foreground process has a command line that is wanted.
pub fn pane_running(
    settings: &Settings,
    store: &Store,
    is_wanted: impl Fn(&[String]) -> bool,
) -> Option<Place> {
    let mut servers = servers::Servers::default();
    servers.refresh(ALL, settings, store);
    let panes = servers.list_panes();
    let found = panes.iter().find(|listed| {
        let foreground = listed.pane.pid.and_then(|pid| Process::find(pid)?.foreground());
        foreground.is_some_and(|process| is_wanted(&process.command_line()))
    });
    Some(found?.place())
}

/// The environment variables that tie a process to a pane.
pub fn pane_variables() -> Vec<&'static str> {
    ALL.iter().flat_map(|host| host.pane_variables()).copied().collect()
}

/// Whether some host could have such a pane.
pub fn is_valid_place(place: &Place) -> bool {
    host_of(place).is_some()
}

/// Notes the server of a pane that a hook reported, so that its host serves it.
pub fn learn_server(place: &Place, store: &Store) -> Result<()> {
    match host_of(place) {
        Some(host) => host.learn_server(&place.server, store),
        None => Ok(()),
    }
}

/// Brings a block's pane into view, through the sidecar if this process cannot.
pub fn go_to(block: &Block, home: &Home) -> Result<Arrival> {
    let pane = pane_of(block)?;
    match pane.host.go_to(&pane.place) {
        Err(error) if error.is::<OnlySidecarCan>() => {
            let mut client = Client::if_running(home)?.ok_or(error)?;
            client.request(&SelectBlock { block: block.id.clone() })?;
            Ok(Arrival::InView)
        }
        arrival => arrival,
    }
}

/// Whether a block's pane is the one that the user is at.
pub fn is_selected(block: &Block) -> bool {
    pane_of(block).is_ok_and(|pane| pane.host.is_selected(&pane.place))
}

/// Shows a message in whichever host this process runs in, if that is possible.
pub fn show_message(message: &str) {
    for host in ALL {
        if let Err(error) = host.show_message(message) {
            tracing::debug!("{} shows no message: {error:#}", host.name());
        }
    }
}

fn host_of(place: &Place) -> Option<&'static dyn Host> {
    ALL.iter().copied().find(|host| host.is_valid_place(place))
}

pub fn pane_of(block: &Block) -> Result<HostedPane<'_>> {
    if let Some(machine) = &block.machine {
        bail!("its pane is on {machine}");
    }
    let unknown = || format!("block {} is in no pane that panewise knows", block.id);
    let place = block.place().with_context(unknown)?;
    let host = host_of(&place).with_context(unknown)?;
    Ok(HostedPane { host, place, block })
}
