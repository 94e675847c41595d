//! `answer` and `send`: acting on an agent without going to its pane.

use anyhow::Result;
use clap::{ArgGroup, Args};

use super::output;
use super::resolve::resolve;
use crate::client::{Client, ClientError};
use crate::home::Home;
use crate::protocol::methods::{AnswerWait, SendPrompt};

#[derive(Args)]
#[command(group = ArgGroup::new("decision").required(true))]
pub struct Answer {
    /// A block id, a unique prefix of one, or a pane id
    block: String,
    /// Allow it, this once
    #[arg(long, group = "decision")]
    allow: bool,
    /// Refuse it
    #[arg(long, group = "decision")]
    deny: bool,
    /// With --deny: what the agent should do instead
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["allow", "choice"])]
    message: Option<String>,
    /// An option's label or number, or your own words; one for each question
    #[arg(long, value_name = "TEXT", group = "decision", num_args = 1..)]
    choice: Vec<String>,
    /// Answer only the wait with this id, which `show` prints
    #[arg(long, value_name = "ID")]
    wait: Option<String>,
}

#[derive(Args)]
pub struct Send {
    /// A block id, a unique prefix of one, or a pane id
    block: String,
    /// The prompt
    #[arg(allow_hyphen_values = true)]
    text: String,
}

pub fn answer(home: &Home, arguments: Answer) -> Result<()> {
    let mut sidecar = Client::if_running(home)?.ok_or(ClientError::NotRunning)?;
    let block = resolve(home, &arguments.block)?;
    let Answer { allow, deny, message, choice, .. } = arguments;
    let wait = arguments.wait.or(block.wait.map(|wait| wait.id));
    sidecar.request(&AnswerWait {
        block: block.id.clone(),
        wait,
        allow,
        deny,
        message,
        choices: choice,
    })?;
    output::line(&format!("Answered {}", block.id))
}

pub fn send(home: &Home, arguments: Send) -> Result<()> {
    let mut sidecar = Client::if_running(home)?.ok_or(ClientError::NotRunning)?;
    let block = resolve(home, &arguments.block)?.id;
    sidecar.request(&SendPrompt { block: block.clone(), text: arguments.text })?;
    output::line(&format!("Sent to {block}"))
}
