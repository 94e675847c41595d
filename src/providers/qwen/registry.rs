//! Reads Qwen Code's live registry: `<root>/sessions/<pid>.json`, one file for each running CLI.
//!
//! An entry also holds a token for controlling that CLI. It is not among the fields that are read.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::platform::{self, Process};
use crate::providers::registry::{Registration, Registrations, Registry};
use crate::providers::shared::process_files;
use crate::text;
use crate::transcript::Location;
use crate::transcript::json::{self, fields};

fields! {
    ProcessFile {
        /// On Linux it is the boot's id, a colon, and the start in the system's own form.
        process_start = "procStart",
        pid_namespace = "pidNs",
        session = "sessionId",
        cwd,
        started_at = "startedAt",
    }
}

pub struct SessionsFolder;

impl Registry for SessionsFolder {
    fn folder(&self, root: &Path) -> PathBuf {
        root.join("sessions")
    }

    fn read(&self, root: &Path) -> Registrations {
        let mut registrations = Registrations::default();
        for entry in process_files::read_all(&self.folder(root)) {
            match json::object::<ProcessFile>(entry.content.trim()) {
                Some(file) => registrations.entries.extend(registration(&file, entry.pid)),
                None => registrations.unreadable_pids.push(entry.pid),
            }
        }
        registrations
    }

    fn expected_transcript(&self, root: &Path, registration: &Registration) -> Option<Location> {
        let folder_name = process_files::encoded_folder_name(registration.cwd.as_ref()?);
        let file_name = format!("{}.jsonl", registration.session);
        Some(Location::File(root.join("projects").join(folder_name).join("chats").join(file_name)))
    }
}

/// `None` also for a container's entry, which says nothing but its pid.
fn registration(file: &ProcessFile, pid: u32) -> Option<Registration> {
    let session = file.session.string()?;
    text::check_name("session", &session).ok()?;
    if let Some(namespace) = file.pid_namespace.parse::<u64>()
        && !platform::shares_pids_with(&format!("linux:pid:[{namespace}]"))
    {
        return None;
    }
    let started = file.process_start.word().rsplit(':').next().unwrap_or_default();
    Some(Registration {
        cwd: file.cwd.string().map(PathBuf::from),
        began: file.started_at.parse().and_then(|at| Timestamp::from_millisecond(at).ok()),
        ..Registration::of_writer(session, Process::as_written(pid, started))
    })
}
