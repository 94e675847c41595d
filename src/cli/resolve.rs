//! Finds the block that the user names on the command line.

use anyhow::{Result, bail};

use crate::block::listing::{Listing, list_on_every_machine};
use crate::block::offline;
use crate::config;
use crate::home::Home;
use crate::machines::ids;
use crate::protocol::Block;
use crate::store::Store;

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
    let by_id = blocks.iter().find(|block| block.id == query);
    let by_pane = blocks
        .iter()
        .find(|block| block.pane.is_some() && block.whereabouts().as_deref() == Some(query));
    if let Some(block) = by_id.or(by_pane) {
        return Ok(block.clone());
    }
    let store = Store::open_or_empty(&home.state_db())?;
    let is_wanted = |id: &str| id.starts_with(query) && blocks.iter().all(|live| live.id != id);
    let ended = offline::blocks(&config::load(home)?, &store, Listing::WithEnded, is_wanted)?;
    blocks.extend(ended);
    by_prefix(blocks, query)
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
