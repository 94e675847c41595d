//! A CLI as a model: how one prompt is put to it, who pays, and what it answers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Output};

use crate::protocol::Tokens;
use crate::redact::Redactor;
use crate::settings::{ApiKey, Model};

/// Makes one-shot model calls. The runner owns the process; a backend only words the command and
/// reads its output.
pub trait Backend: Sync {
    /// Its fixed facts.
    fn about(&self) -> &'static About;

    /// Decides what becomes of an API key that the sidecar inherited.
    fn login(&self, account: &Account, api_key: ApiKey, state: LoginState) -> Login;

    /// Who pays, in words for `status`.
    fn describe_login(&self, account: &Account, login: Login) -> String;

    /// Adds the arguments and environment for a call that reads its prompt from stdin. The call must
    /// have none of the user's hooks, tools, files or history.
    fn configure(&self, command: &mut Command, call: &OneShotCall);

    /// Judges by status and fields, never by wording. A failure's message is shown, so it is redacted.
    fn read_reply(&self, output: &Output, redactor: &Redactor) -> Reply;
}

pub struct About {
    /// The provider whose CLI this is. Its name is also the default of `model.command`.
    pub provider: &'static str,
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
    pub fn command<'a>(&self, model: &'a Model) -> &'a str {
        model.command.as_deref().unwrap_or(self.provider)
    }

    pub fn model_name<'a>(&self, model: &'a Model) -> &'a str {
        model.name.as_deref().unwrap_or(self.default_model)
    }
}

pub struct OneShotCall<'a> {
    pub model: &'a str,
    pub system_prompt: &'a str,
    pub account: &'a Account,
    pub login: Login,
}

/// Whose CLI and login a call uses. The default is the sidecar's own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Account {
    /// The program that a host named.
    pub cli: Option<String>,
    /// The environment that a host gave.
    pub env: Option<BTreeMap<String, String>>,
    /// The root in which the conversation lies, if the backend's own CLI wrote it.
    pub root: Option<PathBuf>,
}

impl Account {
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
