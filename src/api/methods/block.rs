//! The methods that list, open and change blocks.

use std::collections::HashSet;

use super::answer::{Answer, live_block, unknown_block};
use super::machines;
use crate::actors::blocks::MOST_BLOCKS;
use crate::actors::messages::{
    CancelBlock, FindBlock, GetHistories, GetView, InputComing, ListMirrored, ListViews,
    OpenHostedBlock,
};
use crate::actors::supervisor::Actors;
use crate::block::offline::{self, Listing};
use crate::block::{Edit, Scope, Signal};
use crate::conversation::titles::LONGEST_TITLE;
use crate::hosts;
use crate::machines::ids;
use crate::protocol::method::Done;
use crate::protocol::methods::{
    AnnounceInput, BlockList, CloseBlock, GetBlock, GetHistory, Histories, ListBlocks, MarkSeen,
    OpenBlock, PlaceBlock, RenameBlock,
};
use crate::protocol::{Block, Place, RpcError, State};
use crate::sources::{Origin, folders, hosted};

pub async fn list(actors: &Actors, request: ListBlocks) -> Answer<BlockList> {
    let mut blocks = actors.blocks.send(ListViews).await?;
    if request.all == Some(true) {
        let listed: HashSet<String> = blocks.iter().map(|block| block.id.clone()).collect();
        blocks.extend(ended(actors, move |id| !listed.contains(id)).await?);
    } else {
        blocks.retain(|block| block.state != State::Ended);
    }
    if !request.local {
        blocks.extend(actors.machines.send(ListMirrored).await?);
    }
    if request.project.is_some() {
        blocks.retain(|block| block.agent == request.project);
    }
    Block::sort_by_need(&mut blocks);
    Ok(BlockList { blocks })
}

/// No watcher is kept for an ended block, so these are read from disk.
async fn ended(
    actors: &Actors,
    is_wanted: impl Fn(&str) -> bool + Send + 'static,
) -> Answer<Vec<Block>> {
    let read = actors.services.on_disk(move |store, policy| {
        offline::blocks(policy, store, Listing::WithEnded, is_wanted)
    });
    let mut blocks = read.await.map_err(RpcError::internal)?;
    blocks.retain(|block| block.state == State::Ended);
    Ok(blocks)
}

pub async fn get(actors: &Actors, request: GetBlock) -> Answer<Block> {
    if ids::is_elsewhere(&request.block) {
        return machines::mirrored(actors, &request.block).await;
    }
    up_to_date_view(actors, &request.block).await
}

async fn up_to_date_view(actors: &Actors, id: &str) -> Answer<Block> {
    if let Some(block) = actors.blocks.send(FindBlock { id: id.to_owned() }).await? {
        // If it ends meanwhile, it is found among the ended.
        let _ = block.catch_up(Scope::Transcript).await;
    }
    if let Some(view) = actors.blocks.send(GetView { id: id.to_owned() }).await? {
        return Ok(view);
    }
    let wanted = id.to_owned();
    ended(actors, move |id| id == wanted).await?.pop().ok_or_else(|| unknown_block(actors, id))
}

pub async fn open(actors: &Actors, request: OpenBlock) -> Answer<Block> {
    let checked = actors.services.on_disk(move |store, policy| {
        hosted::spec_of(request, &folders::roots(&policy.settings, store)?)
    });
    let spec = checked.await.map_err(RpcError::invalid)?;
    let Some(block) = actors.blocks.send(OpenHostedBlock { spec }).await? else {
        return Err(RpcError::invalid(format!(
            "{MOST_BLOCKS} blocks are open already; close some"
        )));
    };
    block.catch_up(Scope::Subagents).await?;
    up_to_date_view(actors, &block.id).await
}

pub async fn close(actors: &Actors, request: CloseBlock) -> Answer<Done> {
    let block = live_block(actors, &request.block).await?;
    if block.tracker().await?.spec().origin != Origin::Host {
        let message =
            format!("block {} was not opened by a host, and ends with its agent", block.id);
        return Err(RpcError::invalid(message));
    }
    actors.admission.send(CancelBlock { block: request.block }).await?;
    block.signal(Signal::ClosedByHost);
    // Its watcher may have stopped already, which is as good.
    let _ = block.catch_up(Scope::Transcript).await;
    Ok(Done {})
}

pub async fn announce_input(actors: &Actors, request: AnnounceInput) -> Answer<Done> {
    let block = live_block(actors, &request.block).await?;
    let is_hidden = request.hidden == Some(true);
    if !is_hidden {
        block.edit(Edit::UserTyped).await?;
    }
    let transcript = block.tracker().await?.spec().transcript.clone();
    let input = InputComing { block, transcript, text: request.text, is_hidden };
    actors.registry.send(input).await?.map_err(RpcError::internal)?;
    Ok(Done {})
}

pub async fn rename(actors: &Actors, request: RenameBlock) -> Answer<Block> {
    if ids::is_elsewhere(&request.block) {
        let about = |block| RenameBlock { block, title: request.title };
        return machines::forward(actors, &request.block, about).await;
    }
    let title =
        request.title.map(|title| actors.services.policy().redactor.preview(&title, LONGEST_TITLE));
    live_block(actors, &request.block).await?.edit(Edit::Rename(title)).await?;
    up_to_date_view(actors, &request.block).await
}

pub async fn place(actors: &Actors, request: PlaceBlock) -> Answer<Done> {
    let takes_off_pane = request.pane.is_none()
        && !request.server.as_ref().is_some_and(|server| server.is_absolute());
    let place = Place::from_parts(request.server, request.pane).filter(hosts::is_valid_place);
    if place.is_none() && !takes_off_pane {
        return Err(RpcError::invalid(PlaceBlock::EXPECTED));
    }
    live_block(actors, &request.block).await?.edit(Edit::Place(place)).await?;
    Ok(Done {})
}

pub async fn mark_seen(actors: &Actors, request: MarkSeen) -> Answer<Done> {
    if ids::is_elsewhere(&request.block) {
        return machines::forward(actors, &request.block, |block| MarkSeen { block }).await;
    }
    live_block(actors, &request.block).await?.edit(Edit::MarkSeen).await?;
    Ok(Done {})
}

pub async fn history(actors: &Actors, request: GetHistory) -> Answer<Histories> {
    let found = actors
        .history
        .send(GetHistories { projects: request.projects.unwrap_or_default() })
        .await?;
    Ok(Histories { projects: found.map_err(RpcError::internal)? })
}
