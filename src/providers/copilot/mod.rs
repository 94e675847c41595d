//! GitHub Copilot CLI.

mod decoder;
mod hooks;
mod registry;
#[cfg(test)]
mod tests;
mod workspace;

use std::path::{Path, PathBuf};

use self::registry::NAME;
use super::names::SessionNames;
use super::provider::{DeliveryLimits, Provider, StartupFiles, StartupSearch};
use super::redelivery::Redelivery;
use super::registry::Registry;
use super::screens::ApprovalKeys;
use super::sessions::SessionStore;
use super::shared::file_layout::{ANY, FileLayout};
use super::shared::handoff;
use super::shared::hook_json::HookPayload;
use super::terminal::{Shows, TitleReading};
use crate::setup::launcher::Launcher;
use crate::setup::{Part, Target, mcp_server};
use crate::transcript::format::{Format, Medium};
use crate::{disk, home};

const ROOT_VARIABLE: &str = "COPILOT_HOME";
/// Its terminal's title is this, after the session's name once it has one.
const TITLE_END: &str = "GitHub Copilot";

static FORMATS: [Format; 1] = [Format {
    name: NAME,
    aliases: &[],
    provider: NAME,
    medium: Medium::SessionFile,
    recognise: decoder::is_event,
    shows_provider: |_| true,
    decoder: |_| Box::<decoder::CopilotDecoder>::default(),
    folder_beside: None,
}];

static LAYOUT: FileLayout = FileLayout {
    folders: &[workspace::SESSIONS, ANY],
    is_transcript: |name| name == workspace::TRANSCRIPT,
    session_of: |path| Some(disk::name_of(path.parent()?).to_owned()),
    read_document: None,
};

pub struct Copilot;

impl Provider for Copilot {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self) -> &'static str {
        "GitHub Copilot CLI"
    }

    fn usual_root(&self) -> Option<PathBuf> {
        Some(home::user_home()?.join(".copilot"))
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

    fn writes_after_session_end(&self) -> bool {
        true
    }

    fn registry(&self) -> Option<&dyn Registry> {
        Some(&registry::LockFiles)
    }

    fn read_title(&self, title: &str) -> TitleReading {
        let shows = title.strip_suffix(TITLE_END).map(|start| match start.strip_suffix(" - ") {
            Some(name) => Shows::name(name),
            None => Shows::Unnamed,
        });
        TitleReading { activity: None, shows }
    }

    fn session_names(&self) -> Option<&dyn SessionNames> {
        Some(&workspace::WorkspaceFiles)
    }

    fn resume_command(&self, session: &str) -> Vec<String> {
        vec![NAME.to_owned(), format!("--resume={session}")]
    }

    fn handoff_arguments(&self, file: &Path) -> Vec<String> {
        vec![
            format!("--add-dir={}", disk::folder_of(file).display()),
            format!("--interactive={}", handoff::prompt(&file.to_string_lossy())),
        ]
    }

    fn read_hook_payload(&self, stdin: &[u8]) -> Option<HookPayload> {
        hooks::read_payload(stdin, &self.default_root()?)
    }

    fn hook_output(&self, text: &str) -> String {
        hooks::context_output(text)
    }

    fn approval_keys(&self) -> Option<ApprovalKeys> {
        Some(ApprovalKeys { first_option: "Yes", yes: "1" })
    }

    fn redelivery(&self) -> Redelivery {
        Redelivery::AtResumeAndPrompt(&hooks::PromptSubmitted)
    }

    fn delivery_limits(&self) -> DeliveryLimits {
        DeliveryLimits { parts: 1, part_units: 60_000 }
    }

    fn startup_files(&self) -> StartupFiles {
        StartupFiles {
            in_root: "copilot-instructions.md",
            in_folders: &["AGENTS.md", ".github/copilot-instructions.md"],
            search: StartupSearch::UpToRepository,
        }
    }

    fn setup_targets(&self, root: &Path, launcher: &Launcher) -> Vec<Target> {
        let mut server = mcp_server::entry(launcher);
        server["type"] = "local".into();
        server["tools"] = vec!["*"].into();
        vec![
            Target {
                path: root.join("hooks/panewise.json"),
                purpose: format!("hooks for {}", self.title()),
                parts: vec![Part::Whole(hooks::file(&self.hook_commands(launcher)))],
            },
            Target {
                path: root.join("mcp-config.json"),
                purpose: format!("the MCP server for {}", self.title()),
                parts: vec![Part::JsonServer(server)],
            },
        ]
    }
}
