//! Makes one call of a backend.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::process::RunningCall;
use super::prompts::{self, Prompt};
use crate::program;
use crate::protocol::Purpose;
use crate::providers::backend::{Account, Failure, Login, OneShotCall, Reply, Trouble};
use crate::redact::Redactor;
use crate::settings::{Model, Settings};
use crate::sources::backends;

/// The CLI for an account's calls: the one that its host named, else the one in the settings.
pub fn find_program(account: &Account, model: &Model) -> Result<PathBuf, Failure> {
    let backend = account.backend.about();
    let command =
        account.cli.as_deref().map_or_else(|| backends::program_of(account.backend, model), Ok)?;
    let mut search_path = account.variable("PATH").unwrap_or_default();
    for folder in backend.install_folders {
        search_path += &format!(":{folder}");
    }
    program::find(command, &search_path).ok_or_else(|| {
        let setting = if account.backend.program(model).is_some() { "run" } else { "command" };
        let message = format!(
            "the CLI `{command}` was not found; install {}, correct model.{setting}, or set model.enabled = false",
            backend.title
        );
        Failure::new(Trouble::NoCli, message)
    })
}

pub struct Invocation {
    pub settings: Arc<Settings>,
    pub purpose: Purpose,
    pub prompt: Prompt,
    pub account: Account,
    pub login: Login,
    /// Empty and private.
    pub folder: PathBuf,
    /// For the backend's own files. No other call has it, and it does not exist yet.
    pub scratch: PathBuf,
    /// They would tie the call to the pane in which the sidecar was started.
    pub pane_variables: Vec<&'static str>,
    pub timeout: Duration,
    pub redactor: Redactor,
}

pub async fn run(program: &Path, invocation: &Invocation, cancel: &CancellationToken) -> Reply {
    let run = Run { program, invocation, cancel, deadline: Instant::now() + invocation.timeout };
    let reply = run.ask().await;
    let scratch = invocation.scratch.clone();
    // Most backends have made no such folder.
    let _ = spawn_blocking(move || std::fs::remove_dir_all(scratch)).await;
    reply.unwrap_or_else(|failure| Reply::failure(failure.trouble, failure.message))
}

struct Run<'a> {
    program: &'a Path,
    invocation: &'a Invocation,
    cancel: &'a CancellationToken,
    deadline: Instant,
}

impl Run<'_> {
    async fn ask(&self) -> Result<Reply, Failure> {
        let Invocation { account, prompt, redactor, .. } = self.invocation;
        let backend = account.backend;
        let mut learned = Vec::new();
        let inquiry = self.command(move |command, call| backend.configure_inquiry(command, call));
        if let (command, true) = inquiry.await? {
            learned = self.exchange(command, "").await?.stdout;
        }
        let call = self.command(move |command, call| backend.configure(command, call, &learned));
        let (command, ()) = call.await?;
        let input = backend.input(prompts::SYSTEM, prompt.render(redactor));
        let output = self.exchange(command, &input).await?;
        Ok(backend.read_reply(&input, &output, redactor))
    }

    /// A backend may read and write files as it words a command, so that is done on another thread.
    async fn command<T: Send + 'static>(
        &self,
        configure: impl FnOnce(&mut Command, &OneShotCall) -> Result<T> + Send + 'static,
    ) -> Result<(Command, T), Failure> {
        let invocation = self.invocation;
        let mut command = Command::new(self.program);
        let settings = Arc::clone(&invocation.settings);
        let account = invocation.account.clone();
        let scratch = invocation.scratch.clone();
        let login = invocation.login;
        let configured = spawn_blocking(move || {
            let call = OneShotCall {
                settings: &settings.model,
                system_prompt: prompts::SYSTEM,
                account: &account,
                login,
                scratch: &scratch,
            };
            configure(&mut command, &call).map(|answer| (command, answer))
        });
        let configured = configured.await.unwrap_or_else(|error| Err(error.into()));
        let (mut command, answer) =
            configured.map_err(|error| Failure::new(Trouble::Other, format!("{error:#}")))?;
        for name in &invocation.pane_variables {
            command.env_remove(name);
        }
        command.env("PANEWISE_TASK", invocation.purpose.as_str());
        command.env("PWD", &invocation.folder).current_dir(&invocation.folder);
        Ok((command, answer))
    }

    async fn exchange(&self, command: Command, input: &str) -> Result<Output, Failure> {
        let mut call = RunningCall::start(command.into()).map_err(|error| {
            let message = format!("cannot start {}: {error}", self.program.display());
            Failure::new(Trouble::Other, message)
        })?;
        let output = tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(Failure::new(Trouble::Cancelled, "cancelled")),
            () = sleep_until(self.deadline) => {
                let message = format!("the CLI did not answer within {:?}", self.invocation.timeout);
                Err(Failure::new(Trouble::Timeout, message))
            }
            output = call.exchange(input) => {
                output.map_err(|error| Failure::new(Trouble::Other, error.to_string()))
            }
        };
        call.end().await;
        output
    }
}
