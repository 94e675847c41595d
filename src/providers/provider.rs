//! Where each agent CLI keeps its files.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use lru::LruCache;

use super::claude::registry::Registry;
use super::qwen::decoder as qwen;
use crate::settings::Settings;
use crate::transcript::event::{SubagentNews, ToolCall};
use crate::transcript::json::Field;
use crate::transcript::subagent_files::{Kept, SideFile};
use crate::transcript::{Head, Location, Transcript, tools};
use crate::{disk, home, text};

#[derive(Clone, Copy)]
pub struct Provider {
    /// Also its program's.
    pub name: &'static str,
    pub title: &'static str,
    /// The command that reopens a session, less the session's id.
    pub resume: &'static str,
    /// The root in the user's home.
    pub usual_folder: &'static str,
    /// The root that the environment names instead.
    pub root_from_env: fn() -> Option<PathBuf>,
    /// The folders from the root down to the transcripts; `*` is any one.
    pub layout: &'static [&'static str],
    /// Whether a file in such a folder is a session's transcript, by its name.
    pub is_transcript: fn(&str) -> bool,
    /// The session that a transcript holds; `None` for a subagent's.
    pub session_of: fn(&Path) -> Option<String>,
    /// The folder below the root where running CLIs register.
    pub registry: Option<&'static str>,
    /// How many hook commands carry a delivery, and the most UTF-16 units in each.
    pub parts: usize,
    pub part_units: usize,
    /// The files that it loads at the start of a session, from the working folder upwards. The first is also in its root.
    pub startup_files: &'static [&'static str],
    pub reads_above_repository: bool,
    /// What the user must still do by hand.
    pub after_setup: Option<&'static str>,
    /// The folder that holds only this transcript's subagents.
    pub subagent_folder: fn(&Path) -> Option<PathBuf>,
    pub list_subagents: fn(&Path, bool) -> Vec<SideFile>,
    pub describe_subagent: fn(&SideFile, &Path) -> Vec<SubagentNews>,
}

pub static CLAUDE: Provider = Provider {
    name: "claude",
    title: "Claude Code",
    resume: "claude --resume",
    usual_folder: ".claude",
    root_from_env: || home::path_variable("CLAUDE_CONFIG_DIR"),
    layout: &["projects", "*"],
    is_transcript: |name| name.ends_with(".jsonl") && !name.starts_with("agent-"),
    session_of: |path| Some(disk::name_of(&path.with_extension("")).to_owned()),
    registry: Some("sessions"),
    parts: 8,
    part_units: 9000,
    startup_files: &["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"],
    reads_above_repository: true,
    after_setup: None,
    subagent_folder: |transcript| Some(crate::providers::claude::subagents::folder(transcript)),
    list_subagents: crate::providers::claude::subagents::list,
    describe_subagent: crate::providers::claude::subagents::describe,
};

pub static CODEX: Provider = Provider {
    name: "codex",
    title: "Codex",
    resume: "codex resume",
    usual_folder: ".codex",
    root_from_env: || home::path_variable("CODEX_HOME"),
    layout: &["sessions", "*", "*", "*"],
    is_transcript: |name| {
        name.starts_with("rollout-") && (name.ends_with(".jsonl") || name.ends_with(".jsonl.zst"))
    },
    // rollout-<19 characters of time>-<id>[_<id of a backtrack>].jsonl
    session_of: |path| {
        session_in_head(
            path,
            disk::name_of(path).get(28..).and_then(|rest| rest.split(['_', '.']).next()),
        )
    },
    registry: None,
    parts: 1,
    part_units: 40_000,
    startup_files: &["AGENTS.md"],
    reads_above_repository: false,
    after_setup: Some(
        "Codex skips hooks until you trust them: start `codex`, and accept panewise's hooks when it asks.",
    ),
    subagent_folder: |_| None,
    list_subagents: |_, _| Vec::new(),
    describe_subagent: |_, _| Vec::new(),
};

