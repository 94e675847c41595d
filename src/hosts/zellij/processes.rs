//! Finds the processes of a session and its panes. Zellij itself tells no pids.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::session::PANE_NUMBER_VARIABLE;
use super::{listing, sockets};
use crate::disk;
use crate::platform::Process;

/// The socket that a server was started with, if this is a server's command line.
fn first_socket_in(command_line: &[String]) -> Option<PathBuf> {
    match command_line {
        [_, flag, socket, ..] if flag == "--server" && sockets::is_session(socket.as_ref()) => {
            Some(disk::canonical(socket.as_ref()))
        }
        _ => None,
    }
}

pub fn own_server() -> Option<Process> {
    let mut lineage = Process::lineage(std::process::id()).into_iter().filter_map(Process::find);
    lineage.find(|process| first_socket_in(&process.command_line()).is_some())
}

/// `None` for a socket that has outlived its server. This looks at every process.
pub fn server_of(socket: &Path) -> Option<Process> {
    let socket = disk::canonical(socket);
    let folder = disk::folder_of(&socket);
    let mut servers = Vec::new();
    for process in Process::all_running(|words| first_socket_in(words).is_some()) {
        let first = first_socket_in(&process.command_line());
        servers.extend(first.filter(|it| disk::folder_of(it) == folder).map(|it| (process, it)));
    }
    servers.sort_by_key(|(process, _)| (process.started, process.pid));
    let mut present = sockets::sockets_under(sockets::root_of(&socket));
    present.retain(|other| disk::folder_of(other) == folder);
    present.sort_by_key(|socket| sockets::made_at(socket));
    pair(&socket, servers, present)
}

/// A renamed session's socket is in no command line, so those are paired by age. Both lists are oldest first.
fn pair<Server: Copy>(
    socket: &Path,
    mut servers: Vec<(Server, PathBuf)>,
    mut present: Vec<PathBuf>,
) -> Option<Server> {
    // An older one that was started under the same name has been renamed since.
    while let Some(position) = servers.iter().rposition(|(_, first)| present.contains(first)) {
        let (server, first) = servers.remove(position);
        if first == socket {
            return Some(server);
        }
        present.retain(|other| *other != first);
    }
    let position = present.iter().position(|other| other == socket)?;
    if servers.len() == present.len() { Some(servers[position].0) } else { None }
}

/// The process that each pane started, by the pane's id. This looks at every process.
pub fn of_panes(server: Process) -> HashMap<String, Process> {
    let with_pane = |child: Process| {
        Some((listing::pane_id(child.started_with(PANE_NUMBER_VARIABLE)?.parse().ok()?), child))
    };
    // A command that a plugin runs may have the variable too, but has no terminal.
    let on_terminals = server.children().into_iter().filter(|child| child.terminal().is_some());
    on_terminals.filter_map(with_pane).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_renamed_session_is_paired_by_age_unless_that_would_be_a_guess() {
        let server_of = |socket: &str, present: &[&str]| {
            let servers = [(1, "a"), (2, "b"), (3, "a")].map(|(pid, first)| (pid, first.into()));
            pair(socket.as_ref(), servers.into(), present.iter().map(PathBuf::from).collect())
        };
        let present = ["was-a", "was-b", "a"];
        assert_eq!(present.map(|socket| server_of(socket, &present)), [1, 2, 3].map(Some));
        assert_eq!(server_of("was-a", &["stale", "was-a", "b", "a"]), None);
    }
}
