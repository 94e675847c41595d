//! Finds the sockets of tmux servers.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::settings::TmuxSettings;
use crate::hosts::host::FoundServer;
use crate::store::Store;
use crate::{disk, home};

/// Holds `socket,pid,session` in every pane.
pub const SERVER_VARIABLE: &str = "TMUX";
pub const FOLDER_VARIABLE: &str = "TMUX_TMPDIR";
/// What `state.db` keeps the sockets that hooks reported under.
const STORE_TOPIC: &str = "tmux_socket";

/// The socket of the server that this process runs in.
pub fn own_socket() -> Option<PathBuf> {
    let value = std::env::var(SERVER_VARIABLE).ok()?;
    // The socket's path may have commas of its own.
    let socket = value.rsplitn(3, ',').last()?;
    if socket.is_empty() { None } else { Some(socket.into()) }
}

pub fn own_server_pid() -> Option<u32> {
    std::env::var(SERVER_VARIABLE).ok()?.rsplit(',').nth(1)?.parse().ok()
}

pub fn learn(socket: &Path, store: &Store) -> Result<()> {
    store.learn_host_server(STORE_TOPIC, socket)
}

/// Of the default socket, our own, those in the settings and those learned, the ones that exist.
pub fn find(settings: &TmuxSettings, store: &Store) -> Vec<FoundServer> {
    let mut candidates = vec![default_socket()];
    if let Some(socket) = own_socket() {
        candidates.push(socket);
    }
    for socket in &settings.sockets {
        candidates.push(home::expand_tilde(socket));
    }
    candidates.extend(store.host_servers(STORE_TOPIC).unwrap_or_default());

    let mut servers = Vec::new();
    for socket in candidates {
        let Ok(metadata) = socket.metadata() else { continue };
        // A server makes its socket afresh when it starts.
        let started_at = metadata.modified().ok();
        servers.push(FoundServer { address: disk::canonical(&socket), started_at });
    }
    servers
}

pub fn default_socket() -> PathBuf {
    let folder = home::path_variable(FOLDER_VARIABLE).unwrap_or_else(|| "/tmp".into());
    folder.join(format!("tmux-{}/default", rustix::process::getuid().as_raw()))
}
