//! Claude Code's live registry: `<root>/sessions/<pid>.json`, one file for each running CLI.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::platform::{self, Process};
use crate::protocol::WaitingFor;
use crate::providers::registry::{Activity, Registration, Registrations, Registry};
use crate::transcript::Location;
use crate::transcript::json::{self, fields};
use crate::{disk, text};

fields!(Entry {
    pid, cwd, entrypoint, status, session = "sessionId", started = "procStart", domain = "pidDomain",
    waiting_for = "waitingFor", since = "statusUpdatedAt", began = "startedAt", switched = "sessionSince",
});

pub struct SessionsFolder;

impl Registry for SessionsFolder {
    fn folder(&self, root: &Path) -> PathBuf {
        root.join("sessions")
    }

    fn read(&self, root: &Path) -> Registrations {
        read(&self.folder(root))
    }

    fn has_process(&self, root: &Path, pid: u32) -> bool {
        self.folder(root).join(format!("{pid}.json")).exists()
    }

    fn expected_transcript(&self, root: &Path, registration: &Registration) -> Option<Location> {
        expected_transcript(root, registration).map(Location::File)
    }
}

pub fn is_headless(entrypoint: &str) -> bool {
    entrypoint.starts_with("sdk")
}

pub fn read(folder: &Path) -> Registrations {
    let mut registry = Registrations::default();
    let namespace = platform::pid_namespace().unwrap_or_default();
    for path in disk::entries(folder).map(|entry| entry.path()) {
        // The `.key` files beside these are secrets.
        let Some(pid) = disk::name_of(&path).strip_suffix(".json").and_then(|pid| pid.parse().ok())
        else {
            continue;
        };
        let content = text::decode(&disk::read_capped(&path, 256 << 10).unwrap_or_default());
        match json::object::<Entry>(content.trim()) {
            Some(entry) => {
                // A container's pids mean nothing here, so its sessions are not taken for dead.
                let foreign = entry.domain.exists() && !entry.domain.word().ends_with(&namespace);
                registry
                    .entries
                    .extend(registration(entry, pid).filter(|found| found.alive || !foreign));
            }
            None => registry.unreadable_pids.push(pid),
        }
    }
    registry
}

fn registration(entry: Entry, pid: u32) -> Option<Registration> {
    let started = entry.started.word().parse().ok().or(entry.started.parse());
    let process = Process { pid: entry.pid.parse().unwrap_or(pid), started };
    let activity = match (entry.status.word(), entry.waiting_for.word()) {
        ("busy", _) => Some(Activity::Busy),
        ("idle" | "shell", _) => Some(Activity::Idle),
        ("waiting", "permission prompt") => Some(Activity::Waiting(WaitingFor::Permission)),
        ("waiting", "input needed") => Some(Activity::Waiting(WaitingFor::Question)),
        ("waiting", _) => Some(Activity::Waiting(WaitingFor::Dialog)),
        _ => None,
    };
    let time = |millis: json::Field| Timestamp::from_millisecond(millis.parse()?).ok();
    Some(Registration {
        session: entry.session.string().filter(|id| text::check_name("session", id).is_ok())?,
        process,
        alive: process.is_alive(),
        cwd: entry.cwd.string().map(PathBuf::from),
        headless: entry.entrypoint.exists().then(|| is_headless(entry.entrypoint.word())),
        activity,
        since: time(entry.since),
        began: time(entry.switched).or(time(entry.began)),
    })
}

/// Where a session's file will appear. A very long folder name gets a hash, and is found by a scan.
pub fn expected_transcript(root: &Path, registration: &Registration) -> Option<PathBuf> {
    let encode = |unit: u16| {
        u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from)
    };
    let folder: String =
        registration.cwd.as_ref()?.to_string_lossy().encode_utf16().map(encode).collect();
    (folder.len() <= 200)
        .then(|| root.join("projects").join(folder).join(format!("{}.jsonl", registration.session)))
}
