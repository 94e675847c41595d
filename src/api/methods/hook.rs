//! The methods by which hooks report.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use super::answer::Answer;
use crate::actors::messages::{HookHeard, Publish};
use crate::actors::supervisor::Actors;
use crate::block::{HookReport, Signal, Wait, WaitChange};
use crate::conversation::PREVIEW_CHARS;
use crate::platform::Process;
use crate::policy::Policy;
use crate::protocol::method::Done;
use crate::protocol::methods::{HookDelivered, HookEvent};
use crate::protocol::{Event, Place, RpcError};
use crate::providers::{self, Provider};
use crate::sources::folders::{self, FoundSession, Root};
use crate::store::Store;
use crate::transcript::Location;
use crate::{clock, hosts, text};

pub async fn event(actors: &Actors, event: HookEvent) -> Answer<Done> {
    text::check_name("session", &event.session).map_err(RpcError::invalid)?;
    let provider = providers::named(&event.provider)
        .ok_or_else(|| RpcError::invalid("there is no such provider"))?;
    if !actors.services.policy().may_follow(provider.name(), event.cwd.as_deref()) {
        return Ok(Done {});
    }
    let at = clock::now();
    let heard =
        actors.services.on_disk(move |store, policy| take_in(event, provider, at, store, policy));
    actors.blocks.send(heard.await.map_err(RpcError::internal)?).await?;
    Ok(Done {})
}

/// Remembers the root and the host's server that the event reveals, and says what it means for its block.
fn take_in(
    event: HookEvent,
    provider: &'static dyn Provider,
    at: Timestamp,
    store: &Store,
    policy: &Policy,
) -> Result<HookHeard> {
    let transcript = event.transcript.clone().filter(|path| path.is_absolute());
    let root = root_of(provider, transcript.as_deref(), event.config_dir.as_deref());
    let has_new_root = root.is_dir()
        && folders::roots(&policy.settings, store)?.iter().all(|known| known.path != root);
    if has_new_root {
        store.learn_root(provider.name(), &root)?;
    }
    let place =
        Place::from_parts(event.server.clone(), event.pane.clone()).filter(hosts::is_valid_place);
    if let Some(place) = &place {
        hosts::learn_server(place, store)?;
    }

    // Where the registry knows the process, it also knows which session the process has now.
    let is_registered =
        |pid: &u32| provider.registry().is_some_and(|registry| registry.has_process(&root, *pid));
    let process = event.pid.filter(|pid| !is_registered(pid)).and_then(Process::find);
    let source = event.source.as_deref();
    let signal = if event.event == HookEvent::SESSION_END {
        Signal::ProcessEnded
    } else {
        let resumes = matches!(source, Some("resume" | "fork"));
        Signal::Hook(Box::new(HookReport {
            at,
            process,
            place,
            wait: wait_change(&event, policy),
            resumes,
        }))
    };
    Ok(HookHeard {
        moved_process: if source == Some("clear") { process } else { None },
        session: FoundSession::new(
            event.session,
            Root { provider, path: root },
            transcript.map(Location::File),
        ),
        cwd: event.cwd,
        signal,
        has_new_root,
    })
}

fn root_of(
    provider: &dyn Provider,
    transcript: Option<&Path>,
    config_dir: Option<&Path>,
) -> PathBuf {
    let of_transcript = transcript.and_then(|path| provider.sessions().root_of(path));
    let reported = of_transcript.or(config_dir.filter(|folder| folder.is_absolute()));
    reported.map(Path::to_owned).or_else(|| provider.usual_root()).unwrap_or_default()
}

fn wait_change(event: &HookEvent, policy: &Policy) -> WaitChange {
    match event.waiting_for {
        Some(reason) => {
            let asking =
                event.asking.as_ref().map(|asking| policy.redactor.preview(asking, PREVIEW_CHARS));
            WaitChange::Begins(Wait { reason, asking })
        }
        None if event.event == HookEvent::REMINDER => WaitChange::Unchanged,
        None => WaitChange::Ends,
    }
}

pub async fn delivered(actors: &Actors, notice: HookDelivered) -> Answer<Done> {
    let HookDelivered { session, project, source, parts, tokens, items } = notice;
    actors.delivered_tokens.set(actors.delivered_tokens.get().saturating_add(tokens));
    tracing::info!(session, source, parts, tokens, "memory delivered");
    let event = Event::MemoryDelivered { session, agent: project, source, parts, tokens, items };
    // A Publisher that restarts tells its subscribers of the loss itself.
    let _ = actors.publisher.send(Publish { event }).await;
    Ok(Done {})
}
