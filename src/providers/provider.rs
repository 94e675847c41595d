//! All that panewise has to know about one agent CLI.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use super::demo::Demo;
use super::names::SessionNames;
use super::redelivery::Redelivery;
use super::registry::{Daemon, Registry};
use super::screens::{self, ApprovalKeys};
use super::sessions::SessionStore;
use super::shared::hook_json::{self, HookPayload};
use super::terminal::{self, Role, TitleReading};
use crate::protocol::Decision;
use crate::setup::hook_commands::HookCommands;
use crate::setup::launcher::Launcher;
use crate::setup::{Offer, Target};
use crate::transcript::subagent_files::SubagentFiles;
use crate::transcript::{Format, Transcript};

/// An agent CLI. A method with a default is for something that only some CLIs have.
///
/// A *root* is the folder in which a CLI keeps its sessions and settings. A user with several
/// logins has several.
pub trait Provider: Sync {
    /// The name of its program, of its `[sources.NAME]` table, and in JSON. It never changes.
    fn name(&self) -> &'static str;

    /// What people call it.
    fn title(&self) -> &'static str;

    /// The default of `sources.NAME.model`. Conversations go to another vendor only if the user says so.
    fn allows_model_by_default(&self) -> bool {
        false
    }

    /// Its root when the environment names none.
    fn usual_root(&self) -> Option<PathBuf>;

    /// The root that this process's environment names, if it does.
    fn root_from_env(&self) -> Option<PathBuf>;

    /// The variables that [`Self::root_from_env`] reads, which a service has to be given.
    fn root_variables(&self) -> &'static [&'static str];

    /// The variable, and its value, that make the CLI use this root.
    fn variable_for_root(&self, root: &Path) -> Option<(&'static str, PathBuf)> {
        Some((self.root_variables().first()?, root.to_owned()))
    }

    /// The root that the CLI would use if it were started from this process.
    fn default_root(&self) -> Option<PathBuf> {
        self.root_from_env().or_else(|| self.usual_root())
    }

    /// The kinds of transcript that it writes, in the order in which to try them on a record.
    fn formats(&self) -> &'static [Format];

    /// How its sessions are found below a root, and opened.
    fn sessions(&self) -> &dyn SessionStore;

    /// Whether it begins a transcript at every start, even one at which nothing is ever said.
    fn leaves_empty_transcripts(&self) -> bool {
        false
    }

    /// Whether the end of its transcript may still be unwritten when its `SessionEnd` hook runs.
    fn writes_after_session_end(&self) -> bool {
        false
    }

    /// Where it moves the sessions that the user puts away. They are recorded, but are never blocks.
    fn archive(&self) -> Option<&dyn SessionStore> {
        None
    }

    /// Where its running processes say what they are doing. Without one, a session's process is
    /// known only from a hook, or by its having the transcript open.
    fn registry(&self) -> Option<&dyn Registry> {
        None
    }

    /// The daemon that says which sessions it runs, for a CLI that has one.
    fn daemon(&self) -> Option<&dyn Daemon> {
        None
    }

    /// `None` if the command line is not this CLI's, or is of a command that has no session to show.
    fn role_of(&self, command_line: &[String]) -> Option<Role> {
        terminal::arguments_of(self.name(), command_line).map(|_| Role::Terminal)
    }

    /// Reads the title that it gives its terminal.
    fn read_title(&self, _title: &str) -> TitleReading {
        TitleReading::default()
    }

    /// Whether that title is the only sign of some of its states, so that no host may cover it.
    fn needs_title(&self) -> bool {
        false
    }

    /// What the user can do when several panes could be showing one of its sessions.
    fn advice_for_unknown_pane(&self) -> &'static str {
        "give each session a name of its own with /rename"
    }

    /// Where it keeps its sessions' names, if not in their transcripts.
    fn session_names(&self) -> Option<&dyn SessionNames> {
        None
    }

    /// The files that its subagents write beside a session's transcript.
    fn subagent_files(&self) -> Option<&dyn SubagentFiles> {
        None
    }

    /// The transcript that `transcript` goes on from, for a CLI that starts a new one to undo turns.
    fn earlier_part(&self, _transcript: &Transcript) -> Option<EarlierPart> {
        None
    }

    /// The stretches of other transcripts that were undone when `transcript` was started.
    fn left_behind(&self, _transcript: &Transcript) -> Vec<EarlierPart> {
        Vec::new()
    }

    /// For a CLI whose transcript shows a rewind only once the conversation goes on.
    fn latest_compaction(&self, _transcript: &Path) -> Option<Compacted> {
        None
    }

    /// The program and arguments that reopen a session. No shell ever reads them.
    fn resume_command(&self, session: &str) -> Vec<String>;

    /// The arguments that start a session which may read this file, and is asked to.
    fn handoff_arguments(&self, file: &Path) -> Vec<String> {
        vec![super::shared::handoff::prompt(&file.to_string_lossy())]
    }

    /// The `--provider` in the hook commands that setup installs. Only one CLI can go without.
    fn hook_flag(&self) -> Option<&'static str> {
        Some(self.name())
    }

    /// Reads what a hook, or a plugin in place of one, gets on stdin. `None` if it names no session.
    fn read_hook_payload(&self, stdin: &[u8]) -> Option<HookPayload> {
        hook_json::read_payload(stdin)
    }

    /// What a hook prints to add `text` to the agent's context.
    fn hook_output(&self, text: &str) -> String {
        hook_json::context_output(text)
    }

    /// Whether its dialog is known to show while the hook with this payload runs. If not, a hook
    /// that waited would hold the agent back.
    fn may_wait_in_hook(&self, _stdin: &[u8]) -> bool {
        false
    }

    /// What that hook prints to answer the dialog.
    fn hook_answer(&self, _stdin: &[u8], _decision: &Decision) -> Option<String> {
        None
    }

    /// How its dialog for a tool call is answered by a key.
    fn approval_keys(&self) -> Option<ApprovalKeys> {
        None
    }

    /// Whether its input box is on the screen, with nothing typed in it. `screen` lacks its hints.
    fn has_empty_input(&self, screen: &str) -> bool {
        screens::has_empty_input(screen)
    }

    /// In a hook: the agent's process, if the environment names it. Otherwise it is the hook's parent.
    fn pid_from_env(&self) -> Option<u32> {
        None
    }

    /// In a hook: the folder in which the session began, if the environment names it.
    fn first_folder_from_env(&self) -> Option<PathBuf> {
        None
    }

    /// How it is given memory again after a resume or a compaction.
    fn redelivery(&self) -> Redelivery {
        Redelivery::Needless
    }

    /// Whether an MCP client with this name and version is this CLI, and is to be given its memory in
    /// the server's instructions because no hook can.
    fn takes_memory_through_mcp(&self, _client: &str, _version: &str) -> bool {
        false
    }

    /// How much memory its hooks can hand to a session.
    fn delivery_limits(&self) -> DeliveryLimits;

    /// The files that it loads by itself at the start of a session. A note that one holds is not delivered.
    fn startup_files(&self) -> StartupFiles;

    /// What setup keeps in the user's files so that the CLI, when run with this root, has panewise's
    /// hooks (or a plugin in their place) and its MCP server. Removal and `doctor` ask too, and the
    /// root may not exist yet. It must write nothing itself.
    fn setup_targets(&self, root: &Path, launcher: &Launcher) -> Vec<Target>;

    /// What setup adds for this root only if the user agrees.
    fn setup_offers(&self, _root: &Path) -> Vec<Offer> {
        Vec::new()
    }

    /// The commands for [`Self::setup_targets`] to install. They follow from the methods above, so
    /// no CLI needs its own.
    fn hook_commands<'a>(&self, launcher: &'a Launcher) -> HookCommands<'a> {
        HookCommands {
            launcher,
            provider_flag: self.hook_flag(),
            delivery_parts: self.delivery_limits().parts,
        }
    }

    /// What the user must still do by hand after setup.
    fn advice_after_setup(&self) -> Option<&'static str> {
        None
    }

    /// For `doctor`, about each of its targets that is installed: an error if the CLI would still
    /// not use it, with how to mend that.
    fn check_installed(&self, _target: &Target) -> Result<()> {
        Ok(())
    }

    /// Its sample sessions. `panewise demo` replays those of the first CLI that has any.
    fn demo(&self) -> Option<&dyn Demo> {
        None
    }
}

