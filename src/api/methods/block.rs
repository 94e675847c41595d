use std::collections::HashSet;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Answer, find, unknown_block};
use crate::actors::block_watcher::Tell;
use crate::actors::blocks::{Find, Get, List, MOST_BLOCKS, Open};
use crate::actors::reinjection_registry::Announce;
use crate::actors::{Hub, admission, tasks};
use crate::block::follow::Scope;
use crate::block::offline;
use crate::conversation::LONGEST_TITLE;
use crate::protocol::{Block, RpcError, State, params};
use crate::settings::Settings;
use crate::sources::{Origin, Spec};
use crate::store::Store;
use crate::transcript::{Format, Location};
use crate::{disk, redact, text};

pub async fn list(hub: &Rc<Hub>, params: params::List) -> Answer {
    let mut blocks = hub.blocks.send(List).await?;
    if params.all == Some(true) {
        let open: HashSet<String> = blocks.iter().map(|block| block.id.clone()).collect();
        blocks.extend(ended(hub, move |id| !open.contains(id)).await?);
    } else {
        blocks.retain(|block| block.state != State::Ended);
    }
    offline::sort(&mut blocks);
    Ok(json!({"blocks": blocks}))
}

async fn ended(
    hub: &Rc<Hub>,
    wanted: impl Fn(&str) -> bool + Send + 'static,
) -> Answer<Vec<Block>> {
    let blocks =
        hub.on_disk(move |store, settings| offline::blocks(settings, store, true, wanted)).await;
    Ok(blocks
        .map_err(RpcError::internal)?
        .into_iter()
        .filter(|block| block.state == State::Ended)
        .collect())
}

pub async fn get(hub: &Rc<Hub>, id: &str) -> Answer<Block> {
    if let Some(watcher) = hub.blocks.send(Find(id.to_owned())).await? {
        let _ = watcher.refresh(Scope::Transcript).await;
    }
    if let Some(block) = hub.blocks.send(Get(id.to_owned())).await? {
        return Ok(block);
    }
    let wanted = id.to_owned();
    ended(hub, move |id| id == wanted).await?.pop().ok_or_else(|| unknown_block(id))
}

pub async fn open(hub: &Rc<Hub>, params: crate::protocol::methods::OpenBlock) -> Answer<Block> {
    let spec = hub
        .on_disk(move |store, settings| {
            crate::sources::hosted::spec_of(
                params,
                &crate::sources::folders::roots(settings, store)?,
            )
        })
        .await
        .map_err(RpcError::invalid)?;
    let watcher = hub.blocks.send(Open(spec)).await?.ok_or_else(|| {
        RpcError::invalid(format!("{MOST_BLOCKS} blocks are open already; close some"))
    })?;
    watcher.refresh(Scope::Subagents).await?;
    get(hub, &watcher.id).await
}

pub async fn close(hub: &Rc<Hub>, params: params::OneBlock) -> Answer {
    let watcher = find(hub, &params.block).await?;
    if watcher.with(|tracker| tracker.spec().origin.clone()).await? != Origin::Host {
        return Err(RpcError::invalid(format!(
            "block {} was not opened by a host, and ends with its agent",
            params.block
        )));
    }
    hub.admission.send(admission::Forget(params.block, true)).await?;
    watcher.tell(Tell::Closed);
    let _ = watcher.refresh(Scope::Transcript).await;
    Ok(json!({}))
}

pub async fn input(hub: &Rc<Hub>, params: params::Input) -> Answer {
    let (watcher, hidden) = (find(hub, &params.block).await?, params.hidden == Some(true));
    let transcript = watcher.with(move |tracker| {
        if !hidden {
            tracker.user_typed();
        }
        tracker.spec().transcript.clone()
    });
    let transcript = transcript.await?;
    hub.registry
        .send(Announce { watcher, transcript, text: params.text, hidden })
        .await?
        .map_err(RpcError::internal)?;
    Ok(json!({}))
}

pub async fn activity(hub: &Rc<Hub>, params: params::Task) -> Answer {
    let (digest, ending) =
        tasks::activity(hub, &find(hub, &params.block).await?, &params).await.unzip();
    Ok(json!({"digest": digest, "ending": ending}))
}

pub async fn rename(hub: &Rc<Hub>, params: params::Rename) -> Answer<Block> {
    let title = params.title.map(|title| redact::preview(&title, LONGEST_TITLE));
    find(hub, &params.block).await?.with(|tracker| tracker.saved.titles.rename(title)).await?;
    get(hub, &params.block).await
}

pub async fn place(hub: &Rc<Hub>, params: params::Place) -> Answer {
    let is_valid = params.pane.as_deref().is_none_or(params::is_pane_id)
        && params.pane.is_some() == params.tmux_socket.as_deref().is_some_and(Path::is_absolute);
    if !is_valid {
        return Err(RpcError::invalid(
            "give a `pane` such as %3 with an absolute `tmux_socket`, or neither",
        ));
    }
    find(hub, &params.block)
        .await?
        .with(|tracker| tracker.pane = params.pane.zip(params.tmux_socket))
        .await?;
    Ok(json!({}))
}

pub async fn seen(hub: &Rc<Hub>, params: params::OneBlock) -> Answer {
    find(hub, &params.block).await?.with(|tracker| tracker.unseen = false).await?;
    Ok(json!({}))
}
