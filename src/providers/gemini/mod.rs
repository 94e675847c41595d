//! Gemini CLI.

mod decoder;
mod folders;
mod formats;
mod redelivery;
mod setup;
mod terminal;

use std::path::{Path, PathBuf};

use super::provider::{DeliveryLimits, Provider, StartupFiles};
use super::redelivery::Redelivery;
use super::sessions::SessionStore;
use crate::home;
use crate::providers::screens::ApprovalKeys;
use crate::providers::shared::handoff;
use crate::providers::terminal::TitleReading;
use crate::setup::launcher::Launcher;
use crate::setup::{Offer, Target};
use crate::transcript::Format;

const GEMINI_CLI_HOME: &str = "GEMINI_CLI_HOME";

pub struct Gemini;

impl Provider for Gemini {
    fn name(&self) -> &'static str {
        formats::NAME
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn usual_root(&self) -> Option<PathBuf> {
        Some(home::user_home()?.join(".gemini"))
    }

    fn root_from_env(&self) -> Option<PathBuf> {
        Some(home::path_variable(GEMINI_CLI_HOME)?.join(".gemini"))
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[GEMINI_CLI_HOME]
    }

    fn formats(&self) -> &'static [Format] {
        &formats::FORMATS
    }

    fn sessions(&self) -> &dyn SessionStore {
        &folders::LAYOUT
    }

    fn leaves_empty_transcripts(&self) -> bool {
        true
    }

    fn needs_title(&self) -> bool {
        true
    }

    fn read_title(&self, title: &str) -> TitleReading {
        terminal::read_title(title)
    }

    fn variable_for_root(&self, root: &Path) -> Option<(&'static str, PathBuf)> {
        Some((GEMINI_CLI_HOME, root.parent()?.to_owned()))
    }

    fn handoff_arguments(&self, file: &Path) -> Vec<String> {
        handoff::included_and_mentioned(file)
    }

    fn approval_keys(&self) -> Option<ApprovalKeys> {
        Some(ApprovalKeys { first_option: "Allow once", yes: "1" })
    }

    fn resume_command(&self, session: &str) -> Vec<String> {
        ["gemini", "--resume", session].map(String::from).into()
    }

    fn redelivery(&self) -> Redelivery {
        Redelivery::AtPrompt(&redelivery::BeforeAgent)
    }

    fn delivery_limits(&self) -> DeliveryLimits {
        DeliveryLimits { parts: 1, part_units: 60_000 }
    }

    fn startup_files(&self) -> StartupFiles {
        StartupFiles::named(&["GEMINI.md"])
    }

    fn setup_targets(&self, root: &Path, launcher: &Launcher) -> Vec<Target> {
        setup::targets(self, root, launcher)
    }

    fn setup_offers(&self, root: &Path) -> Vec<Offer> {
        setup::offers(root)
    }
}
