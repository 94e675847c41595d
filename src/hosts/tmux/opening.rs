//! Opens a window that runs a program.

use std::path::Path;

use anyhow::{Context, Result};

use super::server::{Server, escape_argument, escape_format};
use super::sockets;
use crate::disk;
use crate::hosts::connection::NotRunning;
use crate::hosts::host::{Launch, OpenedPane};
use crate::platform::Process;
use crate::protocol::Place;

pub fn open(launch: &Launch, former_server: Option<&Path>) -> Result<OpenedPane> {
    let socket = sockets::own_socket()
        .or_else(|| former_server.map(Path::to_owned))
        .unwrap_or_else(sockets::default_socket);
    let server = Server::at(&socket);
    let in_window = if server.is_listening() {
        server.run(&command("new-window", launch))
    } else {
        Err(NotRunning.into())
    };
    let printed = match in_window {
        Err(error) if error.is::<NotRunning>() => {
            // A boot empties the folder that the sockets are in.
            if !disk::folder_of(&socket).exists() {
                disk::create_private_dir(disk::folder_of(&socket))?;
            }
            server.run(&command("new-session", launch))?
        }
        outcome => outcome?,
    };
    let mut fields = printed.split_whitespace();
    let pane = fields.next().context("tmux did not say which pane it opened")?.to_owned();
    // A CLI that cannot start leaves its complaint on the screen. tmux before 3.2 refuses this.
    let _ = server.run(&["set-option", "-p", "-t", &pane, "remain-on-exit", "failed"]);
    let mut next_process = || Process::find(fields.next()?.parse().ok()?);
    Ok(OpenedPane {
        process: next_process(),
        server_process: next_process(),
        place: Place { server: disk::canonical(&socket), pane },
    })
}

/// tmux gives a command to a shell only if it is a single word, and with `env` it never is.
fn command(opener: &str, launch: &Launch) -> Vec<String> {
    let folder = escape_format(&launch.folder.to_string_lossy());
    let format = "#{pane_id} #{pane_pid} #{pid}";
    let mut words: Vec<String> =
        [opener, "-d", "-P", "-F", format, "-c", &folder].map(String::from).into();
    words.extend(launch.through_env());
    words.iter().map(|word| escape_argument(word)).collect()
}
