//! Codex as a model: `codex exec --json`, with the user's login and nothing else of theirs.

mod isolation;

use std::path::PathBuf;
use std::process::{Command, Output};

use anyhow::Result;

use super::folders::{CODEX_HOME, USUAL_ROOT};
use super::formats;
use crate::home;
use crate::protocol::Tokens;
use crate::providers::backend::{
    About, Account, Backend, Failure, Login, LoginState, OneShotCall, Reply, Trouble,
};
use crate::providers::shared::usage;
use crate::redact::Redactor;
use crate::settings::ApiKey;
use crate::transcript::json::{self, Fields};

static ABOUT: About = About {
    name: formats::NAME,
    title: "Codex",
    model_family: "Codex",
    default_model: isolation::DEFAULT_MODEL,
    default_model_title: "GPT-6 Luna",
    install_folders: &[],
    // Codex reports no cost, so only its calls and tokens count against the budget.
    usd_per_input_token: 0.0,
    usd_per_output_token: 0.0,
};
const KEY: &str = "CODEX_API_KEY";
const FLAGS: [&str; 6] =
    ["--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules", "--sandbox", "read-only"];
/// `$name` in a prompt inserts that skill's text, and nothing escapes it.
const INERT_DOLLAR: &str = "＄";
const MESSAGE_CHARS_SHOWN: usize = 300;

pub struct OneShot;

impl Backend for OneShot {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn login(&self, account: &Account, api_key: ApiKey, state: LoginState) -> Login {
        match api_key {
            _ if account.variable(KEY).is_none() => Login::NoKey,
            _ if account.hosts_variable(KEY).is_some() => Login::KeyPassed,
            ApiKey::Never => Login::KeyWithheld,
            ApiKey::Fallback if state == LoginState::Unknown => Login::KeyInReserve,
            ApiKey::Fallback | ApiKey::Always => Login::KeyPassed,
        }
    }

    fn describe_login(&self, account: &Account, login: Login) -> String {
        if login == Login::KeyPassed {
            return format!("the key in {KEY}");
        }
        format!("Codex's login in {}", home::shown(&root_of(account)))
    }

    /// Which tools a model is offered is in Codex's catalog of models, so a call needs an edited one.
    fn configure_inquiry(&self, command: &mut Command, call: &OneShotCall) -> Result<bool> {
        crate::disk::create_private_dir(call.scratch)?;
        command.envs(call.account.env.iter().flatten()).env(CODEX_HOME, call.scratch);
        command.args(["debug", "models", "--bundled"]);
        Ok(true)
    }

    fn configure(&self, command: &mut Command, call: &OneShotCall, catalog: &[u8]) -> Result<()> {
        command.envs(call.account.env.iter().flatten()).arg("exec").args(FLAGS);
        if call.login != Login::KeyPassed {
            command.env_remove(KEY);
        }
        isolation::apply(command, call, &root_of(call.account), catalog)?;
        command.arg("-");
        Ok(())
    }

    fn input(&self, _: &str, prompt: String) -> String {
        prompt.replace('$', INERT_DOLLAR)
    }

    fn read_reply(&self, _: &str, output: &Output, redactor: &Redactor) -> Reply {
        let stdout = String::from_utf8_lossy(&output.stdout);
        let mut said = None;
        let mut tokens = None;
        let mut error = None;
        for event in stdout.lines().filter_map(json::object::<Fields>) {
            let item = event.get("item");
            match event.get("type").word() {
                "item.completed" if item.get("type").word() == "agent_message" => {
                    said = item.get("text").string();
                }
                "turn.completed" => tokens = Some(tokens_of(&event.get("usage").object())),
                "turn.failed" => error = event.get("error").get("message").string(),
                _ => {}
            }
        }
        let text = match said {
            Some(said) if output.status.success() => Ok(said.replace(INERT_DOLLAR, "$")),
            None if output.status.success() && tokens.is_some() => {
                Err(Failure::new(Trouble::Declined, "the model gave no answer"))
            }
            _ => {
                let stderr = String::from_utf8_lossy(&output.stderr);
                let last_line = stderr.lines().next_back().unwrap_or_default();
                Err(failure_of(error.as_deref().unwrap_or(last_line), output, redactor))
            }
        };
        Reply { text, tokens, usd: 0.0 }
    }
}

/// The conversation's own root pays. One of another CLI is paid for by the root that Codex would use.
fn root_of(account: &Account) -> PathBuf {
    let named = account.root.clone().or_else(|| account.variable(CODEX_HOME).map(PathBuf::from));
    named.unwrap_or_else(|| home::user_home().unwrap_or_default().join(USUAL_ROOT))
}

/// Capped, so that no sum of them can overflow.
fn tokens_of(counts: &Fields) -> Tokens {
    let count = |name| usage::sum(counts, &[name]).min(u64::from(u32::MAX));
    Tokens { input: count("input_tokens"), output: count("output_tokens") }
}

/// Codex gives no status or code, so only its words tell what went wrong.
fn failure_of(message: &str, output: &Output, redactor: &Redactor) -> Failure {
    if usage::tells_of_limit(message) {
        return Failure::new(Trouble::UsageLimit, "Codex's account has reached its usage limit");
    }
    if message.contains("401 Unauthorized") {
        return Failure::new(Trouble::NoLogin, "Codex is not logged in; run `codex login`");
    }
    let said = redactor.preview(message, MESSAGE_CHARS_SHOWN);
    Failure::new(Trouble::Other, format!("Codex failed ({}) {said}", output.status).trim_end())
}
