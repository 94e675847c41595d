//! A program as a model: how one prompt is put to it, who pays, and what it answers.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::Result;

use crate::protocol::Tokens;
use crate::redact::Redactor;
use crate::settings::{ApiKey, Model};

/// For estimates, where nothing has counted them.
pub const CHARS_PER_TOKEN: usize = 4;

/// Makes one-shot model calls. The runner owns the process; a backend only words the command and
/// reads its output.
pub trait Backend: Sync {
    /// Its fixed facts.
    fn about(&self) -> &'static About;

    /// The name or path of its program, for one that takes that from the settings in its own way.
    fn program<'a>(&self, _model: &'a Model) -> Option<Result<&'a str, Failure>> {
        None
    }

    /// Decides what becomes of an API key that the sidecar inherited.
    fn login(&self, account: &Account, api_key: ApiKey, state: LoginState) -> Login;

    /// Who pays, in words for `status`.
    fn describe_login(&self, account: &Account, login: Login) -> String;

    /// Sets up a run that comes before the call, and whose output the call needs. False if it needs none.
    fn configure_inquiry(&self, _command: &mut Command, _call: &OneShotCall) -> Result<bool> {
        Ok(false)
    }

    /// Adds the arguments and environment for a call that reads its prompt from stdin. The call must
    /// have none of the user's hooks, tools, files or history. `learned` is what the inquiry printed.
    fn configure(&self, command: &mut Command, call: &OneShotCall, learned: &[u8]) -> Result<()>;

    /// What is written to stdin.
    fn input(&self, _system_prompt: &str, prompt: String) -> String {
        prompt
    }

    /// Judges by status and fields where it can, not by wording. A failure's message is shown, so it
    /// is redacted.
    fn read_reply(&self, input: &str, output: &Output, redactor: &Redactor) -> Reply;
}

impl PartialEq for dyn Backend {
    fn eq(&self, other: &Self) -> bool {
        self.about().name == other.about().name
    }
}

impl Eq for dyn Backend {}

impl Hash for dyn Backend {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.about().name.hash(state);
    }
}

impl fmt::Debug for dyn Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.about().name)
    }
}

pub struct About {
    /// Its value of `model.backend`. For a CLI that is also its provider's name, and its program's.
    pub name: &'static str,
    /// What people call the CLI.
    pub title: &'static str,
    /// What people call the family of models, to whose vendor conversations go.
    pub model_family: &'static str,
    /// The default of `model.name`, and what people call that model.
    pub default_model: &'static str,
    pub default_model_title: &'static str,
    /// Where its installer puts it, besides the usual folders.
    pub install_folders: &'static [&'static str],
    /// The default model's list prices, for estimates.
    pub usd_per_input_token: f64,
    pub usd_per_output_token: f64,
}

impl About {
    /// What follows an estimate of tokens. It is empty for a backend whose prices are not known.
    pub fn describe_price(&self, usd: f64) -> String {
        if self.usd_per_input_token == 0.0 {
            return String::new();
        }
        format!(", or ${usd:.2} at {}'s list price", self.default_model_title)
    }
}

pub struct OneShotCall<'a> {
    pub settings: &'a Model,
    pub system_prompt: &'a str,
    pub account: &'a Account,
    pub login: Login,
    /// For files that the call needs. The backend makes it, and it is removed when the call is over.
    pub scratch: &'a Path,
}

/// Which backend a call goes to, and whose CLI and login it uses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Account {
    pub backend: &'static dyn Backend,
    /// The model that the settings name for it.
    pub model: Option<String>,
    /// The program that a host named.
    pub cli: Option<String>,
    /// The environment that a host gave.
    pub env: Option<BTreeMap<String, String>>,
    /// The root in which the conversation lies, if the backend's own CLI wrote it.
    pub root: Option<PathBuf>,
}

impl Account {
    pub fn model_name(&self) -> &str {
        self.model.as_deref().unwrap_or(self.backend.about().default_model)
    }

    /// What the host set, if it set this.
    pub fn hosts_variable(&self, name: &str) -> Option<&String> {
        self.env.as_ref()?.get(name)
    }

    /// As a call would see it. An empty one counts as unset.
    pub fn variable(&self, name: &str) -> Option<String> {
        let value = self.hosts_variable(name).cloned().or_else(|| std::env::var(name).ok());
        value.filter(|value| !value.is_empty())
    }
}

/// What becomes of an API key that the sidecar inherited.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Login {
    NoKey,
    KeyPassed,
    KeyWithheld,
    /// Withheld until the CLI reports that it has no login.
    KeyInReserve,
}

/// What earlier calls have shown of an account.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum LoginState {
    #[default]
    Unknown,
    NeedsKey,
}

#[derive(Debug)]
pub struct Reply {
    /// As the model wrote it, not yet checked or redacted.
    pub text: Result<String, Failure>,
    pub tokens: Option<Tokens>,
    pub usd: f64,
}

#[derive(Debug)]
pub struct Failure {
    pub trouble: Trouble,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    NoCli,
    NoLogin,
    UsageLimit,
    Timeout,
    Cancelled,
    /// The account is fine, but the model would not or could not answer this.
    Declined,
    Other,
}

impl Failure {
    pub fn new(trouble: Trouble, message: impl Into<String>) -> Self {
        Self { trouble, message: message.into() }
    }
}

impl Reply {
    pub fn failure(trouble: Trouble, message: impl Into<String>) -> Self {
        Self { text: Err(Failure::new(trouble, message)), tokens: None, usd: 0.0 }
    }
}
