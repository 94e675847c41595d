//! Lists blocks for a command, whether or not a sidecar runs.

use anyhow::Result;

use super::offline;
use crate::client::Client;
use crate::home::Home;
use crate::policy::Policy;
use crate::protocol::Block;
use crate::protocol::methods::ListBlocks;
use crate::store::Store;

#[derive(Clone, Copy, PartialEq)]
pub enum Listing {
    Live,
    /// Also the blocks that ended in the last week.
    WithEnded,
}

/// From the sidecar if one runs, else from disk. `policy` is only needed for the disk, so that a
/// sidecar's blocks can still be listed while the settings file is broken.
pub fn list_blocks(
    home: &Home,
    listing: Listing,
    policy: impl FnOnce() -> Result<Policy>,
) -> Result<Vec<Block>> {
    if let Some(mut client) = Client::if_running(home)? {
        let request = ListBlocks { all: Some(listing == Listing::WithEnded) };
        return Ok(client.request(&request)?.blocks);
    }
    let store = Store::open_or_empty(&home.state_db())?;
    offline::blocks(&policy()?, &store, listing == Listing::WithEnded, |_| true)
}
