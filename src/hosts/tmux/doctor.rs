//! `doctor`'s check that tmux has the snippet, and has loaded it.

use std::process::Command;

use anyhow::{Result, ensure};

use super::panes::PaneList;
use super::server::Server;
use super::{setup, sockets};
use crate::home::Home;
use crate::home::shown;
use crate::hosts::connection::NotRunning;
use crate::hosts::host::SidecarStart;
use crate::setup::launcher::Launcher;

pub fn check(home: &Home, launcher: &Launcher) -> Result<String> {
    check_running_server()?;
    let starting_sidecar = setup::user_config(home, launcher, SidecarStart::WithHost)?;
    let loading_only = setup::user_config(home, launcher, SidecarStart::ByService)?;
    let config_path = shown(&loading_only.path);
    ensure!(
        starting_sidecar.is_installed()? || loading_only.is_installed()?,
        "{config_path} does not load the snippet; run `panewise setup`"
    );

    let snippet = setup::snippet(home, launcher);
    let snippet_path = shown(&snippet.path);
    snippet.check()?;

    ensure!(
        !runs_without_formats()?,
        "the running tmux does not show panewise; run `tmux source-file {snippet_path}`, after any theme that sets its formats"
    );
    Ok(format!("{config_path} loads the snippet"))
}

/// The sidecar reports on the others, which it alone knows.
fn check_running_server() -> Result<()> {
    let socket = sockets::own_socket().unwrap_or_else(sockets::default_socket);
    match PaneList::of(&Server::at(socket)) {
        Err(error) if !error.is::<NotRunning>() => Err(error),
        _ => Ok(()),
    }
}

fn runs_without_formats() -> Result<bool> {
    let output =
        Command::new("tmux").args(["show-options", "-gv", "window-status-format"]).output()?;
    let is_running = output.status.success();
    Ok(is_running && !String::from_utf8_lossy(&output.stdout).contains("@panewise_"))
}
