//! The settings, as plain data. `config/panewise.toml` explains every key, and `crate::config` loads them.

mod file;
mod in_force;
mod tables;
mod values;

pub use file::{HostTable, Schema, parse};
pub use in_force::InForce;
pub use tables::MachineSettings;
pub(crate) use tables::table;
pub use tables::{
    ApiKey, Level, Log, LogFormat, Model, Notify, Settings, SourceSettings, Sweep, Tasks, When,
};
pub use values::CommandLine;
