//! `doctor`'s check that the model can be reached, and of who pays.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::cli::scratch::ScratchHome;
use crate::client::Client;
use crate::home::{self, Home};
use crate::protocol::methods::{CloseBlock, MakeTitle, OpenBlock};
use crate::providers;
use crate::providers::backend::{Account, LoginState};
use crate::settings::{Model, Settings};

/// Makes no call.
pub fn check(account: &Account, model: &Model) -> Result<String> {
    let program = find_program(account, model)?;
    let login = account.backend.login(account, model.api_key, LoginState::Unknown);
    let payer = account.backend.describe_login(account, login);
    Ok(format!("{}, paid by {payer}; --call tries it", home::shown(&program)))
}

/// `table` is a source whose conversations go to `account`.
pub fn check_by_calling(
    home: &Home,
    table: &str,
    account: &Account,
    settings: &Settings,
) -> Result<String> {
    let program = find_program(account, &settings.model)?;
    let ask = |home: &Home| ask_for_a_title(home, table);
    // A running sidecar may have another environment than this shell, and it is the one that counts.
    let payer = if Client::if_running(home)?.is_some() {
        ask(home)?
    } else {
        ScratchHome::create(table, settings)?.with_sidecar(ask)?
    };
    Ok(format!("{} answered, paid by {payer}", home::shown(&program)))
}

fn find_program(account: &Account, model: &Model) -> Result<PathBuf> {
    crate::model::find_program(account, model).map_err(|failure| anyhow::anyhow!(failure.message))
}

/// Has the home's sidecar title a block that is opened for the purpose. Returns who paid.
fn ask_for_a_title(home: &Home, table: &str) -> Result<String> {
    // This client has no timeout, since the call may have to queue.
    let mut client = Client::connect_to(home.socket())?;
    let block = format!("doctor-{}", std::process::id());
    let format = providers::named(table).and_then(|provider| provider.formats().first());
    let format = format.map(|format| format.name.to_owned());
    client.request(&OpenBlock { block: block.clone(), format, ..OpenBlock::default() })?;
    let answer = client.request(&MakeTitle {
        block: block.clone(),
        user_message: Some("Check that panewise can reach the model".into()),
        ..MakeTitle::default()
    });
    // The block is closed even if the request failed.
    client.request(&CloseBlock { block })?;

    let generated = answer?;
    if !generated.outcome.is_finished_attempt() {
        bail!("a call ended as {}: {}", generated.outcome, generated.reason.unwrap_or_default());
    }
    Ok(client.status()?.login)
}
