//! What each method does. `docs/api.md` describes them.

mod block;
#[cfg(debug_assertions)]
mod fault;
mod hook;
mod memory;
mod status;
mod task;

use std::rc::Rc;

use actix::MailboxError;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::actors::Hub;
use crate::actors::block_watcher::Watcher;
use crate::actors::blocks::{Find, Sweep};
use crate::actors::history_memo::Histories;
use crate::actors::scribe::Flush;
use crate::actors::supervisor::Reload;
use crate::protocol::{RpcError, params};
use crate::redact;

type Answer<T = Value> = Result<T, RpcError>;

impl From<MailboxError> for RpcError {
    fn from(_: MailboxError) -> Self {
        Self::internal("the block ended or an actor restarted during the request; try again")
    }
}

pub async fn call(hub: &Rc<Hub>, method: &str, params: Value) -> Answer {
    match method {
        "status" => to_json(status::status(hub).await),
        "sync" => sync(hub).await,
        "events.subscribe" => Ok(json!({})),
        "block.list" => block::list(hub, parse(params)?).await,
        "block.get" => to_json(block::get(hub, &parse::<params::OneBlock>(params)?.block).await?),
        "block.open" => to_json(block::open(hub, parse(params)?).await?),
        "block.close" => block::close(hub, parse(params)?).await,
        "block.input" => block::input(hub, parse(params)?).await,
        "block.activity" => block::activity(hub, parse(params)?).await,
        "block.place" => block::place(hub, parse(params)?).await,
        "block.seen" => block::seen(hub, parse(params)?).await,
        "block.rename" => to_json(block::rename(hub, parse(params)?).await?),
        "task.title" | "task.suggest" | "task.continued_note" => {
            to_json(task::about_block(hub, method, parse(params)?).await?)
        }
        "task.narrate" => to_json(task::narrate(hub, parse(params)?).await?),
        "task.subagent_name" => to_json(task::subagent_name(hub, parse(params)?).await?),
        "task.dispatch_name" => to_json(task::dispatch_name(hub, parse(params)?).await?),
        "task.name_backlog" => task::name_backlog(hub, parse(params)?).await,
        "task.agent_summary" => to_json(task::agent_summary(hub, parse(params)?).await?),
        "agent.history" => {
            let agents =
                hub.history.send(Histories(parse::<params::History>(params)?.agents)).await?;
            Ok(json!({"agents": agents.map_err(RpcError::internal)?}))
        }
        "memory.search" => to_json(memory::search(hub, parse(params)?).await?),
        "memory.map" => to_json(memory::map(hub, parse(params)?).await?),
        "memory.read" => to_json(memory::read(hub, parse(params)?).await?),
        "memory.fallback" => hook::fallback(hub, parse(params)?).await,
        "hook.event" => hook::event(hub, parse(params)?).await,
        "hook.delivered" => hook::delivered(hub, parse(params)?),
        #[cfg(debug_assertions)]
        "fault.panic" => fault::panic(hub, &params).await,
        #[cfg(debug_assertions)]
        "fault.set" => fault::set(&params),
        _ => Err(RpcError::new(
            RpcError::METHOD_NOT_FOUND,
            format!("there is no method `{}`", redact::preview(method, 80)),
        )),
    }
}

async fn sync(hub: &Rc<Hub>) -> Answer {
    hub.supervisor.send(Reload(false)).await?;
    hub.blocks.send(Sweep { thorough: true }).await?;
    hub.scribe.send(Flush).await?.map_err(RpcError::internal)?;
    Ok(json!({}))
}

fn parse<T: DeserializeOwned>(params: Value) -> Answer<T> {
    if !params.is_object() && params != json!([]) {
        return Err(RpcError::invalid("the parameters must be an object"));
    }
    let named = if params.is_object() { params } else { json!({}) };
    serde_json::from_value(named).map_err(|error| {
        RpcError::invalid(format!("bad parameters: {}", redact::preview(&error.to_string(), 200)))
    })
}

fn to_json(result: impl Serialize) -> Answer {
    serde_json::to_value(result).map_err(RpcError::internal)
}

fn unknown_block(id: &str) -> RpcError {
    RpcError::invalid(format!(
        "unknown block `{}`; block.list has the live ones",
        redact::preview(id, 80)
    ))
}

async fn find(hub: &Hub, id: &str) -> Answer<Watcher> {
    hub.blocks.send(Find(id.to_owned())).await?.ok_or_else(|| unknown_block(id))
}
