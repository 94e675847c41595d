//! Reads Claude Code's live registry: `<root>/sessions/<pid>.json`, one file for each running CLI.
//!
//! The CLI deletes its file when it exits, but one that is killed leaves it behind.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::records;
use crate::platform::{self, Process};
use crate::protocol::WaitingFor;
use crate::providers::registry::{
    Activity, Lifetime, Registration, Registrations, Registry, Served,
};
use crate::providers::shared::process_files::{self, encoded_folder_name};
use crate::text;
use crate::transcript::Location;
use crate::transcript::json::{self, Field, fields};

/// The CLI cuts a longer name short and adds a hash, so such a folder is found only by a scan.
const LONGEST_FOLDER_NAME: usize = 200;

fields! {
    /// The file of one process. Its times are in milliseconds since 1970.
    ProcessFile {
        pid,
        /// When the process started, in the system's own form. It tells the process from a later one with its pid.
        process_start = "procStart",
        /// It ends with the pid namespace that the CLI runs in.
        pid_domain = "pidDomain",
        session = "sessionId",
        cwd,
        entrypoint,
        status,
        waiting_for = "waitingFor",
        status_changed_at = "statusUpdatedAt",
        started_at = "startedAt",
        /// When the process left its last session for this one, as `/clear` makes it do.
        session_changed_at = "sessionSince",
        /// `bg` for a session that the agent view has moved to the daemon.
        kind,
        name,
        job = "jobId",
        /// In a terminal's entry: the job that its own session has become.
        parked_job = "parkedJobId",
        /// The daemon keeps such a session ready, and nobody has used it.
        spare,
    }
}

pub struct SessionsFolder;

impl Registry for SessionsFolder {
    fn folder(&self, root: &Path) -> PathBuf {
        root.join("sessions")
    }

    fn read(&self, root: &Path) -> Registrations {
        let mut registrations = Registrations::default();
        let mut jobs = Vec::new();
        let mut parked_by_job = HashMap::new();
        for process_files::ProcessFile { pid, content } in
            process_files::read_all(&self.folder(root))
        {
            let Some(file) = json::object::<ProcessFile>(content.trim()) else {
                registrations.unreadable_pids.push(pid);
                continue;
            };
            let Some(mut registration) = registration(&file, pid) else { continue };
            if file.spare.parse() == Some(true) {
                continue;
            }
            if let Some(job) = file.parked_job.string() {
                if registration.alive {
                    parked_by_job.insert(job, registration.clone());
                }
                registration.alive = false;
            } else if file.kind.word() == "bg" && registration.process.is_some() {
                registration.served = Some(Served {
                    name: file.name.string(),
                    lifetime: Lifetime::Independent,
                    worker: registration.process.take(),
                    ..Served::default()
                });
                jobs.push((registrations.entries.len(), file.job.word().to_owned()));
            }
            registrations.entries.push(registration);
        }
        for (position, job) in jobs {
            let entry = &mut registrations.entries[position];
            if let Some(served) = &mut entry.served
                && let Some(parked) = parked_by_job.get(&job)
            {
                served.handed_over_by = parked.process;
                entry.transcript = own_transcript(root, parked);
            }
        }
        registrations
    }

    fn expected_transcript(&self, root: &Path, registration: &Registration) -> Option<Location> {
        let own = own_transcript(root, registration)?;
        // A job has no file until its next prompt, and until then is all in the one that it came from.
        let earlier = registration.transcript.clone();
        Some(Location::File(if own.exists() { own } else { earlier.unwrap_or(own) }))
    }
}

fn own_transcript(root: &Path, registration: &Registration) -> Option<PathBuf> {
    let folder_name = encoded_folder_name(registration.cwd.as_ref()?);
    if folder_name.len() > LONGEST_FOLDER_NAME {
        return None;
    }
    Some(root.join("projects").join(folder_name).join(format!("{}.jsonl", registration.session)))
}

fn registration(file: &ProcessFile, pid_in_name: u32) -> Option<Registration> {
    let session = file.session.string()?;
    // The id becomes part of a path.
    text::check_name("session", &session).ok()?;
    // The start may be written as a string or as a number.
    let pid = file.pid.parse().unwrap_or(pid_in_name);
    let process = match file.process_start.parse() {
        Some(started) => Process { pid, started: Some(started) },
        None => Process::as_written(pid, file.process_start.word()),
    };
    let is_alive = process.is_alive();
    // A container's pids mean nothing here, so its sessions are not taken for dead.
    let is_foreign = !is_alive
        && file.pid_domain.exists()
        && !platform::shares_pids_with(file.pid_domain.word());
    Some(Registration {
        transcript: None,
        is_retrying: false,
        session,
        process: if is_foreign { None } else { Some(process) },
        served: None,
        alive: is_alive || is_foreign,
        cwd: file.cwd.string().map(PathBuf::from),
        headless: records::is_headless(file.entrypoint),
        activity: activity(file),
        since: time(file.status_changed_at),
        began: time(file.session_changed_at).or_else(|| time(file.started_at)),
    })
}

