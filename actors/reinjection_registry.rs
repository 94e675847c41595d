//! Which turns are hidden. Hosts announce their inputs here, and every reader consults what it stores.

use std::rc::Rc;

use actix::prelude::*;
use anyhow::Result;

use super::Hub;
use super::block_watcher::Watcher;
use super::restart::restarts_afresh;
use crate::block::follow::Scope;
use crate::clock;
use crate::store::{Announced, WAIT_FOR_HIDDEN_INPUT};
use crate::transcript::{self, Location, Transcript};

pub struct ReinjectionRegistry {
    hub: Rc<Hub>,
}

/// Answered once it is stored, so that the host sends nothing before then.
pub struct Announce {
    pub watcher: Watcher,
    pub transcript: Option<Location>,
    pub text: String,
    pub hidden: bool,
}

impl Message for Announce {
    type Result = Result<()>;
}

message!(
    /// A block's latest input, placed at offset 0 if it was announced for another transcript than this.
    LatestInput(String, Option<Location>) -> Result<Option<Announced>>
);

impl ReinjectionRegistry {
    pub fn new(hub: Rc<Hub>) -> Self {
        Self { hub }
    }

    fn end_wait_later(
        &self,
        watcher: Watcher,
        announced: jiff::Timestamp,
        context: &mut Context<Self>,
    ) {
        context.run_later(WAIT_FOR_HIDDEN_INPUT, move |this, context| {
            let block = watcher.id.clone();
            let missing = this.hub.on_disk(move |store, _| store.is_hidden_input_missing(&block, announced));
            context.spawn(missing.into_actor(this).map(move |missing, _, _| {
                if missing.unwrap_or(true) {
                    tracing::warn!(block = watcher.id, "a hidden input never appeared in the transcript; later records are no longer held back");
                    watcher.poke(Scope::Transcript);
                }
            }));
        });
    }
}

impl Actor for ReinjectionRegistry {
    type Context = Context<Self>;
}

restarts_afresh!(ReinjectionRegistry);

impl Handler<Announce> for ReinjectionRegistry {
    // One at a time, so that they are stored in the order in which they came.
    type Result = AtomicResponse<Self, Result<()>>;

    fn handle(
        &mut self,
        Announce { watcher, transcript, text, hidden }: Announce,
        context: &mut Context<Self>,
    ) -> Self::Result {
        let (block, now) = (watcher.id.clone(), clock::now());
        if hidden {
            self.end_wait_later(watcher, now, context);
        }
        let stored = self.hub.on_disk(move |store, _| {
            let size = match transcript.as_ref().map(crate::sources::reading::open) {
                Some(Ok(opened)) => opened.stat.size,
                Some(Err(error)) if !transcript::is_missing(&error) => return Err(error),
                _ => 0,
            };
            let input = Announced {
                hidden,
                transcript: transcript.as_ref().map(Location::key).unwrap_or_default(),
                size,
            };
            store.announce(&block, &input, &text, now)
        });
        AtomicResponse::new(Box::pin(stored.into_actor(self)))
    }
}

impl Handler<LatestInput> for ReinjectionRegistry {
    type Result = ResponseFuture<Result<Option<Announced>>>;

    fn handle(
        &mut self,
        LatestInput(block, transcript): LatestInput,
        _: &mut Context<Self>,
    ) -> Self::Result {
        Box::pin(self.hub.on_disk(move |store, _| {
            let key = transcript.as_ref().map(Location::key).unwrap_or_default();
            Ok(store.latest_input(&block)?.map(|input| Announced {
                size: if input.transcript == key { input.size } else { 0 },
                ..input
            }))
        }))
    }
}
