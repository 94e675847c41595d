//! Qwen Code.

mod decoder;
mod folders;
mod formats;
mod subagents;

use std::path::PathBuf;

use super::provider::{DeliveryLimits, Provider, StartupFiles};
use super::sessions::SessionStore;
use crate::home;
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
        home::path_variable("QWEN_RUNTIME_DIR").or_else(|| home::path_variable("QWEN_HOME"))
    }

    fn formats(&self) -> &'static [Format] {
        &formats::FORMATS
    }

    fn sessions(&self) -> &dyn SessionStore {
        &folders::LAYOUT
    }

    fn resume_command(&self, session: &str) -> Vec<String> {
        ["qwen", "--resume", session].map(String::from).into()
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
}
