//! Whose CLI and login a call uses. A conversation goes only to the account that it came from.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::Access;

use crate::providers::provider::CLAUDE;
use crate::settings::{ApiKey, Model};
use crate::{disk, home};

const KEY: &str = "ANTHROPIC_API_KEY";
const ENDPOINT: &str = "ANTHROPIC_BASE_URL";
const CREDENTIALS: [&str; 3] = [KEY, "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];
const CONFIG_DIR: &str = "CLAUDE_CONFIG_DIR";
/// These tie a CLI to the session that started the sidecar. The choice of provider is left alone.
const SESSION_VARIABLES: &[&str] = &[
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "TMUX",
    "TMUX_PANE",
];
const INSTALL_FOLDERS: &[&str] = &[
    "~/.local/bin",
    "~/.claude/local",
    "~/.npm-global/bin",
    "~/.bun/bin",
    "~/.volta/bin",
    "/opt/homebrew/bin",
    "/usr/local/bin",
];

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Account {
    pub cli: Option<String>,
    pub env: Option<BTreeMap<String, String>>,
    /// The Claude Code root in which the conversation lies.
    pub root: Option<PathBuf>,
}

/// What becomes of an `ANTHROPIC_API_KEY` that the sidecar inherited.
#[derive(Clone, Copy, PartialEq)]
pub enum Login {
    NoKey,
    KeyPassed,
    KeyWithheld,
    /// Withheld until the CLI reports that it has no login.
    KeyInReserve,
}

impl Account {
    pub fn command<'a>(&'a self, model: &'a Model) -> &'a str {
        self.cli.as_deref().or(model.command.as_deref()).unwrap_or("claude")
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.env
            .as_ref()
            .and_then(|env| env.get(name).cloned())
            .or_else(|| env::var(name).ok())
            .filter(|value| !value.is_empty())
    }

    /// Whether the host brings its own credential or endpoint, with which the sidecar's must not be mixed.
    fn is_hosts_own(&self) -> bool {
        let redirects = |env: &BTreeMap<String, String>| {
            env.get(ENDPOINT).is_some_and(|url| env::var(ENDPOINT).as_ref() != Ok(url))
        };
        self.env.as_ref().is_some_and(|env| {
            redirects(env) || CREDENTIALS.iter().any(|name| env.contains_key(*name))
        })
    }

    /// It is looked for, and never installed.
    pub fn find_program(&self, model: &Model) -> Option<PathBuf> {
        find_program(self.command(model), &self.variable("PATH").unwrap_or_default())
    }

    pub fn login(&self, model: &Model, known_to_lack_login: bool) -> Login {
        let from_host = self.env.as_ref().is_some_and(|env| env.contains_key(KEY));
        match model.api_key {
            _ if self.variable(KEY).is_none() => Login::NoKey,
            _ if from_host => Login::KeyPassed,
            _ if self.is_hosts_own() => Login::KeyWithheld,
            ApiKey::Never => Login::KeyWithheld,
            ApiKey::Fallback if !known_to_lack_login && self.variable(ENDPOINT).is_none() => {
                Login::KeyInReserve
            }
            ApiKey::Fallback | ApiKey::Always => Login::KeyPassed,
        }
    }

    pub fn describe(&self, login: Login) -> String {
        match (login, self.own_config_dir()) {
            (Login::KeyPassed, _) => format!("the key in {KEY}"),
            (_, Some(root)) if self.env.is_none() => {
                format!("the CLI's login in {}", root.display())
            }
            _ if self.env.is_some() => "the login that the host gave".into(),
            _ => "the CLI's own login".into(),
        }
    }

    /// Naming the default folder would make the CLI look for its login somewhere else.
    fn own_config_dir(&self) -> Option<&Path> {
        let is_usual = |root: &Path| {
            CLAUDE
                .usual_root()
                .is_some_and(|usual| disk::canonical(&usual) == disk::canonical(root))
        };
        self.root.as_deref().filter(|root| !is_usual(root))
    }

    pub fn set_environment(&self, command: &mut Command, login: Login) {
        for name in CREDENTIALS.iter().filter(|_| self.is_hosts_own()) {
            command.env_remove(name);
        }
        if self.root.is_some() || self.env.is_some() {
            command.env_remove(CONFIG_DIR);
        }
        command
            .envs(self.own_config_dir().map(|root| (CONFIG_DIR, root)))
            .envs(self.env.iter().flatten());
        let withheld = (login != Login::KeyPassed).then_some(&KEY);
        for name in SESSION_VARIABLES.iter().chain(withheld) {
            command.env_remove(name);
        }
    }
}

/// A program by its path, or by its name on `search_path` and in the usual install folders.
pub fn find_program(command: &str, search_path: &str) -> Option<PathBuf> {
    let runs = |path: &PathBuf| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok();
    if command.contains('/') {
        return std::path::absolute(home::expand_tilde(Path::new(command))).ok().filter(runs);
    }
    let usual = INSTALL_FOLDERS.iter().map(|folder| home::expand_tilde(Path::new(folder)));
    env::split_paths(search_path)
        .chain(usual)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(command))
        .find(runs)
}
