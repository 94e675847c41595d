//! Finds the sockets of Zellij's sessions. Each is named as its session is.

use std::env;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::hosts::host::FoundServer;
use crate::store::Store;
use crate::{disk, home};

pub const SESSION_VARIABLE: &str = "ZELLIJ_SESSION_NAME";
pub const FOLDER_VARIABLE: &str = "ZELLIJ_SOCKET_DIR";
/// Sockets are in a folder whose name starts so. Before 0.44 it was named for the release.
const CONTRACT_FOLDER: &str = "contract_version_";
/// What `state.db` keeps the folders that hooks reported under.
const STORE_TOPIC: &str = "zellij_folder";

pub fn is_session(socket: &Path) -> bool {
    disk::name_of(disk::folder_of(socket)).starts_with(CONTRACT_FOLDER)
}

/// What [`FOLDER_VARIABLE`] must be for Zellij to find this socket.
pub fn root_of(socket: &Path) -> &Path {
    disk::folder_of(disk::folder_of(socket))
}

/// Where a Zellij with this process's environment has its sockets.
pub fn own_root() -> PathBuf {
    home::path_variable(FOLDER_VARIABLE)
        .or_else(|| {
            Some(home::path_variable("XDG_RUNTIME_DIR")?.join("zellij")).filter(|it| it.exists())
        })
        .unwrap_or_else(temporary_root)
}

fn temporary_root() -> PathBuf {
    env::temp_dir().join(format!("zellij-{}", rustix::process::getuid().as_raw()))
}

/// `None` also once the session has been renamed, since its panes keep the old name.
pub fn own_socket() -> Option<PathBuf> {
    let name = env::var(SESSION_VARIABLE).ok()?;
    sockets_under(&own_root()).into_iter().find(|socket| disk::name_of(socket) == name)
}

pub fn sockets_under(root: &Path) -> Vec<PathBuf> {
    let entries = disk::entries(root).flat_map(|folder| disk::entries(&folder.path()));
    let sockets = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_socket()));
    sockets.map(|entry| entry.path()).filter(|socket| is_session(socket)).collect()
}

pub fn learn(socket: &Path, store: &Store) -> Result<()> {
    store.learn_host_server(STORE_TOPIC, root_of(socket))
}

pub fn find(store: &Store) -> Vec<FoundServer> {
    let mut roots = vec![own_root(), temporary_root()];
    roots.extend(store.host_servers(STORE_TOPIC).unwrap_or_default());
    roots.dedup();
    let sockets = roots.iter().flat_map(|root| sockets_under(root));
    let found = |socket: PathBuf| FoundServer {
        started_at: made_at(&socket),
        address: disk::canonical(&socket),
    };
    sockets.map(found).collect()
}

/// A server makes its socket afresh when it starts.
pub fn made_at(socket: &Path) -> Option<std::time::SystemTime> {
    disk::modified_at(socket)
}
