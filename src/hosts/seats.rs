//! Where each session is open, kept on disk so that one which dies with its server can be reopened.
//!
//! A CLI ends alike whether its pane is closed or its server is killed, and says nothing if the
//! machine goes down. So a seat is taken while the session runs, and given up only by somebody who
//! sees that the server has outlived the session. Hooks and the sidecar both do that.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::host::{self, Host};
use crate::disk::{self, Durability};
use crate::home::Home;
use crate::platform::{self, Process};
use crate::sources::ENDED_KEPT;
use crate::{clock, text};

const LARGEST_SEAT: u64 = 16 << 10;
/// The time of the boot is worked out from the clock, which may have been set since.
const CLOCK_SLACK: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seat {
    /// `None` in a terminal that is no host's.
    pub server: Option<RunningServer>,
    /// The agent or its pane's process. `None` if only a daemon has spoken for the session.
    pub process: Option<Process>,
    /// The CLI's root, as a hook told it. No sidecar may have been there to learn it.
    pub root: Option<SeatRoot>,
    pub taken_at: Timestamp,
    /// When it was first found lost.
    pub lost_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunningServer {
    pub address: PathBuf,
    pub process: Process,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeatRoot {
    pub provider: String,
    pub path: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Open,
    /// The session has ended, and its server has not: it was quit, or its pane was closed.
    Left,
    /// It died with its server or the machine.
    Lost,
}

/// What still runs of a seat. `None` is for what the seat does not name.
#[derive(Clone, Copy, Debug)]
struct Survivors {
    machine: bool,
    server: Option<bool>,
    process: Option<bool>,
}

fn fate_of(survivors: Survivors) -> Fate {
    match survivors {
        Survivors { machine: false, .. } => Fate::Lost,
        Survivors { process: Some(true), .. } => Fate::Open,
        Survivors { server: Some(false), .. } => Fate::Lost,
        Survivors { process: Some(false), .. } => Fate::Left,
        Survivors { process: None, .. } => Fate::Open,
    }
}

impl Seat {
    pub fn new(server: Option<RunningServer>, process: Option<Process>) -> Self {
        Self { server, process, root: None, taken_at: clock::now(), lost_at: None }
    }

    pub fn fate(&self) -> Fate {
        fate_of(self.survivors())
    }

    /// A server that is being killed outlasts its panes by a moment, in which it lists none.
    fn is_server_at_work(&self, hosts: &[&dyn Host]) -> bool {
        let Some(server) = &self.server else { return true };
        host::possible_hosts(hosts, &server.address).iter().any(|host| {
            let listed = host.connect(&server.address).list_panes();
            listed.is_ok_and(|panes| panes.is_none_or(|panes| !panes.is_empty()))
        })
    }

    fn survivors(&self) -> Survivors {
        let age = clock::elapsed(self.taken_at, clock::now());
        Survivors {
            machine: platform::uptime().is_none_or(|uptime| age <= uptime + CLOCK_SLACK),
            server: self.server.as_ref().map(|server| server.process.is_alive()),
            process: self.process.map(Process::is_alive),
        }
    }
}

pub fn read(home: &Home, session: &str) -> Option<Seat> {
    let content = disk::read_capped(&file(home, session).ok()?, LARGEST_SEAT).ok()?;
    serde_json::from_slice(&content).ok()
}

/// Writes nothing if the session has this seat already, as it does at most of its hooks.
pub fn take(home: &Home, session: &str, mut seat: Seat) -> Result<()> {
    if let Some(known) = read(home, session) {
        seat.root = seat.root.or_else(|| known.root.clone());
        if known == (Seat { taken_at: known.taken_at, ..seat.clone() }) {
            return Ok(());
        }
    }
    write(home, session, &seat)
}

/// For a session that has just ended. It keeps its seat if its server has gone too.
pub fn leave(home: &Home, session: &str, hosts: &[&dyn Host]) -> Result<()> {
    let Some(seat) = read(home, session) else { return Ok(()) };
    match fate_of(Survivors { process: Some(false), ..seat.survivors() }) {
        Fate::Left if seat.is_server_at_work(hosts) => remove(home, session),
        Fate::Left | Fate::Open | Fate::Lost => Ok(()),
    }
}

/// Clears the seats that were left with nobody watching, and those that were lost over a week ago.
/// Returns the other lost ones, by session.
pub fn review(home: &Home, hosts: &[&dyn Host]) -> Result<Vec<(String, Seat)>> {
    let now = clock::now();
    let mut lost = Vec::new();
    for entry in disk::entries(&folder(home)) {
        let session = entry.file_name().to_string_lossy().into_owned();
        let Some(mut seat) = read(home, &session) else { continue };
        let is_old = seat.lost_at.is_some_and(|at| clock::elapsed(at, now) > ENDED_KEPT);
        match seat.fate() {
            Fate::Open => {}
            Fate::Left if !seat.is_server_at_work(hosts) => {}
            Fate::Lost if !is_old => {
                if seat.lost_at.is_none() {
                    seat.lost_at = Some(now);
                    write(home, &session, &seat)?;
                }
                lost.push((session, seat));
            }
            Fate::Lost | Fate::Left => remove(home, &session)?,
        }
    }
    Ok(lost)
}

fn write(home: &Home, session: &str, seat: &Seat) -> Result<()> {
    disk::replace_file(&file(home, session)?, &serde_json::to_vec(seat)?, Durability::Unflushed)
}

fn remove(home: &Home, session: &str) -> Result<()> {
    match fs::remove_file(file(home, session)?) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

fn folder(home: &Home) -> PathBuf {
    home.derived("seats")
}

fn file(home: &Home, session: &str) -> Result<PathBuf> {
    text::check_name("session", session)?;
    Ok(folder(home).join(session))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_is_lost_only_with_its_server_or_the_machine() {
        for (machine, server, process, fate) in [
            (true, Some(true), Some(true), Fate::Open),
            (true, Some(true), None, Fate::Open),
            (true, Some(false), Some(true), Fate::Open),
            (true, Some(true), Some(false), Fate::Left),
            (true, None, Some(false), Fate::Left),
            (true, Some(false), Some(false), Fate::Lost),
            (true, Some(false), None, Fate::Lost),
            (false, None, Some(false), Fate::Lost),
            // After a boot, other processes may have the same pids and start times.
            (false, Some(true), Some(true), Fate::Lost),
        ] {
            let survivors = Survivors { machine, server, process };
            assert_eq!(fate_of(survivors), fate, "{survivors:?}");
        }
    }

    #[test]
    fn a_seat_from_before_the_boot_is_lost_for_a_week() {
        let scratch = tempfile::tempdir().unwrap();
        let home = Home::at(scratch.path());
        let seat = Seat { taken_at: Timestamp::UNIX_EPOCH, ..Seat::new(None, None) };
        write(&home, "lately", &seat).unwrap();
        write(&home, "long-ago", &Seat { lost_at: Some(Timestamp::UNIX_EPOCH), ..seat }).unwrap();

        let lost: Vec<String> = review(&home, &[]).unwrap().into_iter().map(|(id, _)| id).collect();
        assert_eq!(lost, ["lately"]);
        assert!(read(&home, "lately").unwrap().lost_at.is_some());
        assert_eq!(read(&home, "long-ago"), None);
    }
}
