//! The methods that ask for a model task, or for what one would be shown.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::answer::{Answer, live_block, quoted};
use super::machines;
use crate::actors::messages::{BlockHandle, ListHandles, NameNow};
use crate::actors::supervisor::Actors;
use crate::actors::tasks::{Asked, ProjectLinks, TitleFrom};
use crate::block::Scope;
use crate::machines::ids;
use crate::model::{Lane, purposes};
use crate::protocol::bounded::HostEntries;
use crate::protocol::methods::{
    Activity, GetActivity, MakeContinuedNote, MakeSuggestion, MakeTitle, NameBacklog, NameDispatch,
    NameSubagent, Narrate, Queued, SummariseProject,
};
use crate::protocol::{Generated, Purpose, RpcError};
use crate::redact::Redactor;
use crate::text;
use crate::transcript::hidden;
use serde_json::value::RawValue;

/// How many names one `task.name_backlog` asks for.
const BACKLOG_BATCH: usize = 20;
const LONGEST_CONTEXT_PARSED: usize = 64 << 10;
/// It is published with the narration, and events wait in memory for slow subscribers.
const LONGEST_EVENT_ID: usize = 1000;

/// An empty list means that the host has no translation of its own, so the transcript is used.
fn host_entries(entries: Option<HostEntries>) -> Option<Vec<String>> {
    let HostEntries { mut newest, has_lost_older, .. } =
        entries.filter(|entries| entries.has_items)?;
    if has_lost_older {
        // The turn that they start in may be a hidden one, so it is marked as such.
        newest.push_front(format!("[user] {}{}", hidden::OPENING, hidden::SIGNATURE));
    }
    Some(newest.into())
}

pub async fn activity(actors: &Actors, request: GetActivity) -> Answer<Activity> {
    if ids::is_elsewhere(&request.block) {
        let about = |block| GetActivity { block, entries: None, with_calls: request.with_calls };
        return machines::forward(actors, &request.block, about).await;
    }
    let block = live_block(actors, &request.block).await?;
    let entries = host_entries(request.entries);
    let material = actors.tasks.material(&block).await;
    let digest = material.and_then(|material| match entries.as_deref() {
        None if request.with_calls => material.digest_with_calls(),
        entries => material.digest(entries),
    });
    match digest {
        Ok(digest) => Ok(Activity { digest: Some(digest.text), ending: digest.ending }),
        Err(_) => Ok(Activity::default()),
    }
}

pub async fn title(actors: &Actors, request: MakeTitle) -> Answer<Generated> {
    let block = live_block(actors, &request.block).await?;
    let message = request.user_message.filter(|message| !message.trim().is_empty());
    let from = match (message, host_entries(request.entries)) {
        (Some(message), _) => TitleFrom::NewMessage(message),
        (None, Some(entries)) => TitleFrom::HostEntries(entries),
        (None, None) => TitleFrom::Transcript,
    };
    Ok(actors.tasks.title(&block, from, Asked::by_client(request.generation)).await.into())
}

pub async fn suggest(actors: &Actors, request: MakeSuggestion) -> Answer<Generated> {
    if ids::is_elsewhere(&request.block) {
        let about = |block| MakeSuggestion { block, ..MakeSuggestion::default() };
        return machines::forward(actors, &request.block, about).await;
    }
    let block = live_block(actors, &request.block).await?;
    let asked = Asked::by_client(request.generation);
    Ok(actors.tasks.suggest(&block, host_entries(request.entries), asked).await.into())
}

pub async fn continued_note(actors: &Actors, request: MakeContinuedNote) -> Answer<Generated> {
    if ids::is_elsewhere(&request.block) {
        let about = |block| MakeContinuedNote { block, ..MakeContinuedNote::default() };
        return machines::forward(actors, &request.block, about).await;
    }
    let block = live_block(actors, &request.block).await?;
    let asked = Asked::by_client(request.generation);
    Ok(actors.tasks.continued_note(&block, request.record, asked).await.into())
}

