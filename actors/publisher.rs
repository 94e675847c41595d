//! Hands events to subscribers. One that falls behind loses events, and never slows anybody.

use std::sync::Arc;

use actix::prelude::*;
use serde_json::json;
use tokio::sync::broadcast;

use crate::protocol::Event;

const BACKLOG: usize = 512;

pub struct Publisher {
    lines: broadcast::Sender<Arc<str>>,
}

message!(Publish(Event));
message!(Subscribe -> broadcast::Receiver<Arc<str>>);

impl Publisher {
    pub fn new() -> Self {
        Self { lines: broadcast::Sender::new(BACKLOG) }
    }
}

/// An event as it goes over the socket. It is serialised once, however many listen.
pub fn line_of(event: &Event) -> Arc<str> {
    json!({"jsonrpc": "2.0", "method": "event", "params": event}).to_string().into()
}

impl Actor for Publisher {
    type Context = Context<Self>;
}

impl Supervised for Publisher {
    /// Subscribers stay, and are told to catch up with the event that was lost.
    fn restarting(&mut self, _: &mut Context<Self>) {
        let _ = self.lines.send(line_of(&Event::Lagged { missed: 1 }));
    }
}

impl Handler<Publish> for Publisher {
    type Result = ();

    fn handle(&mut self, Publish(event): Publish, _: &mut Context<Self>) {
        if self.lines.receiver_count() > 0 {
            let _ = self.lines.send(line_of(&event));
        }
    }
}

impl Handler<Subscribe> for Publisher {
    type Result = MessageResult<Subscribe>;

    fn handle(&mut self, _: Subscribe, _: &mut Context<Self>) -> Self::Result {
        MessageResult(self.lines.subscribe())
    }
}
