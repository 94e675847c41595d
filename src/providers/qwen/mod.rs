//! Qwen Code.

mod decoder;
mod folders;
mod formats;
mod registry;
mod setup;
mod subagents;
mod terminal;

use std::path::{Path, PathBuf};

use super::provider::{DeliveryLimits, Provider, StartupFiles};
use super::redelivery::Redelivery;
use super::sessions::SessionStore;
use crate::home;
use crate::providers::registry::Registry;
use crate::providers::screens::ApprovalKeys;
use crate::providers::shared::handoff;
use crate::providers::terminal::TitleReading;
use crate::setup::launcher::Launcher;
use crate::setup::{Offer, Target};
use crate::transcript::Format;
use crate::transcript::subagent_files::SubagentFiles;

pub struct Qwen;

impl Provider for Qwen {
    fn name(&self) -> &'static str {
        formats::NAME
    }

    fn title(&self) -> &'static str {
        "Qwen Code"
    }

    fn usual_root(&self) -> Option<PathBuf> {
        Some(home::user_home()?.join(".qwen"))
    }

    fn root_from_env(&self) -> Option<PathBuf> {
        home::path_variable(setup::RUNTIME_VARIABLE)
            .or_else(|| home::path_variable(setup::HOME_VARIABLE))
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[setup::RUNTIME_VARIABLE, setup::HOME_VARIABLE]
    }

    fn formats(&self) -> &'static [Format] {
        &formats::FORMATS
    }

    fn sessions(&self) -> &dyn SessionStore {
        &folders::LAYOUT
    }

    fn registry(&self) -> Option<&dyn Registry> {
        Some(&registry::SessionsFolder)
    }

    fn needs_title(&self) -> bool {
        true
    }

    fn read_title(&self, title: &str) -> TitleReading {
        terminal::read_title(title)
    }

    fn variable_for_root(&self, root: &Path) -> Option<(&'static str, PathBuf)> {
        let has_settings = root.join(setup::SETTINGS_FILE).exists();
        let name = if has_settings { setup::HOME_VARIABLE } else { setup::RUNTIME_VARIABLE };
        Some((name, root.to_owned()))
    }

    fn handoff_arguments(&self, file: &Path) -> Vec<String> {
        handoff::included_and_mentioned(file)
    }

    fn approval_keys(&self) -> Option<ApprovalKeys> {
        Some(ApprovalKeys { first_option: "Yes, allow once", yes: "1" })
    }

    fn resume_command(&self, session: &str) -> Vec<String> {
        ["qwen", "--resume", session].map(String::from).into()
    }

    fn redelivery(&self) -> Redelivery {
        Redelivery::AtResume
    }

    fn delivery_limits(&self) -> DeliveryLimits {
        DeliveryLimits { parts: 1, part_units: 60_000 }
    }

    fn startup_files(&self) -> StartupFiles {
        StartupFiles::named(&["QWEN.md"])
    }

    fn subagent_files(&self) -> Option<&dyn SubagentFiles> {
        Some(&subagents::QwenSubagents)
    }

    fn setup_targets(&self, root: &Path, launcher: &Launcher) -> Vec<Target> {
        setup::targets(self, root, launcher)
    }

    fn setup_offers(&self, root: &Path) -> Vec<Offer> {
        setup::offers(self, root)
    }
}
