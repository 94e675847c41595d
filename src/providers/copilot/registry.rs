//! Finds the process that has a session, by the `inuse.<pid>.lock` in that session's folder.

use std::path::{Path, PathBuf};

use super::workspace::{self, Workspace};
use crate::platform::Process;
use crate::providers::registry::{Lifetime, Registration, Registrations, Registry, Served};
use crate::providers::terminal;
use crate::transcript::json::{self, Fields};
use crate::transcript::{Location, Stat};
use crate::{disk, text};

pub const NAME: &str = "copilot";

const OPEN_SESSIONS_FILE: &str = "open-sessions-state.json";
const LARGEST_FILE_BYTES: u64 = 4 << 20;

pub struct LockFiles;

impl Registry for LockFiles {
    fn folder(&self, root: &Path) -> PathBuf {
        root.to_owned()
    }

    /// An entry has no activity, since the transcript shows every wait and every end of a turn.
    fn read(&self, root: &Path) -> Registrations {
        let listed = listed_as_open(root);
        let mut entries = Vec::new();
        for session in listed.clone().unwrap_or_else(|| every_session(root)) {
            if text::check_name("session", &session).is_err() {
                continue;
            }
            let locks = registrations_of(root, &session);
            if listed.is_some() && locks.is_empty() {
                entries.extend(resumed(root, session));
            }
            entries.extend(locks);
        }
        let processes: Vec<Option<Process>> = entries.iter().map(|entry| entry.process).collect();
        for entry in entries.iter_mut().filter(|entry| entry.alive && entry.process.is_some()) {
            // After `/new` a process has several sessions, and only its title says which it shows.
            if processes.iter().filter(|process| **process == entry.process).count() > 1 {
                let name = Workspace::read(&workspace::folder(root, &entry.session)).name;
                let process = entry.process.take();
                entry.served = Some(Served {
                    name: name.map(|name| name.text),
                    lifetime: Lifetime::Independent,
                    worker: process,
                    handed_over_by: process,
                    is_terminal_uncertain: false,
                });
            }
        }
        Registrations { entries, unreadable_pids: Vec::new() }
    }

    fn has_process(&self, root: &Path, pid: u32) -> bool {
        let entries = self.read(root).entries;
        entries.iter().flat_map(Registration::processes).any(|process| process.pid == pid)
    }

    fn expected_transcript(&self, root: &Path, registration: &Registration) -> Option<Location> {
        let folder = workspace::folder(root, &registration.session);
        Some(Location::File(folder.join(workspace::TRANSCRIPT)))
    }
}

fn listed_as_open(root: &Path) -> Option<Vec<String>> {
    let bytes = disk::read_capped(&root.join(OPEN_SESSIONS_FILE), LARGEST_FILE_BYTES).ok()?;
    let content = text::decode(&bytes);
    Some(json::object::<Fields>(content.trim())?.names().map(str::to_owned).collect())
}

/// Looking into all of their folders is slow, but older versions keep no list of the open ones.
fn every_session(root: &Path) -> Vec<String> {
    let folders = disk::entries(&root.join(workspace::SESSIONS));
    folders.filter_map(|folder| folder.file_name().into_string().ok()).collect()
}

/// A session that was resumed has no lock until its next prompt, so its pane is known by the title.
fn resumed(root: &Path, session: String) -> Option<Registration> {
    let folder = workspace::folder(root, &session);
    let is_copilot = |words: &[String]| terminal::arguments_of(NAME, words).is_some();
    if Process::all_running(is_copilot).is_empty() {
        return None;
    }
    let Workspace { cwd, name } = Workspace::read(&folder);
    let name = name.map(|name| name.text);
    let served = Served { name, lifetime: Lifetime::OnlyInTerminal, ..Served::default() };
    Some(Registration { served: Some(served), cwd, ..Registration::of_session(session) })
}

fn registrations_of(root: &Path, session: &str) -> Vec<Registration> {
    let folder = workspace::folder(root, session);
    let mut registrations = Vec::new();
    for lock in disk::entries(&folder).map(|entry| entry.path()) {
        let Some(pid) = pid_in(disk::name_of(&lock)) else { continue };
        let running = terminal::process_running(NAME, pid);
        registrations.push(Registration {
            process: Some(running.unwrap_or(Process { pid, started: None })),
            alive: running.is_some(),
            cwd: Workspace::read(&folder).cwd,
            began: Stat::of_path(&lock).map(|stat| stat.modified),
            ..Registration::of_session(session.to_owned())
        });
    }
    registrations
}

fn pid_in(file_name: &str) -> Option<u32> {
    file_name.strip_prefix("inuse.")?.strip_suffix(".lock")?.parse().ok()
}
