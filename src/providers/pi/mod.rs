//! pi. It has no hooks, so setup installs an extension.

mod decoder;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use super::provider::{DeliveryLimits, Provider, StartupFiles, StartupSearch};
use super::registry::Registry;
use super::screens;
use super::sessions::SessionStore;
use super::shared::file_layout::{ANY, FileLayout};
use super::shared::plugin::{self, Module, PluginRegistry};
use crate::setup::launcher::Launcher;
use crate::setup::{Part, Target, mcp_server};
use crate::transcript::format::{Format, Medium};
use crate::{disk, home};

const NAME: &str = "pi";
const ROOT_VARIABLE: &str = "PI_CODING_AGENT_DIR";
const EXTENSION: Module = Module { name: "index.js", source: include_str!("extension.js") };
/// Below its input box are the folder, the tokens, and a line for each extension that has a status.
const MOST_FOOTER_LINES: usize = 4;

static FORMATS: [Format; 1] = [Format {
    name: NAME,
    aliases: &[],
    provider: NAME,
    medium: Medium::SessionFile,
    recognise: decoder::is_header,
    shows_provider: |_| true,
    decoder: |_| Box::<decoder::PiDecoder>::default(),
    folder_beside: None,
}];

/// `<root>/sessions/<folder>/<time>_<session>.jsonl`.
static LAYOUT: FileLayout = FileLayout {
    folders: &["sessions", ANY],
    is_transcript: |name| session_in(name).is_some(),
    session_of: |path| session_in(disk::name_of(path)).map(str::to_owned),
    read_document: None,
};

static REGISTRY: PluginRegistry = PluginRegistry { program: NAME, locate: |_, _| None };

fn session_in(file_name: &str) -> Option<&str> {
    Some(file_name.strip_suffix(".jsonl")?.split_once("Z_")?.1)
}

pub struct Pi;

impl Provider for Pi {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self) -> &'static str {
        NAME
    }

    fn usual_root(&self) -> Option<PathBuf> {
        Some(home::user_home()?.join(".pi/agent"))
    }

    fn root_from_env(&self) -> Option<PathBuf> {
        home::path_variable(ROOT_VARIABLE)
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[ROOT_VARIABLE]
    }

    fn formats(&self) -> &'static [Format] {
        &FORMATS
    }

    fn sessions(&self) -> &dyn SessionStore {
        &LAYOUT
    }

    fn registry(&self) -> Option<&dyn Registry> {
        Some(&REGISTRY)
    }

    fn resume_command(&self, session: &str) -> Vec<String> {
        [NAME, "--session", session].map(String::from).into()
    }

    fn hook_output(&self, text: &str) -> String {
        text.to_owned()
    }

    /// Its input box has no mark, and is what lies between its last two rules.
    fn has_empty_input(&self, screen: &str) -> bool {
        let lines = screens::lines_of(screen);
        let is_rule = |line: &String| line.starts_with('─');
        let Some(last) = lines.iter().rposition(is_rule) else { return false };
        lines[..last].last().is_some_and(is_rule) && lines.len() - last - 1 <= MOST_FOOTER_LINES
    }

    fn delivery_limits(&self) -> DeliveryLimits {
        DeliveryLimits { parts: 1, part_units: 100_000 }
    }

    fn startup_files(&self) -> StartupFiles {
        StartupFiles { search: StartupSearch::AllTheWayUp, ..StartupFiles::named(&["AGENTS.md"]) }
    }

    fn setup_targets(&self, root: &Path, launcher: &Launcher) -> Vec<Target> {
        let mut server = mcp_server::entry(launcher);
        // Otherwise the model is not told of the tools.
        server["exposure"] = "direct".into();
        let folder = root.join("extensions/panewise");
        let mut targets = plugin::targets(self, &folder, &[EXTENSION], launcher);
        targets.push(Target {
            path: root.join("mcp.json"),
            purpose: format!("the MCP server for {}", self.title()),
            parts: vec![Part::JsonServer(server)],
        });
        targets
    }
}
