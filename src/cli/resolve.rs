//! Finds the block that the user names on the command line.

use anyhow::{Context, Result};

use super::read_only;
use crate::block::offline;
use crate::home::Home;
use crate::protocol::Block;

/// The block that an id, a prefix of one, or a pane id stands for.
pub fn resolve(home: &Home, query: &str) -> Result<Block> {
    let in_pane = |block: &&Block| block.pane.as_deref() == Some(query);
    let live =
        crate::block::listing::list_blocks(home, crate::block::listing::Listing::Live, || {
            crate::config::load(home)
        })?;
    if let Some(block) = live.iter().find(|block| block.id == query).or(live.iter().find(in_pane)) {
        return Ok(block.clone());
    }
    let (settings, store) = read_only(home)?;
    let others = offline::blocks(&settings, &store, true, |id| {
        id.starts_with(query) && live.iter().all(|block| block.id != id)
    })?;
    let known = || live.iter().chain(&others);
    let id = offline::pick(query, known().map(|block| block.id.as_str()))?;
    known()
        .find(|block| Some(block.id.as_str()) == id)
        .cloned()
        .with_context(|| format!("no block is `{query}`; `panewise ls --all` lists them"))
}
