//! Collects what a sidecar tells its subscribers.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::waiting::{has_fields, wait_for};

pub struct Recorder {
    events: Arc<Mutex<Vec<Value>>>,
    /// How many `block.updated` events `next_block` has gone past.
    updates_passed: usize,
}

impl Recorder {
    pub fn start(subscription: panewise::Events) -> Self {
        let events = Arc::<Mutex<Vec<Value>>>::default();
        let collected = Arc::clone(&events);
        std::thread::spawn(move || {
            for event in subscription.map_while(Result::ok) {
                collected.lock().unwrap().push(json!(event));
            }
        });
        Self { events, updates_passed: 0 }
    }

    pub fn all(&self) -> Vec<Value> {
        self.events.lock().unwrap().clone()
    }

    pub fn of(&self, kind: &str) -> Vec<Value> {
        self.all().into_iter().filter(|event| event["type"] == kind).collect()
    }

    #[track_caller]
    pub fn first(&self, kind: &str) -> Value {
        wait_for(kind, || self.of(kind).into_iter().next())
    }

    /// Waits for a block with these fields, in an update after the one that this last found.
    #[track_caller]
    pub fn next_block(&mut self, fields: Value) {
        let position = wait_for(&format!("an update with {fields}"), || {
            let updates = self.of("block.updated");
            let later = &updates[self.updates_passed..];
            later.iter().position(|update| has_fields(&update["block"], &fields))
        });
        self.updates_passed += position + 1;
    }
}
