//! Methods that only debug builds have, for the tests.

use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use super::{Answer, find};
use crate::actors::Hub;
use crate::actors::restart::fault::{Panic, target};
use crate::fault;

/// `actor` is an actor's name, or a block's id for its watcher.
pub async fn panic(hub: &Hub, params: &Value) -> Answer {
    let actor = params["actor"].as_str().unwrap_or_default();
    let target = match target(hub, actor) {
        Some(target) => target,
        None => find(hub, actor).await?.address.recipient(),
    };
    Ok(json!({"panicked": target.send(Panic).await.is_err()}))
}

/// Changes the faults that are given, and leaves the others as they are.
pub fn set(params: &Value) -> Answer {
    if let Some(seconds) = params["clock_ahead"].as_i64() {
        fault::CLOCK_AHEAD_SECONDS.store(seconds, Ordering::Relaxed);
    }
    if let Some(is_on) = params["lose_events"].as_bool() {
        fault::LOSES_FILE_EVENTS.store(is_on, Ordering::Relaxed);
    }
    if let Some(is_on) = params["no_watches"].as_bool() {
        fault::WATCHES_EXHAUSTED.store(is_on, Ordering::Relaxed);
    }
    Ok(json!({}))
}
