//! The tables of the settings file, with their defaults.

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::values::{CommandLine, Dollars, FolderGlob, Interval, MachineName, Pattern, ProjectId};

/// Declares a table whose keys all have defaults, and which refuses keys that it does not know.
macro_rules! table {
    ($(#[$doc:meta])* $name:ident {
        $($(#[$attribute:meta])* $key:ident: $kind:ty = $default:expr),* $(,)?
    }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields, expecting = "a table")]
        pub struct $name { $($(#[$attribute])* pub $key: $kind,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }
    };
}
pub(crate) use table;

const DEFAULT_SLOTS: NonZeroU8 = NonZeroU8::new(2).unwrap();

table!(Settings {
    model: Model = Model::default(),
    sources: BTreeMap<String, SourceSettings> = BTreeMap::new(),
    sweep: Sweep = Sweep::default(),
    tasks: Tasks = Tasks::default(),
    memory: Memory = Memory::default(),
    /// The folders that make up each named project.
    #[serde(rename = "agents")]
    projects: BTreeMap<ProjectId, Vec<PathBuf>> = BTreeMap::new(),
    machines: BTreeMap<MachineName, MachineSettings> = BTreeMap::new(),
    answers: Answers = Answers::default(),
    notify: Notify = Notify::default(),
    privacy: Privacy = Privacy::default(),
    log: Log = Log::default(),
    /// Each host's own table, with its defaults filled in.
    #[serde(skip)]
    hosts: BTreeMap<String, toml::Value> = BTreeMap::new(),
});

table!(Model {
    enabled: bool = true,
    /// The list of backends has the default for this, and the backend has those of `command` and `name`.
    backend: Option<String> = None,
    command: Option<String> = None,
    name: Option<String> = None,
    run: Vec<String> = Vec::new(),
    api_key: ApiKey = ApiKey::Fallback,
    interactive_slots: NonZeroU8 = DEFAULT_SLOTS,
    background_slots: NonZeroU8 = DEFAULT_SLOTS,
    interactive_timeout: Interval = Interval::seconds(30),
    background_timeout: Interval = Interval::seconds(45),
    scribe_timeout: Interval = Interval::seconds(90),
    daily_calls: u64 = 500,
    daily_tokens: u64 = 1_000_000,
    daily_usd: Dollars = Dollars(1.0),
});

// `roots` and `model` default differently for each source.
table!(SourceSettings {
    enabled: bool = true,
    roots: Option<Vec<PathBuf>> = None,
    model: Option<bool> = None,
    backend: Option<String> = None,
    model_name: Option<String> = None,
    headless: bool = false,
});

table!(Sweep {
    interval: Interval = Interval::seconds(20),
    stale_after: Interval = Interval::seconds(30 * 60),
    stalled_after: Interval = Interval::seconds(3 * 60),
});

table!(Tasks {
    title: When = When::Always,
    names: When = When::Always,
    scribe: When = When::Always,
    suggestion: When = When::OnDemand,
    narration: When = When::OnDemand,
    continued_note: When = When::OnDemand,
});

table!(Memory { capture: bool = true, deliver: bool = true, max_chars: usize = 72_000 });

/// How to reach another machine's sidecar.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `command`")]
pub struct MachineSettings {
    /// It runs the words that are put after it on that machine.
    pub command: CommandLine,
    /// Where panewise is there, if it is not in the PATH.
    pub program: Option<String>,
}

table!(Answers { enabled: bool = true });

table!(Notify {
    bell: bool = true,
    desktop: bool = false,
    command: Vec<String> = Vec::new(),
    after: Interval = Interval::seconds(60),
});

table!(Privacy {
    exclude: Vec<FolderGlob> = Vec::new(),
    redact: Vec<Pattern> = Vec::new(),
});

table!(Log { level: Level = Level::Info, format: LogFormat = LogFormat::Text });

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ApiKey {
    Fallback,
    Always,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    Always,
    OnDemand,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Off,
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LogFormat {
    Text,
    Json,
}

impl Settings {
    /// The `[sources.NAME]` table. One that the file lacks has the defaults.
    pub fn source(&self, name: &str) -> SourceSettings {
        self.sources.get(name).cloned().unwrap_or_default()
    }

    pub fn machine(&self, name: &str) -> Option<&MachineSettings> {
        self.machines.get(&MachineName(name.to_owned()))
    }

    /// The table that a host declared with [`HostTable::of`](super::HostTable::of).
    pub fn host_table<T: Default + DeserializeOwned>(&self, name: &str) -> T {
        let table = self.hosts.get(name).cloned();
        table.and_then(|table| table.try_into().ok()).unwrap_or_default()
    }
}
