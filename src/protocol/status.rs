use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The sidecar's account of itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Status {
    pub version: String,
    pub protocol: u32,
    pub pid: u32,
    /// Tells this run of a sidecar from any other, on any machine.
    pub instance: String,
    pub socket: PathBuf,
    pub config: PathBuf,
    pub started: Timestamp,
    /// There are no problems.
    pub healthy: bool,
    pub problems: Vec<Problem>,
    /// How many blocks are live, on this machine and on those that are connected.
    pub blocks: usize,
    /// Those that the settings list.
    pub machines: Vec<Machine>,
    /// `events`, or `polling` when file watching has failed.
    pub watching: String,
    /// Restarts after a panic, by actor.
    pub restarts: BTreeMap<String, u64>,
    pub queue: Queue,
    /// Turns that wait for a summary.
    pub summaries_waiting: usize,
    /// Counts since the start, by purpose and then by outcome.
    pub outcomes: BTreeMap<String, BTreeMap<String, u64>>,
    pub today: Spend,
    pub budget: Spend,
    /// An estimate of the memory that hooks have given to sessions since the start.
    pub delivered_tokens: u64,
    /// Who pays for model calls.
    pub login: String,
    pub last_error: Option<String>,
}

/// Another machine, whose blocks this sidecar shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Machine {
    pub name: String,
    pub state: MachineState,
    /// That of its sidecar, once that has answered.
    pub version: Option<String>,
    /// How many of its blocks are shown, stale or not.
    pub blocks: usize,
    /// Why it is down.
    pub error: Option<String>,
}

string_enum! {
    /// How the link to a machine stands.
    MachineState {
        /// The first attempt is under way.
        Connecting = "connecting",
        Connected = "connected",
        Down = "down",
        /// Its command leads back to this very sidecar, as when machines share a settings file.
        Itself = "itself",
    }
}

/// Something that is wrong now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Problem {
    /// The part that is affected, such as `settings` or `model`.
    pub area: String,
    /// The cause, and what to do.
    pub message: String,
}

/// Model calls under way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Queue {
    pub running: usize,
    pub waiting: usize,
}

/// Model use, or its limit, for one local day.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Spend {
    pub calls: u64,
    pub tokens: u64,
    pub usd: f64,
}
