//! The `[tmux]` table of the settings file.

use std::path::PathBuf;

use crate::settings::{Settings, table};

pub const TABLE: &str = "tmux";

table!(TmuxSettings {
    enabled: bool = true,
    sockets: Vec<PathBuf> = Vec::new(),
});

impl TmuxSettings {
    pub fn of(settings: &Settings) -> Self {
        settings.host_table(TABLE)
    }
}
