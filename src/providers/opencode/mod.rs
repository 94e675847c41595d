//! OpenCode 1 and 2. Both keep their sessions in SQLite, and have plugins in place of hooks.

mod decoder;
mod records;
mod setup;
mod store;
mod terminal;

use std::path::{Path, PathBuf};

use self::terminal::NAME;
use super::names::SessionNames;
use super::provider::{DeliveryLimits, Provider, StartupFiles};
use super::registry::Registry;
use super::sessions::SessionStore;
use super::shared::handoff;
use super::shared::plugin::PluginRegistry;
use super::terminal::Role;
use crate::home;
use crate::protocol::Decision;
use crate::setup::Target;
use crate::setup::launcher::Launcher;
use crate::transcript::format::{Format, Medium};

const DATA_VARIABLE: &str = "XDG_DATA_HOME";

/// No file is in this format. It is that of the lines which `store` makes of a session's rows.
static FORMATS: [Format; 1] = [Format {
    name: NAME,
    aliases: &[],
    provider: NAME,
    medium: Medium::SessionFile,
    recognise: |record| record.has(records::SESSION_KEY),
    shows_provider: |_| true,
    decoder: |_| Box::<decoder::OpenCodeDecoder>::default(),
    folder_beside: None,
}];

static REGISTRY: PluginRegistry = PluginRegistry { program: NAME, locate: store::locate };

pub struct OpenCode;

impl Provider for OpenCode {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn usual_root(&self) -> Option<PathBuf> {
        Some(home::user_home()?.join(".local/share").join(NAME))
    }

    fn root_from_env(&self) -> Option<PathBuf> {
        Some(home::path_variable(DATA_VARIABLE)?.join(NAME))
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[DATA_VARIABLE]
    }

    fn variable_for_root(&self, root: &Path) -> Option<(&'static str, PathBuf)> {
        Some((DATA_VARIABLE, root.parent()?.to_owned()))
    }

    fn formats(&self) -> &'static [Format] {
        &FORMATS
    }

    fn sessions(&self) -> &dyn SessionStore {
        &store::Databases
    }

    fn registry(&self) -> Option<&dyn Registry> {
        Some(&REGISTRY)
    }

    fn role_of(&self, command_line: &[String]) -> Option<Role> {
        terminal::role_of(command_line)
    }

    fn session_names(&self) -> Option<&dyn SessionNames> {
        Some(&store::Databases)
    }

    fn resume_command(&self, session: &str) -> Vec<String> {
        [NAME, "--session", session].map(String::from).into()
    }

    fn handoff_arguments(&self, file: &Path) -> Vec<String> {
        vec![format!("--prompt={}", handoff::prompt(&file.to_string_lossy()))]
    }

    fn hook_output(&self, text: &str) -> String {
        text.to_owned()
    }

    /// The plugin starts the hook once the dialog shows, and nothing waits for it.
    fn may_wait_in_hook(&self, _: &[u8]) -> bool {
        true
    }

    fn hook_answer(&self, _: &[u8], decision: &Decision) -> Option<String> {
        serde_json::to_string(decision).ok()
    }

    fn has_empty_input(&self, screen: &str) -> bool {
        terminal::has_empty_input(screen)
    }

    /// Version 1 adds to a request only for a plugin in its server. With any of those installed, it
    /// does not start until it has reached the npm registry, or has given up after a minute.
    fn takes_memory_through_mcp(&self, client: &str, version: &str) -> bool {
        client == NAME && version.starts_with("1.")
    }

    fn delivery_limits(&self) -> DeliveryLimits {
        DeliveryLimits { parts: 1, part_units: 50_000 }
    }

    fn startup_files(&self) -> StartupFiles {
        StartupFiles::named(&["AGENTS.md"])
    }

    fn setup_targets(&self, _root: &Path, launcher: &Launcher) -> Vec<Target> {
        setup::targets(self, launcher)
    }
}
