use std::cmp::Reverse;
use std::rc::Rc;

use serde_json::{Value, json};

use super::{Answer, find};
use crate::actors::blocks::Watchers;
use crate::actors::subagent_naming::{self, BACKLOG_BATCH, Name};
use crate::actors::{Hub, tasks};
use crate::block::follow::Scope;
use crate::model::Lane;
use crate::protocol::{Generated, RpcError, params};
use crate::settings::When;
use crate::{redact, text};

pub async fn about_block(hub: &Rc<Hub>, method: &str, params: params::Task) -> Answer<Generated> {
    let (watcher, hub) = (find(hub, &params.block).await?, Rc::clone(hub));
    Ok(match method {
        "task.title" => tasks::title(hub, watcher, params, Lane::Interactive).await,
        "task.suggest" => tasks::suggest(hub, watcher, params, Lane::Interactive).await,
        _ => tasks::continued_note(hub, watcher, params, Lane::Interactive).await,
    })
}

pub async fn narrate(hub: &Rc<Hub>, params: params::Narrate) -> Answer<Generated> {
    let action = (params.kind == "background_task").then(|| match params.context {
        Value::String(text) => text,
        Value::Null => String::new(),
        other => redact::json(other).to_string(),
    });
    Ok(tasks::narrate(
        Rc::clone(hub),
        find(hub, &params.block).await?,
        params.event,
        action,
        Lane::Interactive,
    )
    .await)
}

pub async fn subagent_name(hub: &Rc<Hub>, params: params::SubagentName) -> Answer<Generated> {
    name(hub, &params.block, params.subagent, false).await
}

pub async fn dispatch_name(hub: &Rc<Hub>, params: params::DispatchName) -> Answer<Generated> {
    name(hub, &params.block, params.dispatch, true).await
}

async fn name(hub: &Rc<Hub>, block: &str, id: String, is_dispatch: bool) -> Answer<Generated> {
    let watcher = find(hub, block).await?;
    watcher.refresh(Scope::Everything).await?;
    let unknown = format!(
        "unknown {} `{}` in block {block}",
        if is_dispatch { "dispatch" } else { "subagent" },
        redact::preview(&id, 80)
    );
    let found = watcher.with(move |tracker| {
        tracker
            .member(&id)
            .filter(|member| member.is_dispatch == is_dispatch)
            .map(|member| member.handle.clone())
    });
    let id = found.await?.ok_or_else(|| RpcError::invalid(unknown))?;
    Ok(hub.naming.send(Name(watcher, id, Lane::Interactive)).await?)
}

pub async fn name_backlog(hub: &Rc<Hub>, params: params::Backlog) -> Answer {
    let watchers = match params.block {
        Some(block) => vec![find(hub, &block).await?],
        None => hub.blocks.send(Watchers).await?,
    };
    let mut backlog = Vec::new();
    for watcher in &watchers {
        let settings = hub.settings();
        let _ = watcher.refresh(Scope::Subagents).await;
        let unnamed = watcher.with(move |tracker| {
            let may_name = settings.model.enabled
                && settings.tasks.names != When::Off
                && tracker.kept_from_model(&settings).is_none();
            subagent_naming::unnamed(tracker)
                .filter(|_| may_name)
                .map(|member| (member.heard, member.handle.clone()))
                .collect::<Vec<_>>()
        });
        backlog.extend(
            unnamed
                .await
                .unwrap_or_default()
                .into_iter()
                .rev()
                .map(|(heard, id)| (heard, watcher, id)),
        );
    }
    backlog.sort_by_key(|(heard, ..)| Reverse(*heard));
    backlog.truncate(BACKLOG_BATCH);
    for (_, watcher, id) in &backlog {
        hub.naming.do_send(Name((*watcher).clone(), id.clone(), Lane::Background));
    }
    Ok(json!({"queued": backlog.len()}))
}

pub async fn agent_summary(hub: &Rc<Hub>, params: params::OneAgent) -> Answer<Generated> {
    text::check_name("agent", &params.agent).map_err(RpcError::invalid)?;
    tasks::agent_summary(hub, params.agent).await.map_err(RpcError::internal)
}
