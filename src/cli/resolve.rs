//! Finds the block that the user names on the command line.

use anyhow::{Result, bail};

use crate::block::listing::{Listing, list_on_every_machine};
use crate::block::offline;
use crate::home::Home;
use crate::machines::ids;
use crate::protocol::{Block, Place};
use crate::store::Store;
use crate::{config, disk, hosts};

/// For a command that needs the block's transcript, or opens a pane in its folder.
pub fn resolve_here(home: &Home, query: &str) -> Result<Block> {
    let block = resolve(home, query)?;
    match &block.machine {
        Some(machine) => bail!("{} is on {machine}; run this command there", block.id),
        None => Ok(block),
    }
}

/// The block that an id, a prefix of one, or a pane id stands for. Another machine's pane is `NAME:PANE`.
pub fn resolve(home: &Home, query: &str) -> Result<Block> {
    let mut blocks = list_on_every_machine(home, Listing::Live, || config::load(home))?;
    if let Some(block) = blocks.iter().find(|block| block.id == query) {
        return Ok(block.clone());
    }
    if let Some(block) = by_pane(&blocks, query, hosts::own_place())? {
        return Ok(block.clone());
    }
    let store = Store::open_or_empty(&home.state_db())?;
    let is_wanted = |id: &str| id.starts_with(query) && blocks.iter().all(|live| live.id != id);
    let ended = offline::blocks(&config::load(home)?, &store, Listing::WithEnded, is_wanted)?;
    blocks.extend(ended);
    by_prefix(blocks, query)
}

/// Each server numbers its panes alike, so the one that the user is in counts first.
fn by_pane<'a>(blocks: &'a [Block], pane: &str, own: Option<Place>) -> Result<Option<&'a Block>> {
    let is_in_pane =
        |block: &&Block| block.pane.is_some() && block.whereabouts().as_deref() == Some(pane);
    let found: Vec<&Block> = blocks.iter().filter(is_in_pane).collect();
    let server_of = |place: Option<Place>| Some(disk::canonical(&place?.server));
    let own_server = server_of(own);
    let on_own_server =
        found.iter().find(|block| own_server.is_some() && server_of(block.place()) == own_server);
    match (on_own_server, &found[..]) {
        (None, [first, second, ..]) => bail!(
            "several servers or sessions have a pane {pane}: it could be {} or {}; give the block's id",
            first.id,
            second.id
        ),
        _ => Ok(on_own_server.or(found.first()).copied()),
    }
}

/// The block whose id is `prefix`, or else the only one whose id starts with it.
fn by_prefix(mut blocks: Vec<Block>, prefix: &str) -> Result<Block> {
    let fits = |id: &str| id.starts_with(prefix) || ids::without_machine(id).starts_with(prefix);
    blocks.retain(|block| !prefix.is_empty() && fits(&block.id));
    blocks.sort_by(|one, other| one.id.cmp(&other.id));
    match &blocks[..] {
        [] => bail!("no block is `{prefix}`; `panewise ls --all` lists them"),
        [first, second, ..] if first.id != prefix => {
            bail!("`{prefix}` could be {} or {}; give more of the id", first.id, second.id)
        }
        [first, ..] => Ok(first.clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pane_that_two_servers_have_is_the_users_own_or_is_refused() {
        let place = |server: &str| Some(Place { server: server.into(), pane: "%1".into() });
        let blocks = ["/one", "/two"].map(|server| {
            let mut block = Block { id: server.into(), ..Block::default() };
            block.set_place(place(server));
            block
        });
        assert_eq!(by_pane(&blocks, "%1", place("/two")).unwrap().unwrap().id, "/two");
        assert!(by_pane(&blocks, "%1", place("/three")).is_err());
        assert_eq!(by_pane(&blocks[..1], "%1", None).unwrap().unwrap().id, "/one");
    }
}
