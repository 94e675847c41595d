//! Which login or key a `claude -p` call runs under.

use std::env;
use std::path::Path;
use std::process::Command;

use super::folders::{self, CONFIG_VARIABLE};
use crate::disk;
use crate::providers::backend::{Account, Login, LoginState};
use crate::settings::ApiKey;

const KEY: &str = "ANTHROPIC_API_KEY";
const ENDPOINT: &str = "ANTHROPIC_BASE_URL";
const CREDENTIALS: [&str; 3] = [KEY, "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];
/// These tie a CLI to the session that started the sidecar. The choice of cloud is left alone.
const SESSION_VARIABLES: &[&str] = &[
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
];

pub fn choose(account: &Account, api_key: ApiKey, state: LoginState) -> Login {
    if account.variable(KEY).is_none() {
        return Login::NoKey;
    }
    if account.hosts_variable(KEY).is_some() {
        return Login::KeyPassed;
    }
    if is_hosts_own(account) {
        return Login::KeyWithheld;
    }
    let may_have_login = state == LoginState::Unknown && account.variable(ENDPOINT).is_none();
    match api_key {
        ApiKey::Never => Login::KeyWithheld,
        ApiKey::Fallback if may_have_login => Login::KeyInReserve,
        ApiKey::Fallback | ApiKey::Always => Login::KeyPassed,
    }
}

pub fn describe(account: &Account, login: Login) -> String {
    if login == Login::KeyPassed {
        return format!("the key in {KEY}");
    }
    if account.env.is_some() {
        return "the login that the host gave".into();
    }
    match unusual_root(account) {
        Some(root) => format!("the CLI's login in {}", root.display()),
        None => "the CLI's own login".into(),
    }
}

pub fn set_environment(command: &mut Command, account: &Account, login: Login) {
    if is_hosts_own(account) {
        for name in CREDENTIALS {
            command.env_remove(name);
        }
    }
    if account.root.is_some() || account.env.is_some() {
        command.env_remove(CONFIG_VARIABLE);
    }
    if let Some(root) = unusual_root(account) {
        command.env(CONFIG_VARIABLE, root);
    }
    if let Some(env) = &account.env {
        command.envs(env);
    }
    for name in SESSION_VARIABLES {
        command.env_remove(name);
    }
    if login != Login::KeyPassed {
        command.env_remove(KEY);
    }
}

/// Whether the host brings its own credential or endpoint, with which the sidecar's must not be mixed.
fn is_hosts_own(account: &Account) -> bool {
    let endpoint = account.hosts_variable(ENDPOINT);
    let has_other_endpoint = endpoint.is_some_and(|url| env::var(ENDPOINT).as_ref() != Ok(url));
    has_other_endpoint || CREDENTIALS.iter().any(|name| account.hosts_variable(name).is_some())
}

/// Naming the usual root would make the CLI look for its login somewhere else.
fn unusual_root(account: &Account) -> Option<&Path> {
    let root = account.root.as_deref()?;
    match folders::usual_root() {
        Some(usual) if disk::canonical(&usual) == disk::canonical(root) => None,
        _ => Some(root),
    }
}
