//! Reads what the plugins write: `<root>/panewise/<pid>.json`, one file for each running CLI.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::platform::Process;
use crate::protocol::WaitingFor;
use crate::providers::registry::{
    Activity, Lifetime, Registration, Registrations, Registry, Served,
};
use crate::providers::shared::process_files;
use crate::providers::terminal;
use crate::text;
use crate::transcript::Location;
use crate::transcript::json::{self, Field, Fields, fields};

fields! {
    Entry {
        id,
        cwd,
        transcript,
        /// It is the one on the screen. Any other goes on in the background.
        shown,
        activity,
        since,
        began,
    }
}

pub struct PluginRegistry {
    pub program: &'static str,
    /// Where a session is, given its root and id, if its entry names no file.
    pub locate: fn(&Path, &str) -> Option<Location>,
}

impl Registry for PluginRegistry {
    fn folder(&self, root: &Path) -> PathBuf {
        root.join("panewise")
    }

    fn read(&self, root: &Path) -> Registrations {
        let mut registrations = Registrations::default();
        for file in process_files::read_all(&self.folder(root)) {
            let Some(written) = json::object::<Fields>(file.content.trim()) else {
                registrations.unreadable_pids.push(file.pid);
                continue;
            };
            let running = terminal::process_running(self.program, file.pid);
            for session in written.get("sessions").items() {
                let process = running.unwrap_or(Process { pid: file.pid, started: None });
                let Some(entry) = registration(&session.object(), process) else { continue };
                let headless = written.get("headless").parse();
                let alive = running.is_some();
                registrations.entries.push(Registration { alive, headless, ..entry });
            }
        }
        registrations
    }

    fn expected_transcript(&self, root: &Path, registration: &Registration) -> Option<Location> {
        match &registration.transcript {
            Some(path) => Some(Location::File(path.clone())),
            None => (self.locate)(root, &registration.session),
        }
    }
}

fn registration(entry: &Entry, process: Process) -> Option<Registration> {
    let session = entry.id.string()?;
    text::check_name("session", &session).ok()?;
    let path = |field: Field| field.string().map(PathBuf::from).filter(|path| path.is_absolute());
    let time = |field: Field| Timestamp::from_millisecond(field.parse()?).ok();
    let mut registration = Registration {
        cwd: path(entry.cwd),
        transcript: path(entry.transcript),
        activity: activity_named(entry.activity.word()),
        is_retrying: entry.activity.word() == "retrying",
        since: time(entry.since),
        began: time(entry.began),
        ..Registration::of_session(session)
    };
    if entry.shown.is_true() {
        registration.process = Some(process);
    } else {
        let lifetime = Lifetime::Independent;
        registration.served = Some(Served { lifetime, worker: Some(process), ..Served::default() });
    }
    Some(registration)
}

fn activity_named(word: &str) -> Option<Activity> {
    match word {
        "idle" => Some(Activity::Idle),
        "busy" | "retrying" => Some(Activity::Busy),
        "permission" => Some(Activity::Waiting(WaitingFor::Permission)),
        "question" => Some(Activity::Waiting(WaitingFor::Question)),
        "dialog" => Some(Activity::Waiting(WaitingFor::Dialog)),
        _ => None,
    }
}
