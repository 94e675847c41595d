//! The methods by which hooks report.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::answer::Answer;
use crate::actors::hook_order::Arrival;
use crate::actors::messages::{HookHeard, Publish, Sweep};
use crate::actors::supervisor::Actors;
use crate::block::{HookReport, Signal, Wait, WaitChange};
use crate::conversation::PREVIEW_CHARS;
use crate::conversation::request::RedactedRequest;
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

/// A state does not wait longer than this for a locked `state.db`.
const TIME_TO_LEARN: Duration = Duration::from_millis(50);
/// Events wait in memory for slow subscribers, so what a client puts in one is kept short.
const LONGEST_WORD: usize = 200;
const MOST_ITEMS_PUBLISHED: usize = 200;
const TURN_FAILED: &str = "StopFailure";

pub async fn event(actors: &Actors, event: HookEvent) -> Answer<Done> {
    text::check_name("session", &event.session).map_err(RpcError::invalid)?;
    let provider = providers::named(&event.provider)
        .ok_or_else(|| RpcError::invalid("there is no such provider"))?;
    if !actors.services.policy().may_follow(provider.name(), event.cwd.as_deref()) {
        return Ok(Done {});
    }
    // The lock is fair, so events are handed on in the order in which they were read.
    let mut order = actors.hook_order.lock().await;
    let now = clock::now();
    let at = event.at.map_or(now, |at| at.min(now));
    let arrival = order.note(&event.session, at, now);
    // A session that is still being written ends with its process, so that its last turn is whole.
    let is_end_doubtful = arrival == Arrival::Overtaken || provider.writes_after_session_end();
    if event.event == HookEvent::SESSION_END && is_end_doubtful {
        return Ok(Done {});
    }
    let place =
        Place::from_parts(event.server.clone(), event.pane.clone()).filter(hosts::is_valid_place);
    let heard = Heard { event, provider, place: place.clone(), at, arrival };
    let mut message = actors.services.on_disk(move |_, policy| heard.into_message(policy)).await;

    let root = message.session.root.clone();
    let mut learning = actix::spawn(
        actors.services.writing(move |store, policy| learn(&root, place.as_ref(), store, policy)),
    );
    let learned_in_time = tokio::time::timeout(TIME_TO_LEARN, &mut learning).await;
    message.has_new_root = matches!(learned_in_time, Ok(Ok(Ok(RootIs::New))));
    actors.blocks.send(message).await?;
    drop(order);

    let learned = match learned_in_time {
        Ok(learned) => learned,
        Err(_) => {
            let learned = learning.await;
            if matches!(learned, Ok(Ok(RootIs::New))) {
                actors.blocks.do_send(Sweep::Thorough);
            }
            learned
        }
    };
    learned.map_err(RpcError::internal)?.map_err(RpcError::internal)?;
    Ok(Done {})
}

enum RootIs {
    Known,
    New,
}

/// Remembers the root and the host's server that an event reveals.
fn learn(root: &Root, place: Option<&Place>, store: &Store, policy: &Policy) -> Result<RootIs> {
    if let Some(place) = place {
        hosts::learn_server(place, store)?;
    }
    let is_known =
        folders::roots(&policy.settings, store)?.iter().any(|known| known.path == root.path);
    if is_known || !root.path.is_dir() {
        return Ok(RootIs::Known);
    }
    store.learn_root(root.provider.name(), &root.path)?;
    Ok(RootIs::New)
}

struct Heard {
    event: HookEvent,
    provider: &'static dyn Provider,
    place: Option<Place>,
    at: Timestamp,
    arrival: Arrival,
}

impl Heard {
    /// Says what the event means for its block. It reads the registry and the process table.
    fn into_message(self, policy: &Policy) -> HookHeard {
        let Self { event, provider, place, at, arrival } = self;
        let wait = match arrival {
            Arrival::InOrder => wait_change(&event, policy),
            Arrival::Overtaken => WaitChange::Unchanged,
        };
        let transcript = event.transcript.filter(|path| path.is_absolute());
        let root = root_of(provider, transcript.as_deref(), event.config_dir.as_deref());
        // Where the registry knows the process, it also knows which session the process has now.
        let is_registered = |pid: &u32| {
            provider.registry().is_some_and(|registry| registry.has_process(&root, *pid))
        };
        // A daemon has the environment of the pane that happened to start it, whoever it serves.
        let is_from_daemon = event.pid.is_some_and(|pid| providers::is_under_daemon(provider, pid));
        let place = if is_from_daemon { None } else { place };
        let process =
            event.pid.filter(|pid| !is_from_daemon && !is_registered(pid)).and_then(Process::find);
        let source = event.source.as_deref();
        let signal = if event.event == HookEvent::SESSION_END {
            Signal::ProcessEnded
        } else {
            let resumes = matches!(source, Some("resume" | "fork"));
            let ends_turn = event.event == TURN_FAILED && arrival == Arrival::InOrder;
            let context_window = event.context_window.filter(|tokens| *tokens > 0);
            Signal::Hook(Box::new(HookReport {
                at,
                process,
                place,
                wait,
                resumes,
                ends_turn,
                context_window,
            }))
        };
        HookHeard {
            moved_process: if matches!(source, Some("clear" | "resume")) { process } else { None },
            session: FoundSession::new(
                event.session,
                Root { provider, path: root },
                transcript.map(Location::File),
            ),
            cwd: event.cwd,
            signal,
            has_new_root: false,
            is_from_daemon,
        }
    }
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
            let is_excluded = event.cwd.as_deref().is_some_and(|cwd| policy.is_excluded(cwd));
            let asking = if is_excluded { None } else { event.asking.as_ref() };
            let asking = asking.map(|asking| policy.redactor.preview(asking, PREVIEW_CHARS));
            let request = if is_excluded { None } else { event.request.as_ref() };
            let request = request.map(|request| RedactedRequest::new(request, &policy.redactor));
            WaitChange::Begins(Wait { reason, asking, request, heard_at: clock::now() })
        }
        None if event.event == HookEvent::REMINDER => WaitChange::Unchanged,
        None => WaitChange::Ends,
    }
}

pub async fn delivered(actors: &Actors, notice: HookDelivered) -> Answer<Done> {
    let HookDelivered { parts, tokens, mut items, .. } = notice;
    let redactor = &actors.services.policy().redactor;
    let shortened = |text: &str| String::from(redactor.preview(text, LONGEST_WORD));
    let session = shortened(&notice.session);
    let project = shortened(&notice.project);
    let source = shortened(&notice.source);
    items.truncate(MOST_ITEMS_PUBLISHED);
    for item in &mut items {
        item.name = shortened(&item.name);
    }
    actors.delivered_tokens.set(actors.delivered_tokens.get().saturating_add(tokens));
    tracing::info!(session, source, parts, tokens, "memory delivered");
    let event = Event::MemoryDelivered { session, agent: project, source, parts, tokens, items };
    // A Publisher that restarts tells its subscribers of the loss itself.
    let _ = actors.publisher.send(Publish { event }).await;
    Ok(Done {})
}
