//! How much one connection may have under way. Past that, its requests wait unread.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::protocol::MAX_REQUEST_BYTES;
use crate::protocol::method::Method;
use crate::protocol::methods::{GetHistory, ListBlocks};

/// One request of the longest kind, and room for short ones beside it.
const REQUEST_BYTES_AT_ONCE: usize = MAX_REQUEST_BYTES + (1 << 20);
const REQUESTS_AT_ONCE: usize = 512;
const LONG_ANSWERS_AT_ONCE: usize = 2;

pub struct Allowance {
    request_bytes: Arc<Semaphore>,
    /// These two are apart, so that a list of blocks never waits behind a search.
    lists: Semaphore,
    lookups: Semaphore,
}

impl Allowance {
    pub fn new() -> Self {
        Self {
            request_bytes: Arc::new(Semaphore::new(REQUEST_BYTES_AT_ONCE)),
            lists: Semaphore::new(LONG_ANSWERS_AT_ONCE),
            lookups: Semaphore::new(LONG_ANSWERS_AT_ONCE),
        }
    }

    /// The permit is to be held until the request is answered.
    pub async fn admit(&self, line_bytes: usize) -> Option<OwnedSemaphorePermit> {
        // Counting a short request as this long is what limits their number.
        let counted = line_bytes.clamp(REQUEST_BYTES_AT_ONCE / REQUESTS_AT_ONCE, MAX_REQUEST_BYTES);
        Arc::clone(&self.request_bytes).acquire_many_owned(u32::try_from(counted).ok()?).await.ok()
    }

    /// For a method whose answer may be long. Holding a place from before the answer is made until it
    /// is handed on keeps a client that never reads from piling answers up.
    pub fn places_for(&self, method: &str) -> Option<&Semaphore> {
        if method == ListBlocks::NAME {
            Some(&self.lists)
        } else if method == GetHistory::NAME || method.starts_with("memory.") {
            Some(&self.lookups)
        } else {
            None
        }
    }
}
