//! The methods by which a person acts on an agent: answering its wait, and giving it a prompt.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::answer::{Answer, live_block};
use super::machines;
use crate::actors::supervisor::Actors;
use crate::block::{Channel, Edit, Scope, Tracker, decision};
use crate::conversation::request::RedactedRequest;
use crate::machines::ids;
use crate::policy::Policy;
use crate::protocol::method::Done;
use crate::protocol::methods::{AnswerWait, SelectBlock, Selected, SendPrompt};
use crate::protocol::{Decision, Request, RpcError, State};
use crate::providers::registry::Daemon;
use crate::{clock, hosts, providers};

const LONGEST_PROMPT_BYTES: usize = 100 << 10;
const UNDER_WAY: &str = "another answer or prompt is on its way to that block";

pub async fn answer(actors: &Actors, request: AnswerWait) -> Answer<Done> {
    if ids::is_elsewhere(&request.block) {
        return machines::answer(actors, request).await;
    }
    let block = live_block(actors, &request.block).await?;
    let _turn = actors.answers.take_turn(&block.id).ok_or_else(|| RpcError::invalid(UNDER_WAY))?;
    block.catch_up(Scope::Transcript).await?;
    let tracker = block.tracker().await?;
    let Checked { wait, channel, decision } =
        check(&request, &tracker).map_err(RpcError::invalid)?;
    let kind = decision.name();
    if channel == Channel::Hook {
        if !actors.answers.give_to_hook(&wait, decision) {
            return Err(RpcError::invalid("its hook has just stopped waiting; try again"));
        }
    } else {
        let policy = actors.services.policy();
        on_own_thread(move || deliver(&tracker, channel, &decision, &policy)).await?;
    }
    tracing::info!(block = block.id, wait, answer = kind, by = ?channel, "answered");
    let _ = block.edit(Edit::Answered(wait)).await;
    Ok(Done {})
}

struct Checked {
    wait: String,
    channel: Channel,
    decision: Decision,
}

fn check(request: &AnswerWait, tracker: &Tracker) -> Result<Checked> {
    let wait = tracker.wait().context("that block is not waiting")?;
    ensure!(
        request.wait.as_ref().is_none_or(|id| *id == wait.id),
        "that wait is over, and the block now waits for something else"
    );
    ensure!(!tracker.is_asking_in_words(), "it asks in words, so answer with `panewise send`");
    let channel = tracker
        .channel(&wait.id)
        .context("that wait has had its answer, or can be answered only in its pane")?;
    Ok(Checked { decision: decision::of(request, &wait)?, wait: wait.id, channel })
}

fn deliver(
    tracker: &Tracker,
    channel: Channel,
    decision: &Decision,
    policy: &Policy,
) -> Result<()> {
    let seen = tracker.pending_request().context("that wait is over")?;
    if channel == Channel::Key {
        return hosts::pane_of(&tracker.view(clock::now(), policy))?.answer(
            seen,
            decision,
            &policy.redactor,
        );
    }
    let is_expected = |pending: &Request| {
        let pending = RedactedRequest::new(pending, &policy.redactor);
        let pending = pending.get();
        // Of some requests the daemon gives only the tool.
        let is_same = if pending.detail.is_empty() {
            pending.tool == seen.tool
        } else {
            pending.detail == seen.detail
        };
        pending.kind == seen.kind && is_same
    };
    let (daemon, root) = daemon_of(tracker)?;
    daemon.answer(&root, &tracker.spec().id, &is_expected, decision)
}

pub async fn send(actors: &Actors, request: SendPrompt) -> Answer<Done> {
    if ids::is_elsewhere(&request.block) {
        return machines::send(actors, request).await;
    }
    let block = live_block(actors, &request.block).await?;
    let _turn = actors.answers.take_turn(&block.id).ok_or_else(|| RpcError::invalid(UNDER_WAY))?;
    block.catch_up(Scope::Transcript).await?;
    let tracker: Arc<Tracker> = block.tracker().await?;
    let policy = actors.services.policy();
    let progress_of = |tracker: &Tracker| {
        let view = tracker.view(clock::now(), &actors.services.policy());
        (view.last_prompt, view.last_activity)
    };
    let before = progress_of(&tracker);
    on_own_thread(move || send_to(&tracker, &request.text, &policy)).await?;
    tracing::info!(block = block.id, "sent a prompt");
    // A quick turn may be over already, and nobody has seen its result.
    if block.tracker().await.is_ok_and(|tracker| progress_of(&tracker) == before) {
        let _ = block.edit(Edit::UserTyped).await;
    }
    Ok(Done {})
}

fn send_to(tracker: &Tracker, text: &str, policy: &Policy) -> Result<()> {
    ensure!(!text.trim().is_empty(), "the text is empty");
    ensure!(
        text.len() <= LONGEST_PROMPT_BYTES,
        "the text is longer than {} KiB",
        LONGEST_PROMPT_BYTES >> 10
    );
    match tracker.state() {
        State::Idle | State::Failed => {}
        State::Waiting if tracker.is_asking_in_words() => {}
        State::Waiting => bail!("that block is at a dialog; answer it first"),
        state => bail!("that block is {state}, and only an idle one takes a prompt"),
    }
    let block = tracker.view(clock::now(), policy);
    let pane = hosts::pane_of(&block);
    // A slash command or a `!` line is the terminal's to run, and the daemon would send it to the model.
    if !tracker.has_daemon() || text.starts_with(['/', '!']) {
        return pane?.send(text);
    }
    if let Ok(pane) = pane {
        pane.check_takes_prompt()?;
    }
    let (daemon, root) = daemon_of(tracker)?;
    daemon.send(&root, &block.id, text)
}

pub async fn select(actors: &Actors, request: SelectBlock) -> Answer<Selected> {
    if ids::is_elsewhere(&request.block) {
        return machines::select(actors, &request.block).await;
    }
    let block = live_block(actors, &request.block).await?;
    let view = block.tracker().await?.view(clock::now(), &actors.services.policy());
    let attach = on_own_thread(move || {
        let pane = hosts::pane_of(&view)?;
        pane.host.go_to(&pane.place)?;
        // Wherever the sidecar's own terminal is, the caller's may be elsewhere.
        Ok(pane.host.attach_command(&pane.place))
    });
    let attach = attach.await?;
    let _ = block.edit(Edit::MarkSeen).await;
    Ok(Selected { attach })
}

fn daemon_of(tracker: &Tracker) -> Result<(&'static dyn Daemon, PathBuf)> {
    let daemon =
        tracker.provider().and_then(providers::named).and_then(|provider| provider.daemon());
    daemon.zip(tracker.spec().root.clone()).context("no daemon runs that block")
}

/// This work waits for other programs, so it is kept off the threads that states depend on.
async fn on_own_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Answer<T> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::Builder::new().spawn(move || sender.send(work())).map_err(RpcError::internal)?;
    receiver.await.map_err(RpcError::internal)?.map_err(RpcError::invalid)
}
