//! The failures that any method may answer with.

use std::sync::Arc;

use actix::MailboxError;

use crate::actors::messages::{BlockHandle, FindBlock};
use crate::actors::supervisor::Actors;
use crate::protocol::RpcError;
use crate::redact::Redacted;

const LONGEST_ID_QUOTED: usize = 80;

pub type Answer<T> = Result<T, RpcError>;

impl From<MailboxError> for RpcError {
    fn from(_: MailboxError) -> Self {
        Self::internal("the block ended or an actor restarted during the request; try again")
    }
}

/// An id from a client, fit to be shown in an error.
pub fn quoted(actors: &Actors, id: &str) -> Redacted {
    actors.services.policy().redactor.preview(id, LONGEST_ID_QUOTED)
}

pub fn unknown_block(actors: &Actors, id: &str) -> RpcError {
    RpcError::invalid(format!(
        "unknown block `{}`; block.list has the live ones",
        quoted(actors, id)
    ))
}

pub async fn live_block(actors: &Actors, id: &str) -> Answer<Arc<BlockHandle>> {
    let found = actors.blocks.send(FindBlock { id: id.to_owned() }).await?;
    found.ok_or_else(|| unknown_block(actors, id))
}
