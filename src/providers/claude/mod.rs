//! Claude Code.

mod answers;
mod compaction;
mod decoder;
mod demo;
mod folders;
mod formats;
mod login;
mod one_shot;
mod records;
mod registry;
mod setup;
mod subagents;
mod terminal;
mod user_text;

use std::path::{Path, PathBuf};

pub use decoder::ClaudeDecoder;
pub use one_shot::OneShot;

use super::demo::Demo;
use super::provider::{Compacted, DeliveryLimits, Provider, StartupFiles, StartupSearch};
use super::registry::Registry;
use super::sessions::SessionStore;
use crate::home;
use crate::protocol::Decision;
use crate::providers::screens::ApprovalKeys;
use crate::providers::shared::handoff;
use crate::providers::terminal::{Role, TitleReading};
use crate::setup::launcher::Launcher;
use crate::setup::{Offer, Target};
use crate::transcript::Format;
use crate::transcript::subagent_files::SubagentFiles;

pub struct Claude;

impl Provider for Claude {
    fn name(&self) -> &'static str {
        formats::NAME
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    /// The calls go to the vendor that has the conversation already.
    fn allows_model_by_default(&self) -> bool {
        true
    }

    fn usual_root(&self) -> Option<PathBuf> {
        folders::usual_root()
    }

    fn root_from_env(&self) -> Option<PathBuf> {
        home::path_variable(folders::CONFIG_VARIABLE)
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[folders::CONFIG_VARIABLE]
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

    fn subagent_files(&self) -> Option<&dyn SubagentFiles> {
        Some(&subagents::ClaudeSubagents)
    }

    fn latest_compaction(&self, transcript: &Path) -> Option<Compacted> {
        compaction::latest(transcript)
    }

    fn role_of(&self, command_line: &[String]) -> Option<Role> {
        terminal::role_of(command_line)
    }

    fn read_title(&self, title: &str) -> TitleReading {
        terminal::read_title(title)
    }

    /// It attaches a mentioned file wherever that is, and `--add-dir` would bring up a dialog.
    fn handoff_arguments(&self, file: &Path) -> Vec<String> {
        vec![handoff::prompt(&format!("@\"{}\"", file.display()))]
    }

    fn approval_keys(&self) -> Option<ApprovalKeys> {
        Some(answers::KEYS)
    }

    fn may_wait_in_hook(&self, stdin: &[u8]) -> bool {
        answers::shows_dialog_beside_hook(stdin)
    }

    fn hook_answer(&self, stdin: &[u8], decision: &Decision) -> Option<String> {
        Some(answers::hook_output(stdin, decision))
    }

    fn resume_command(&self, session: &str) -> Vec<String> {
        ["claude", "--resume", session].map(String::from).into()
    }

    /// Its released hook commands have no `--provider`, and must go on working.
    fn hook_flag(&self) -> Option<&'static str> {
        None
    }

    fn pid_from_env(&self) -> Option<u32> {
        std::env::var("CLAUDE_PID").ok()?.parse().ok()
    }

    fn first_folder_from_env(&self) -> Option<PathBuf> {
        home::path_variable("CLAUDE_PROJECT_DIR").filter(|folder| folder.is_absolute())
    }

    /// It puts a hook's output in a file, with only a preview, once that passes 10,000 units.
    fn delivery_limits(&self) -> DeliveryLimits {
        DeliveryLimits { parts: 8, part_units: 9000 }
    }

    fn startup_files(&self) -> StartupFiles {
        StartupFiles {
            in_root: "CLAUDE.md",
            in_folders: &["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"],
            search: StartupSearch::AllTheWayUp,
        }
    }

    fn setup_targets(&self, root: &Path, launcher: &Launcher) -> Vec<Target> {
        setup::targets(self, root, launcher)
    }

    fn setup_offers(&self, root: &Path) -> Vec<Offer> {
        setup::offers(root)
    }

    fn demo(&self) -> Option<&dyn Demo> {
        Some(&demo::SampleSessions)
    }
}
