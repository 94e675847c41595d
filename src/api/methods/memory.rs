//! The methods that read memory: search, map, read, log, why, and the fallback for hosts.

use std::path::PathBuf;

use super::answer::{Answer, live_block};
use crate::actors::messages::CatchUpIndex;
use crate::actors::supervisor::Actors;
use crate::block::Scope;
use crate::memory::Memory;
use crate::memory::delivery::fallback::{self, FallbackRequest};
use crate::memory::index::keeping;
use crate::memory::search::browse::NotFound;
use crate::memory::search::{log, lookup, why};
use crate::policy::{Policy, UNKNOWN_PROJECT};
use crate::protocol::RpcError;
use crate::protocol::knowledge::{FileHistory, GetLog, Log, Why};
use crate::protocol::memory::{
    Hits, InProject, IndexState, MakeIndexCurrent, Map, MapPage, Read, Recall, Search, TextPage,
};
use crate::protocol::methods::{Fallback, GetFallback};
use crate::text;

pub async fn search(actors: &Actors, params: InProject<Search>) -> Answer<Hits> {
    look_up(actors, params, lookup::search).await
}

pub async fn recall(actors: &Actors, request: Recall) -> Answer<Hits> {
    let project = Some(request.project.clone().unwrap_or(UNKNOWN_PROJECT.into()));
    look_up(actors, InProject { project, cwd: None, request }, lookup::search_everywhere).await
}

pub async fn map(actors: &Actors, params: InProject<Map>) -> Answer<MapPage> {
    look_up(actors, params, lookup::map).await
}

pub async fn read(actors: &Actors, params: InProject<Read>) -> Answer<TextPage> {
    look_up(actors, params, lookup::read).await
}

pub async fn log(actors: &Actors, params: InProject<GetLog>) -> Answer<Log> {
    look_up(actors, params, |memory, project, request| {
        log::of_project(memory, project, request.since)
    })
    .await
}

pub async fn why(actors: &Actors, params: InProject<Why>) -> Answer<FileHistory> {
    if params.request.file.as_os_str().is_empty() {
        return Err(RpcError::invalid("give `file`"));
    }
    let folder = params.cwd.clone().filter(|folder| folder.is_absolute());
    look_up(actors, params, move |memory, project, request| {
        why::history(memory, project, folder.as_deref(), &request)
    })
    .await
}

pub async fn current(actors: &Actors, request: MakeIndexCurrent) -> Answer<IndexState> {
    Ok(IndexState { current: catch_up_index(actors, Some(request.index)).await })
}

async fn catch_up_index(actors: &Actors, identity: Option<String>) -> bool {
    let answer = actors.index_keeper.send(CatchUpIndex { identity }).timeout(keeping::LONGEST_WAIT);
    answer.await.unwrap_or(false)
}

/// Runs `lookup` off the actors' thread, since it reads the disk and may wait for the index.
async fn look_up<Request: Send + 'static, Found: Send + 'static>(
    actors: &Actors,
    params: InProject<Request>,
    lookup: impl FnOnce(&Memory, &str, Request) -> anyhow::Result<Found> + Send + 'static,
) -> Answer<Found> {
    let is_current = catch_up_index(actors, None).await;
    actors
        .services
        .in_memory(move |memory, _, policy| {
            let project = project_of(policy, params.project.as_deref(), params.cwd)?;
            let memory = if is_current { &memory.clone().with_current_index() } else { memory };
            lookup(memory, &project, params.request).map_err(rpc_error)
        })
        .await
}

fn project_of(policy: &Policy, named: Option<&str>, cwd: Option<PathBuf>) -> Answer<String> {
    let folder = cwd.unwrap_or_default();
    // A relative folder would be taken from the sidecar's own, and not from the caller's.
    if named.is_none() && !folder.is_absolute() {
        return Err(RpcError::invalid("give `agent`, or an absolute `cwd`"));
    }
    let project = policy.project_of_caller(named, &folder);
    text::check_name("project", &project).map_err(RpcError::invalid)?;
    Ok(project)
}

fn rpc_error(error: anyhow::Error) -> RpcError {
    if error.is::<NotFound>() { RpcError::invalid(error) } else { RpcError::internal(error) }
}

pub async fn fallback(actors: &Actors, request: GetFallback) -> Answer<Fallback> {
    let Ok(reason) = request.reason.parse() else {
        return Err(RpcError::invalid("`reason` is `compaction` or `fresh_session`"));
    };
    let block = live_block(actors, &request.block).await?;
    block.catch_up(Scope::Subagents).await?;
    let tracker = block.tracker().await?;
    let composed = actors.services.in_memory(move |memory, store, policy| {
        let request = FallbackRequest {
            block: &request.block,
            reason,
            spec: tracker.spec(),
            project: tracker.project(),
            provider: tracker.provider(),
            session: tracker.session(),
            folder: tracker.project_folder(),
        };
        fallback::for_block(memory, store, policy, &request)
    });
    Ok(composed.await)
}