pub static QWEN: Provider = Provider {
    name: "qwen",
    title: "Qwen Code",
    resume: "qwen --resume",
    usual_folder: ".qwen",
    root_from_env: || {
        home::path_variable("QWEN_RUNTIME_DIR").or_else(|| home::path_variable("QWEN_HOME"))
    },
    layout: &["projects", "*", "chats"],
    is_transcript: |name| name.ends_with(".jsonl"),
    session_of: CLAUDE.session_of,
    part_units: 60_000,
    startup_files: &["QWEN.md"],
    after_setup: None,
    subagent_folder: qwen::subagent_folder,
    list_subagents: |transcript, _| {
        qwen::subagent_folder(transcript)
            .map(|folder| crate::providers::claude::subagents::agents_in(&folder, &Kept::Solo))
            .unwrap_or_default()
    },
    describe_subagent: qwen::describe_subagent,
    ..CODEX
};

pub static GEMINI: Provider = Provider {
    name: "gemini",
    title: "Gemini CLI",
    resume: "gemini --resume",
    usual_folder: ".gemini",
    root_from_env: || Some(home::path_variable("GEMINI_CLI_HOME")?.join(".gemini")),
    layout: &["tmp", "*", "chats"],
    is_transcript: |name| {
        name.starts_with("session-") && (name.ends_with(".jsonl") || name.ends_with(".json"))
    },
    session_of: |path| session_in_head(path, path.file_stem().and_then(|stem| stem.to_str())),
    part_units: 60_000,
    startup_files: &["GEMINI.md"],
    after_setup: None,
    ..CODEX
};

pub static ALL: [&Provider; 4] = [&CLAUDE, &CODEX, &QWEN, &GEMINI];

/// The session that a transcript's first record names. One that cannot be read goes by `named`, so that it is still listed.
fn session_in_head(path: &Path, named: Option<&str>) -> Option<String> {
    static KNOWN: LazyLock<Mutex<LruCache<u64, Option<String>>>> =
        LazyLock::new(|| Mutex::new(LruCache::sparse(NonZeroUsize::new(20_000).unwrap())));
    let (key, known) = (text::quick_hash(path.as_os_str().as_encoded_bytes()), || {
        KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
    });
    if let Some(session) = known().get(&key) {
        return session.clone();
    }
    let session = match Transcript::open(&Location::File(path.to_owned()))
        .and_then(|transcript| Head::read(&transcript, None))
    {
        Ok(head) => Some(head?.context)
            .filter(|context| context.subagent != Some(true))
            .and_then(|context| context.session.or(named.map(str::to_owned))),
        Err(_) => return named.map(str::to_owned),
    };
    known().put(key, session.clone());
    session
}

pub fn named(name: &str) -> Option<&'static Provider> {
    ALL.into_iter().find(|provider| provider.name == name)
}

impl Provider {
    pub fn usual_root(&self) -> Option<PathBuf> {
        Some(home::user_home()?.join(self.usual_folder))
    }

    pub fn roots(&self, settings: &Settings) -> Vec<PathBuf> {
        configured_roots(settings, self.name, || {
            (self.root_from_env)().or_else(|| self.usual_root())
        })
    }

    /// The root that a transcript at `path` would belong to.
    pub fn root_of<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let mut folder = path.parent().filter(|_| (self.is_transcript)(disk::name_of(path)))?;
        for expected in self.layout.iter().rev() {
            folder = folder
                .parent()
                .filter(|_| *expected == "*" || *expected == disk::name_of(folder))?;
        }
        Some(folder)
    }

    pub fn read_registry(&self, root: &Path) -> Registry {
        self.registry
            .map(|folder| crate::providers::claude::registry::read(&root.join(folder)))
            .unwrap_or_default()
    }
}

/// The roots of a source as the settings give them, else its default; none if it is switched off.
pub fn configured_roots(
    settings: &Settings,
    name: &str,
    default: impl FnOnce() -> Option<PathBuf>,
) -> Vec<PathBuf> {
    let source = settings.source(name);
    let roots = source.roots.clone().unwrap_or_else(|| default().into_iter().collect());
    roots
        .iter()
        .filter(|_| source.enabled)
        .filter_map(|root| std::path::absolute(home::expand_tilde(root)).ok())
        .collect()
}

/// A tool call as a hook's payload gives it.
pub fn tool_call(name: &str, input: &str) -> ToolCall {
    tools::tool_call("", name, serde_json::from_str::<Field>(input).unwrap_or_default())
}
