//! Finds the block that the user names on the command line.

use anyhow::{Result, bail};

use crate::block::listing::{Listing, list_blocks};
use crate::block::offline;
use crate::config;
use crate::home::Home;
use crate::protocol::Block;
use crate::store::Store;

/// The block that an id, a prefix of one, or a pane id stands for.
pub fn resolve(home: &Home, query: &str) -> Result<Block> {
    let mut blocks = list_blocks(home, Listing::Live, || config::load(home))?;
    let by_id = blocks.iter().find(|block| block.id == query);
    let by_pane = blocks.iter().find(|block| block.pane.as_deref() == Some(query));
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
    blocks.retain(|block| !prefix.is_empty() && block.id.starts_with(prefix));
    blocks.sort_by(|one, other| one.id.cmp(&other.id));
    match &blocks[..] {
        [] => bail!("no block is `{prefix}`; `panewise ls --all` lists them"),
        [first, second, ..] if first.id != prefix => {
            bail!("`{prefix}` could be {} or {}; give more of the id", first.id, second.id)
        }
        [first, ..] => Ok(first.clone()),
    }
}
