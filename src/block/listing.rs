//! Lists blocks for a command, whether or not a sidecar runs.

use anyhow::Result;

use super::offline;
pub use super::offline::Listing;
use crate::client::Client;
use crate::home::Home;
use crate::policy::Policy;
use crate::protocol::Block;
use crate::protocol::methods::ListBlocks;
use crate::store::Store;

/// This machine's blocks.
pub fn list_blocks(
    home: &Home,
    listing: Listing,
    policy: impl FnOnce() -> Result<Policy>,
) -> Result<Vec<Block>> {
    let mut blocks = list_on_every_machine(home, listing, policy)?;
    blocks.retain(|block| block.machine.is_none());
    Ok(blocks)
}

/// From the sidecar if one runs, else from disk. `policy` is only needed for the disk, so that a
/// sidecar's blocks can still be listed while the settings file is broken.
pub fn list_on_every_machine(
    home: &Home,
    listing: Listing,
    policy: impl FnOnce() -> Result<Policy>,
) -> Result<Vec<Block>> {
    if let Some(mut client) = Client::if_running(home)? {
        let request =
            ListBlocks { all: Some(listing == Listing::WithEnded), ..ListBlocks::default() };
        return Ok(client.request(&request)?.blocks);
    }
    let store = Store::open_or_empty(&home.state_db())?;
    offline::blocks(&policy()?, &store, listing, |_| true)
}
