//! Opens a pane that runs a program.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::listing::{self, ZellijPane};
use super::session::{self, Session};
use super::{processes, sockets};
use crate::disk;
use crate::hosts::host::{Launch, OpenedPane};
use crate::protocol::Place;

/// Under its old name, Zellij would resurrect the session, and so offer to start each agent again.
const NEW_SESSION: &str = "panewise-restored";
const TIME_TO_APPEAR: Duration = Duration::from_secs(10);
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

pub fn open(launch: &Launch, former_server: Option<&Path>) -> Result<OpenedPane> {
    let session = Session::at(&disk::canonical(&running_session(former_server)?));
    let panes = || listing::panes(&session).ok().filter(|panes| !panes.is_empty());
    let before = soon(panes).context("the Zellij session has not started")?;
    let before: HashSet<String> = before.iter().map(ZellijPane::id).collect();

    let folder = launch.folder.to_string_lossy();
    let command = launch.through_env();
    let command: Vec<&str> = command.iter().map(String::as_str).collect();
    // A new tab would run the commands of the session's layout again, and needs an attached client.
    let opener = ["new-pane", "--name", "", "--cwd", &folder, "--"];
    session.act(&[&opener, &command[..]].concat())?;

    let is_ours =
        |pane: &ZellijPane| !before.contains(&pane.id()) && pane.terminal_command.is_some();
    let pane = soon(|| panes()?.into_iter().find(is_ours)).context("Zellij opened no pane")?.id();
    let server_process = processes::server_of(&session.socket);
    let process = server_process.and_then(|server| processes::of_panes(server).remove(&pane));
    Ok(OpenedPane { place: Place { server: session.socket, pane }, process, server_process })
}

fn running_session(former_server: Option<&Path>) -> Result<PathBuf> {
    let is_running = |socket: &PathBuf| processes::server_of(socket).is_some();
    let former = former_server.filter(|socket| sockets::is_session(socket)).map(Path::to_owned);
    let made_before = || {
        let all = sockets::sockets_under(&sockets::own_root());
        all.into_iter().filter(|socket| disk::name_of(socket) == NEW_SESSION).find(is_running)
    };
    let own_or_former = sockets::own_socket().into_iter().chain(former).find(is_running);
    if let Some(socket) = own_or_former.or_else(made_before) {
        return Ok(socket);
    }
    // This fails unless a dead session has the name.
    let _ = session::run(None, &["delete-session", NEW_SESSION]);
    session::run(None, &["attach", "--create-background", NEW_SESSION])?;
    soon(made_before).context("Zellij started no session")
}

fn soon<T>(probe: impl Fn() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + TIME_TO_APPEAR;
    while Instant::now() < deadline {
        if let Some(found) = probe() {
            return Some(found);
        }
        std::thread::sleep(LOOK_INTERVAL);
    }
    None
}