pub async fn narrate(actors: &Actors, request: Narrate) -> Answer<Generated> {
    let block = live_block(actors, &request.block).await?;
    let redactor = actors.services.policy().redactor.clone();
    let action = if request.kind == "background_task" {
        Some(action_in(&request.context, &redactor))
    } else {
        None
    };
    let event = redactor.preview(&request.event, LONGEST_EVENT_ID).into();
    Ok(actors.tasks.narrate(&block, event, action, Asked::by_client(None)).await.into())
}

/// A long object is left as text, which is redacted like any other.
fn action_in(context: &RawValue, redactor: &Redactor) -> String {
    let text = context.get();
    if text.len() > LONGEST_CONTEXT_PARSED && !text.starts_with('"') {
        return text.to_owned();
    }
    match serde_json::from_str(text).unwrap_or_default() {
        Value::String(action) => action,
        Value::Null => String::new(),
        other => redactor.json(other).to_string(),
    }
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum MemberKind {
    Subagent,
    Dispatch,
}

pub async fn name_subagent(actors: &Actors, request: NameSubagent) -> Answer<Generated> {
    name(actors, &request.block, MemberKind::Subagent, &request.subagent).await
}

pub async fn name_dispatch(actors: &Actors, request: NameDispatch) -> Answer<Generated> {
    name(actors, &request.block, MemberKind::Dispatch, &request.dispatch).await
}

async fn name(actors: &Actors, block: &str, kind: MemberKind, id: &str) -> Answer<Generated> {
    let block = live_block(actors, block).await?;
    block.catch_up(Scope::Everything).await?;
    let tracker = block.tracker().await?;
    let found = tracker.conversation().roster.member(id);
    let Some(member) = found.filter(|member| member.is_dispatch == (kind == MemberKind::Dispatch))
    else {
        return Err(RpcError::invalid(format!(
            "unknown {kind} `{}` in block {}",
            quoted(actors, id),
            block.id
        )));
    };
    let request = NameNow { block, key: member.handle.clone(), lane: Lane::Interactive };
    Ok(actors.naming.send(request).await?.into())
}

struct Unnamed {
    first_heard_at: Timestamp,
    request: NameNow,
}

pub async fn name_backlog(actors: &Actors, request: NameBacklog) -> Answer<Queued> {
    let blocks = match request.block {
        Some(id) => vec![live_block(actors, &id).await?],
        None => actors.blocks.send(ListHandles).await?,
    };
    let mut backlog = Vec::new();
    for block in &blocks {
        backlog.extend(unnamed_in(actors, block).await.unwrap_or_default());
    }
    backlog.sort_by_key(|unnamed| Reverse(unnamed.first_heard_at));
    backlog.truncate(BACKLOG_BATCH);
    let queued = backlog.len();
    for unnamed in backlog {
        actors.naming.do_send(unnamed.request);
    }
    Ok(Queued { queued })
}

/// Newest first. It is empty if no model may name them.
async fn unnamed_in(actors: &Actors, block: &Arc<BlockHandle>) -> Answer<Vec<Unnamed>> {
    block.catch_up(Scope::Subagents).await?;
    let tracker = block.tracker().await?;
    let policy = actors.services.policy();
    let is_off = !policy.settings.model.enabled
        || purposes::rules(Purpose::SubagentName).is_off(&policy.settings);
    if is_off || policy.may_send(&tracker.provenance()).is_err() {
        return Ok(Vec::new());
    }
    let unnamed = tracker.unnamed().rev().map(|member| Unnamed {
        first_heard_at: member.first_heard_at,
        request: NameNow {
            block: Arc::clone(block),
            key: member.handle.clone(),
            lane: Lane::Background,
        },
    });
    Ok(unnamed.collect())
}

pub async fn summarise_project(actors: &Actors, request: SummariseProject) -> Answer<Generated> {
    text::check_name("agent", &request.project).map_err(RpcError::invalid)?;
    let links = ProjectLinks {
        history: actors.history.clone().recipient(),
        blocks: actors.blocks.clone().recipient(),
    };
    let result = actors.tasks.summarise_project(request.project, &links).await;
    Ok(result.map_err(RpcError::internal)?.into())
}
