//! The methods that read memory: `memory.search`, `memory.map` and `memory.read`.

use std::path::PathBuf;

use crate::actors::{self, Hub};
use crate::memory::Memory;
use crate::memory::search::browse::NotFound;
use crate::memory::search::lookup;
use crate::policy::Policy;
use crate::protocol::RpcError;
use crate::protocol::memory::{Hits, InProject, Map, MapPage, Read, Search, TextPage};
use crate::text;

pub async fn search(hub: &Hub, params: InProject<Search>) -> Result<Hits, RpcError> {
    look_up(hub, params, lookup::search).await
}

pub async fn map(hub: &Hub, params: InProject<Map>) -> Result<MapPage, RpcError> {
    look_up(hub, params, lookup::map).await
}

pub async fn read(hub: &Hub, params: InProject<Read>) -> Result<TextPage, RpcError> {
    look_up(hub, params, lookup::read).await
}

/// Runs `lookup` off the actors' thread, since it reads the disk and may wait for the index.
async fn look_up<Request: Send + 'static, Found: Send + 'static>(
    hub: &Hub,
    params: InProject<Request>,
    lookup: fn(&Memory, &str, Request) -> anyhow::Result<Found>,
) -> Result<Found, RpcError> {
    let policy = hub.settings.get();
    let memory = Memory::new(&hub.home, &policy.redactor);
    actors::blocking(move || {
        let project = project_of(&policy, params.project.as_deref(), params.cwd)?;
        lookup(&memory, &project, params.request).map_err(rpc_error)
    })
    .await
}

fn project_of(
    policy: &Policy,
    named: Option<&str>,
    cwd: Option<PathBuf>,
) -> Result<String, RpcError> {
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