fn activity(file: &ProcessFile) -> Option<Activity> {
    match file.status.word() {
        "busy" => Some(Activity::Busy),
        "idle" => Some(Activity::Idle),
        "shell" => Some(Activity::Shell),
        "waiting" => Some(Activity::Waiting(match file.waiting_for.word() {
            "permission prompt" => WaitingFor::Permission,
            "input needed" => WaitingFor::Question,
            _ => WaitingFor::Dialog,
        })),
        _ => None,
    }
}

fn time(milliseconds: Field<'_>) -> Option<Timestamp> {
    Timestamp::from_millisecond(milliseconds.parse()?).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::providers::shared::decoder_cases::with;

    /// No system gives out a pid this high.
    const DEAD_PID: u32 = 2_000_000_000;

    fn read_file(name: &str, content: &str) -> Registrations {
        let root = tempfile::tempdir().unwrap();
        let folder = SessionsFolder.folder(root.path());
        std::fs::create_dir(&folder).unwrap();
        std::fs::write(folder.join(name), content).unwrap();
        SessionsFolder.read(root.path())
    }

    /// What is made of a file for this process, with `extra` among its fields.
    fn registered(extra: Value) -> Option<Registration> {
        let file = with(json!({"sessionId": "s1"}), extra);
        read_file(&format!("{}.json", std::process::id()), &file.to_string()).entries.pop()
    }

    #[test]
    fn a_status_gives_the_activity() {
        let rows = [
            ("busy", "", Some(Activity::Busy)),
            ("idle", "", Some(Activity::Idle)),
            ("shell", "", Some(Activity::Shell)),
            ("waiting", "permission prompt", Some(Activity::Waiting(WaitingFor::Permission))),
            ("waiting", "input needed", Some(Activity::Waiting(WaitingFor::Question))),
            ("waiting", "dialog open", Some(Activity::Waiting(WaitingFor::Dialog))),
            ("dreaming", "", None),
        ];
        for (status, waiting_for, activity) in rows {
            let found = registered(json!({"status": status, "waitingFor": waiting_for})).unwrap();
            assert_eq!(found.activity, activity, "{status} {waiting_for}");
        }
    }

    #[test]
    fn a_file_is_listed_as_alive_or_dead_or_left_out() {
        let started = Process::find(std::process::id()).unwrap().started;
        let mut rows = vec![
            (json!({}), Some(true)),
            (json!({"procStart": started}), Some(true)),
            (json!({"pid": DEAD_PID}), Some(false)),
            (json!({"sessionId": "../elsewhere"}), None),
            (json!({"sessionId": null}), None),
        ];
        if let Some(started) = started {
            rows.push((json!({"procStart": started.to_string()}), Some(true)));
            rows.push((json!({"procStart": (started + 1).to_string()}), Some(false)));
            rows.push((json!({"procStart": started + 1}), Some(false)));
        }
        if let Ok(namespace) = std::fs::read_link("/proc/self/ns/pid") {
            let own_domain = format!("linux:{}", namespace.display());
            rows.push((json!({"pid": DEAD_PID, "pidDomain": own_domain}), Some(false)));
        }
        rows.push((json!({"pid": DEAD_PID, "pidDomain": "linux:pid:[1]"}), Some(true)));
        for (extra, alive) in rows {
            assert_eq!(registered(extra.clone()).map(|found| found.alive), alive, "{extra}");
        }
    }

    #[test]
    fn a_session_began_when_the_process_took_it_up() {
        let rows = [
            (json!({}), None),
            (json!({"startedAt": 1000}), Some(1000)),
            (json!({"startedAt": 1000, "sessionSince": 5000}), Some(5000)),
        ];
        for (extra, milliseconds) in rows {
            let began = registered(extra.clone()).unwrap().began;
            assert_eq!(began.map(Timestamp::as_millisecond), milliseconds, "{extra}");
        }
    }

    #[test]
    fn only_a_half_written_process_file_is_unreadable() {
        let rows: [(&str, &str, &[u32]); 4] = [
            ("41.json", r#"{"sessionId":"s"#, &[41]),
            ("41.json", "", &[41]),
            ("41.0a1b.key", r#"{"sessionId":"s1"}"#, &[]),
            ("notes.json", r#"{"sessionId":"s1"}"#, &[]),
        ];
        for (name, content, unreadable_pids) in rows {
            let found = read_file(name, content);
            assert_eq!(found.unreadable_pids, unreadable_pids, "{name}");
            assert_eq!(found.entries, [], "{name}");
        }
    }

    #[test]
    fn a_transcript_is_expected_under_the_encoded_folder() {
        let longest = "x".repeat(LONGEST_FOLDER_NAME);
        let too_long = format!("/{longest}");
        let rows = [
            ("/home/me/my_app.v2", Some("-home-me-my-app-v2")),
            ("/caf\u{E9}/\u{1F600}", Some("-caf----")),
            (longest.as_str(), Some(longest.as_str())),
            (too_long.as_str(), None),
        ];
        for (cwd, folder) in rows {
            let registration = registered(json!({"cwd": cwd})).unwrap();
            let found = SessionsFolder.expected_transcript(Path::new("/root"), &registration);
            let expected =
                folder.map(|name| PathBuf::from(format!("/root/projects/{name}/s1.jsonl")));
            assert_eq!(found, expected.map(Location::File), "{cwd}");
        }
    }
}