#[derive(Clone, Copy)]
pub struct DeliveryLimits {
    /// How many hook commands carry one delivery, from 1 to 8.
    pub parts: usize,
    /// The most UTF-16 units in each, which is how the CLIs count.
    pub part_units: usize,
}

pub struct StartupFiles {
    /// The one in its root.
    pub in_root: &'static str,
    /// Those in the working folder, and in the folders above it.
    pub in_folders: &'static [&'static str],
    pub search: StartupSearch,
}

/// How far above the working folder a CLI looks for its startup files.
#[derive(Clone, Copy, PartialEq)]
pub enum StartupSearch {
    UpToRepository,
    AllTheWayUp,
}

impl StartupFiles {
    /// For the usual CLI, which looks for one name in its root and within the repository.
    pub const fn named(names: &'static [&'static str; 1]) -> Self {
        Self { in_root: names[0], in_folders: names, search: StartupSearch::UpToRepository }
    }

    /// The paths that a session in `folder` would try, less the one in the root.
    pub fn paths_above(&self, folder: &Path) -> Vec<PathBuf> {
        let mut folders: Vec<&Path> = folder.ancestors().collect();
        if self.search == StartupSearch::UpToRepository {
            let repository = folders.iter().position(|folder| folder.join(".git").exists());
            folders.truncate(repository.unwrap_or(0) + 1);
        }
        let mut paths = Vec::new();
        for folder in folders {
            paths.extend(self.in_folders.iter().map(|name| folder.join(name)));
        }
        paths
    }
}

/// The conversation that a compaction summarised.
pub struct Compacted {
    pub at: Timestamp,
    /// The id of its last record.
    pub last_record: String,
}

/// A transcript that another goes on from.
pub struct EarlierPart {
    pub transcript: Transcript,
    /// What lies from here on was undone.
    pub undone_offset: u64,
}

impl EarlierPart {
    /// The part that still counts.
    pub fn into_kept(mut self) -> Transcript {
        self.transcript.stat.size = self.undone_offset;
        self.transcript
    }
}
