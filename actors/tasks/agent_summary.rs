//! A line about an agent whose history has no prompt to show.

use std::rc::Rc;

use anyhow::Result;
use futures_util::future::join_all;

use super::request::{View, call_for, submit};
use crate::actors::Hub;
use crate::actors::admission::Call;
use crate::actors::blocks::Watchers;
use crate::actors::history_memo::Newest;
use crate::block::follow::{Follower, Scope};
use crate::block::history::Summary;
use crate::block::tracker::{Secrecy, Tracker};
use crate::model::{Key, Lane, Ticket, prompts};
use crate::protocol::{Generated, HistoryStatus, Outcome, Purpose};
use crate::sources::Spec;
use crate::store::Topic;
use crate::text;

pub async fn agent_summary(hub: &Rc<Hub>, agent: String) -> Result<Generated> {
    let ticket = Ticket {
        key: Key { purpose: Purpose::AgentSummary, entity: agent.clone() },
        owner: format!("agent {agent}"),
        lane: Lane::Interactive,
        generation: None,
    };
    let (history, spec) = hub.history.send(Newest(agent.clone())).await??;
    let prepared = match spec {
        _ if history.status == HistoryStatus::Failed => {
            Err(Generated::because(Outcome::Failed, history.reason.unwrap_or_default()))
        }
        _ if history.last_prompt.is_some() => {
            Err(Generated::because(Outcome::Gated, "its history has a prompt to show"))
        }
        Some(spec) => prepare(hub, &agent, spec).await?,
        None => Err(Generated::bare(Outcome::Empty)),
    };
    let digest = prepared.as_ref().ok().map(|(_, digest)| digest.clone());
    let generated = submit(hub, ticket, prepared.map(|(call, _)| call)).await;
    if let Some((text, digest)) = generated.text.clone().zip(digest) {
        let summary = serde_json::to_string(&Summary { text, digest })?;
        hub.on_disk(move |store, _| store.set_fact(Topic::AgentSummary, &agent, Some(&summary)))
            .await?;
    }
    Ok(generated)
}

/// The call, and the hash of the digest in it.
async fn prepare(
    hub: &Rc<Hub>,
    agent: &str,
    spec: Spec,
) -> Result<Result<(Call, String), Generated>> {
    let watchers = hub.blocks.send(Watchers).await?;
    let owned = |watcher: &crate::actors::block_watcher::Watcher| {
        let (watcher, agent) = (watcher.clone(), agent.to_owned());
        async move {
            watcher
                .with(move |tracker| {
                    (tracker.agent() == Some(&agent)).then(|| tracker.spec().transcript.clone())
                })
                .await
                .ok()
                .flatten()
        }
    };
    let transcripts = join_all(watchers.iter().map(owned)).await;
    let open = watchers
        .iter()
        .zip(transcripts)
        .filter_map(|(watcher, transcript)| Some((transcript? == spec.transcript, watcher)))
        .max_by_key(|(is_newest, _)| *is_newest);
    let view = match open {
        Some((_, watcher)) => View::of(hub, watcher).await.ok(),
        None => None,
    };
    // An open block lends its host's CLI and env. With none, nothing is borrowed.
    let lender = view.as_ref().map(|view| view.tracker.spec().clone()).unwrap_or_default();
    let (spec, agent) = (
        Spec {
            provider: spec.provider.or(lender.provider),
            cwd: spec.cwd.or(lender.cwd),
            cli: lender.cli,
            env: lender.env,
            needs_env: lender.needs_env,
            ..spec
        },
        agent.to_owned(),
    );
    let (tracker, known) = hub
        .on_disk(move |store, settings| {
            let mut tracker = Tracker::of(spec);
            tracker.absorb(Tracker::fetch(
                &tracker.saved,
                &mut Follower::default(),
                Scope::Transcript,
                store,
                settings,
            ));
            Summary::of(&agent, store).map(|known| (tracker, known))
        })
        .await?;
    let view = View { tracker, secrecy: view.map_or(Secrecy::None, |view| view.secrecy) };
    Ok(view.digest(None).and_then(|(digest, _)| {
        let hash = text::hash(&digest, 16);
        match known.filter(|known| known.digest == hash) {
            Some(known) => Err(Generated::cached(known.text)),
            None => Ok((
                call_for(
                    hub,
                    Purpose::AgentSummary,
                    &view.tracker,
                    prompts::agent_summary(&digest),
                )?,
                hash,
            )),
        }
    }))
}
