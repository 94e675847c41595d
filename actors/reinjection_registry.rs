//! Which turns are hidden. Hosts announce their inputs here, and every reader consults what it stores.

use std::rc::Rc;
use std::sync::Arc;

use actix::prelude::*;
use anyhow::Result;
use jiff::Timestamp;

use super::messages::{BlockHandle, BlockNews, GetLatestInput, InputComing};
use super::restart::panics_on_request;
use super::services::Services;
use crate::block::Scope;
use crate::clock;
use crate::sources::reading;
use crate::store::{Announced, WAIT_FOR_HIDDEN_INPUT};
use crate::transcript::Location;

pub struct ReinjectionRegistry {
    services: Rc<Services>,
}

impl ReinjectionRegistry {
    pub fn new(services: Rc<Services>) -> Self {
        Self { services }
    }
}

/// The block's records are held back until the input appears, and no file event says when that wait is over.
async fn end_wait_if_missing(
    services: Rc<Services>,
    block: Arc<BlockHandle>,
    announced_at: Timestamp,
) {
    tokio::time::sleep(WAIT_FOR_HIDDEN_INPUT).await;
    let id = block.id.clone();
    let is_missing =
        services.on_disk(move |store, _| store.is_hidden_input_missing(&id, announced_at)).await;
    if is_missing.unwrap_or(true) {
        tracing::warn!(
            block = block.id,
            "a hidden input never appeared in the transcript; later records are no longer held back"
        );
        block.tell(BlockNews::FilesChanged(Scope::Transcript));
    }
}

fn key_of(transcript: Option<&Location>) -> String {
    transcript.map(Location::key).unwrap_or_default()
}

impl Actor for ReinjectionRegistry {
    type Context = Context<Self>;
}

/// All that it knows is in the store.
impl Supervised for ReinjectionRegistry {}

panics_on_request!(ReinjectionRegistry);

impl Handler<InputComing> for ReinjectionRegistry {
    // One at a time, so that they are stored in the order in which they came.
    type Result = AtomicResponse<Self, Result<()>>;

    fn handle(&mut self, input: InputComing, context: &mut Context<Self>) -> Self::Result {
        let now = clock::now();
        if input.is_hidden {
            let wait =
                end_wait_if_missing(Rc::clone(&self.services), Arc::clone(&input.block), now);
            context.spawn(wait.into_actor(self));
        }
        let stored = self.services.writing(move |store, _| {
            let transcript = reading::open_if_there(input.transcript.as_ref())?;
            let announced = Announced {
                hidden: input.is_hidden,
                transcript: key_of(input.transcript.as_ref()),
                size: transcript.map_or(0, |opened| opened.stat.size),
            };
            store.announce(&input.block.id, &announced, &input.text, now)
        });
        AtomicResponse::new(Box::pin(stored.into_actor(self)))
    }
}

impl Handler<GetLatestInput> for ReinjectionRegistry {
    type Result = ResponseFuture<Result<Option<Announced>>>;

    fn handle(&mut self, message: GetLatestInput, _: &mut Context<Self>) -> Self::Result {
        Box::pin(self.services.on_disk(move |store, _| {
            let Some(mut input) = store.latest_input(&message.block)? else { return Ok(None) };
            if input.transcript != key_of(message.transcript.as_ref()) {
                input.size = 0;
            }
            Ok(Some(input))
        }))
    }
}
