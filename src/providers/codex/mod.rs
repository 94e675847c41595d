//! Codex.

mod answers;
mod backtrack;
mod daemon;
mod decoder;
mod folders;
mod formats;
mod names;
mod one_shot;
mod rpc;
mod setup;
mod terminal;

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::names::SessionNames;
use super::provider::{DeliveryLimits, EarlierPart, Provider, StartupFiles};
use super::sessions::SessionStore;
use crate::home;
use crate::providers::registry::Daemon;
use crate::providers::screens::ApprovalKeys;
use crate::providers::terminal::{Role, TitleReading};
use crate::setup::launcher::Launcher;
use crate::setup::{Offer, Target};
use crate::transcript::{Format, Transcript};

use folders::CODEX_HOME;
pub use one_shot::OneShot;

pub struct Codex;

impl Provider for Codex {
    fn name(&self) -> &'static str {
        formats::NAME
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn usual_root(&self) -> Option<PathBuf> {
        Some(home::user_home()?.join(folders::USUAL_ROOT))
    }

    fn root_from_env(&self) -> Option<PathBuf> {
        home::path_variable(CODEX_HOME)
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[CODEX_HOME]
    }

    fn formats(&self) -> &'static [Format] {
        &formats::FORMATS
    }

    fn sessions(&self) -> &dyn SessionStore {
        &folders::LAYOUT
    }

    fn session_names(&self) -> Option<&dyn SessionNames> {
        Some(&names::SessionIndex)
    }

    fn archive(&self) -> Option<&dyn SessionStore> {
        Some(&folders::ARCHIVE)
    }

    fn role_of(&self, command_line: &[String]) -> Option<Role> {
        terminal::role_of(command_line)
    }

    fn daemon(&self) -> Option<&dyn Daemon> {
        Some(&daemon::AppServer)
    }

    fn advice_for_unknown_pane(&self) -> &'static str {
        "run `panewise setup` to put each session's id in its title, and restart it; or give each a name of its own with /rename"
    }

    fn needs_title(&self) -> bool {
        true
    }

    fn read_title(&self, title: &str) -> TitleReading {
        terminal::read_title(title)
    }

    fn approval_keys(&self) -> Option<ApprovalKeys> {
        Some(ApprovalKeys { first_option: "Yes, proceed (y)", yes: "y" })
    }

    fn resume_command(&self, session: &str) -> Vec<String> {
        ["codex", "resume", session].map(String::from).into()
    }

    fn delivery_limits(&self) -> DeliveryLimits {
        DeliveryLimits { parts: 1, part_units: 40_000 }
    }

    fn startup_files(&self) -> StartupFiles {
        StartupFiles::named(&["AGENTS.md"])
    }

    fn earlier_part(&self, transcript: &Transcript) -> Option<EarlierPart> {
        backtrack::earlier_part(transcript)
    }

    fn left_behind(&self, transcript: &Transcript) -> Vec<EarlierPart> {
        backtrack::left_behind(transcript)
    }

    fn setup_targets(&self, root: &Path, launcher: &Launcher) -> Vec<Target> {
        setup::targets(self, root, launcher)
    }

    fn setup_offers(&self, root: &Path) -> Vec<Offer> {
        setup::offers(root)
    }

    fn advice_after_setup(&self) -> Option<&'static str> {
        Some(setup::TRUST_ADVICE)
    }

    fn check_installed(&self, target: &Target) -> Result<()> {
        setup::check_trust(target)
    }
}
