//! Hands events to subscribers. One that falls behind loses events, and never slows anybody.

use std::sync::Arc;

use actix::prelude::*;
use serde_json::json;
use tokio::sync::broadcast;

use super::messages::{Publish, Subscribe};
use super::restart::panics_on_request;
use crate::protocol::Event;

/// How many events a subscriber may fall behind by.
const BACKLOG: usize = 512;

pub struct Publisher {
    lines: broadcast::Sender<Arc<str>>,
}

impl Publisher {
    pub fn new() -> Self {
        Self { lines: broadcast::Sender::new(BACKLOG) }
    }

    fn publish(&self, event: &Event) {
        if self.lines.receiver_count() > 0 {
            let _ = self.lines.send(line_of(event));
        }
    }
}

/// An event as it goes over the socket. It is serialised once, however many listen.
pub fn line_of(event: &Event) -> Arc<str> {
    let event = serde_json::to_string(event)
        .unwrap_or_else(|_| json!(Event::Lagged { missed: 1 }).to_string());
    format!(r#"{{"jsonrpc":"2.0","method":"event","params":{event}}}"#).into()
}

impl Actor for Publisher {
    type Context = Context<Self>;
}

impl Supervised for Publisher {
    /// Subscribers stay, and are told to catch up with the event that was lost.
    fn restarting(&mut self, _: &mut Context<Self>) {
        self.publish(&Event::Lagged { missed: 1 });
    }
}

panics_on_request!(Publisher);

impl Handler<Publish> for Publisher {
    type Result = ();

    fn handle(&mut self, message: Publish, _: &mut Context<Self>) {
        self.publish(&message.event);
    }
}

impl Handler<Subscribe> for Publisher {
    type Result = MessageResult<Subscribe>;

    fn handle(&mut self, _: Subscribe, _: &mut Context<Self>) -> Self::Result {
        MessageResult(self.lines.subscribe())
    }
}
