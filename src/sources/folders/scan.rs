//! Puts together what the registries and the transcripts say of each session.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::roots::Root;
use crate::platform::Process;
use crate::providers::registry::Registration;
use crate::providers::registry::Served;
use crate::providers::sessions::StoredSession;
use crate::providers::terminal::Role;
use crate::sources::spec::Spec;
use crate::transcript::{Location, Stat};
use crate::{home, text};

/// A session, as its transcript or its registry entry shows it.
#[derive(Clone)]
pub struct FoundSession {
    pub id: String,
    pub root: Root,
    /// Where its transcript is, or will be.
    pub location: Option<Location>,
    /// `None` until its transcript has been seen.
    pub stat: Option<Stat>,
    /// Other transcripts that hold some of it.
    pub older: Vec<Location>,
    pub registration: Option<Registration>,
}

impl FoundSession {
    pub fn new(id: String, root: Root, location: Option<Location>) -> Self {
        Self { id, root, location, stat: None, older: Vec::new(), registration: None }
    }

    pub fn is_running(&self) -> bool {
        self.registration.as_ref().is_some_and(Registration::is_running)
    }

    /// Whether it has a transcript that is not as it was when it was last `read`.
    pub fn has_changed_since(&self, read: Option<&Stat>) -> bool {
        let Some(stat) = &self.stat else { return false };
        match (&self.location, read) {
            // A database lists its sessions with their times alone.
            (Some(Location::Database { .. }), Some(read)) => stat.modified > read.modified,
            _ => Some(stat) != read,
        }
    }

    pub fn spec(&self) -> Spec {
        Spec {
            id: self.id.clone(),
            provider: Some(self.root.provider.name().to_owned()),
            transcript: self.location.clone(),
            root: Some(self.root.path.clone()),
            cwd: self.registration.as_ref().and_then(|registration| registration.cwd.clone()),
            ..Spec::default()
        }
    }

    /// A session that moved, or that backtracked into a second file, goes on in its newest.
    fn add_transcript(&mut self, root: &Root, location: Location, stat: Stat) {
        if let Some(known) = self.stat
            && let Some(known_location) = &self.location
        {
            let is_same = *known_location == location;
            // The path decides between equal times, so that every scan chooses the same.
            let is_newer =
                (stat.modified, location.file()) > (known.modified, known_location.file());
            if !is_same && !is_newer {
                self.older.push(location);
                return;
            }
            if !is_same {
                self.older.push(known_location.clone());
            }
        }
        self.root = root.clone();
        self.location = Some(location);
        self.stat = Some(stat);
    }
}

#[derive(Default)]
pub struct Scan {
    /// By session id.
    pub sessions: HashMap<String, FoundSession>,
    /// Processes whose registry entry could not be read just now.
    pub unreadable_pids: HashSet<u32>,
    /// The folders to watch.
    pub folders: Vec<PathBuf>,
    /// The session folders that are too many to watch.
    pub unwatched_folders: Vec<PathBuf>,
    pub problems: Vec<String>,
}

impl Scan {
    /// Starts with what the registries say.
    pub fn of_registries(roots: &[Root]) -> Self {
        let mut scan = Self::default();
        for root in roots {
            let Some(registry) = root.provider.registry() else { continue };
            let mut read = registry.read(&root.path);
            scan.unreadable_pids.extend(read.unreadable_pids);
            // Of several entries for one session, the live one that spoke last comes last, and is kept.
            read.entries.sort_by_key(|entry| {
                let is_on_screen = entry.process.is_some() && entry.headless != Some(true);
                (entry.is_running(), entry.alive, is_on_screen, entry.since)
            });
            for entry in read.entries {
                if entry.cwd.as_deref().is_some_and(home::is_calls_folder) {
                    continue;
                }
                let location = registry.expected_transcript(&root.path, &entry);
                let mut found = FoundSession::new(entry.session.clone(), root.clone(), location);
                found.registration = Some(entry);
                scan.sessions.insert(found.id.clone(), found);
            }
        }
        scan
    }

    /// Adds what a root's daemon says, which is more than its having a transcript open does.
    pub fn add_served(&mut self, root: &Root, served: Vec<Registration>) {
        for found in self.sessions.values_mut().filter(|found| found.root.path == root.path) {
            found.registration.take_if(|known| known.served.is_some());
        }
        for entry in served {
            let transcript = entry.transcript.clone();
            let new = |id: &String| {
                FoundSession::new(id.clone(), root.clone(), transcript.map(Location::File))
            };
            self.sessions
                .entry(entry.session.clone())
                .or_insert_with_key(new)
                .registration
                .get_or_insert(entry);
        }
    }

    pub fn running_sessions(&self) -> HashSet<String> {
        let running = self.sessions.values().filter(|found| found.is_running());
        running.map(|found| found.id.clone()).collect()
    }

    /// Adds every transcript that changed at or after `since`, or whose session is running.
    pub fn add_root(&mut self, root: &Root, since: Timestamp) {
        let listing = root.provider.sessions().list(&root.path, since, &self.running_sessions());
        for session in listing.sessions {
            self.add(root, session);
        }
        self.folders.extend(listing.folders);
        self.unwatched_folders.extend(listing.unwatched_folders);
        self.folders.extend(root.registry_folder().filter(|folder| folder.is_dir()));
        self.problems.extend(listing.problems);
    }

    /// Adds every archived transcript that changed at or after `since`.
    pub fn add_archive(&mut self, root: &Root, since: Timestamp) {
        let Some(archive) = root.provider.archive() else { return };
        let listing = archive.list(&root.path, since, &HashSet::new());
        for session in listing.sessions {
            self.add(root, session);
        }
        self.problems.extend(listing.problems);
    }

    /// Adds the sessions at `path`, if it is one of these roots' transcripts.
    pub fn add_path(&mut self, roots: &[Root], path: &Path) {
        let Some(root) = roots.iter().find(|root| root.has_transcript_at(path)) else { return };
        for session in root.provider.sessions().sessions_at(path) {
            self.add(root, session);
        }
    }

    /// Adds a transcript that `process` has open, as if the process had registered.
    pub fn add_writer(&mut self, roots: &[Root], path: &Path, process: Process) {
        let Some(root) = roots.iter().find(|root| root.has_transcript_at(path)) else { return };
        for session in root.provider.sessions().sessions_at(path) {
            let id = session.id.clone();
            self.add(root, session);
            if let Some(found) = self.sessions.get_mut(&id) {
                found.registration = Some(registration_of_writer(root, id, process));
            }
        }
    }

    fn add(&mut self, root: &Root, session: StoredSession) {
        if text::check_name("session", &session.id).is_err() {
            return;
        }
        let new = |id: &String| FoundSession::new(id.clone(), root.clone(), None);
        let found = self.sessions.entry(session.id).or_insert_with_key(new);
        found.add_transcript(root, session.location, session.stat);
    }
}

fn registration_of_writer(root: &Root, session: String, writer: Process) -> Registration {
    if root.provider.role_of(&writer.command_line()) != Some(Role::Daemon) {
        return Registration::of_writer(session, writer);
    }
    let served = Served { worker: Some(writer), ..Served::default() };
    Registration { served: Some(served), ..Registration::of_session(session) }
}
