//! The methods by which a hook waits beside its dialog for the user's answer.

use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};

use super::answer::{Answer, live_block};
use crate::actors::messages::FindBlock;
use crate::actors::supervisor::Actors;
use crate::block::Edit;
use crate::platform::Process;
use crate::protocol::RpcError;
use crate::protocol::methods::{AwaitAnswer, AwaitDialog, DialogShown, HookAnswer};

/// The hook gives up by itself a little later.
const TIME_FOR_DIALOG: Duration = Duration::from_millis(700);
const DIALOG_CHECK_INTERVAL: Duration = Duration::from_millis(15);
/// Nothing ends a hook when the user answers in the pane, so it is ended from here.
const END_CHECK_INTERVAL: Duration = Duration::from_millis(400);

pub async fn await_dialog(actors: &Actors, request: AwaitDialog) -> Answer<DialogShown> {
    let deadline = Instant::now() + TIME_FOR_DIALOG;
    while actors.services.policy().settings.answers.enabled && Instant::now() < deadline {
        if let Some(block) = actors.blocks.send(FindBlock { id: request.session.clone() }).await? {
            let tracker = block.tracker().await?;
            if tracker.shows_dialog_of_hook(request.at) && tracker.pending_request().is_some() {
                return Ok(DialogShown { wait: tracker.wait().map(|wait| wait.id) });
            }
        }
        sleep(DIALOG_CHECK_INTERVAL).await;
    }
    Ok(DialogShown { wait: None })
}

pub async fn await_answer(actors: &Actors, request: AwaitAnswer) -> Answer<HookAnswer> {
    let block = live_block(actors, &request.session).await?;
    let process =
        Process::find(request.pid).ok_or_else(|| RpcError::invalid("there is no such process"))?;
    let mut answer = actors.answers.add_hook(&request.wait, process);
    let is_this_wait = async || {
        block
            .tracker()
            .await
            .is_ok_and(|tracker| tracker.wait().is_some_and(|wait| wait.id == request.wait))
    };
    let _ = block.edit(Edit::HookWaits(Some(request.wait.clone()))).await;
    let decision = loop {
        match timeout(END_CHECK_INTERVAL, &mut answer).await {
            Ok(decision) => break decision.ok(),
            Err(_) if process.is_alive() && is_this_wait().await => {}
            Err(_) => break None,
        }
    };
    actors.answers.remove_hook(&request.wait);
    if decision.is_none() && is_this_wait().await {
        let _ = block.edit(Edit::HookWaits(None)).await;
    }
    Ok(HookAnswer { decision })
}
