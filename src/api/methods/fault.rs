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

/// Switches on what is given, and off what is not.
pub fn set(params: &Value) -> Answer {
    fault::CLOCK_AHEAD_SECONDS
        .store(params["clock_ahead"].as_i64().unwrap_or(0), Ordering::Relaxed);
    fault::LOSES_FILE_EVENTS.store(params["lose_events"] == true, Ordering::Relaxed);
    fault::WATCHES_EXHAUSTED.store(params["no_watches"] == true, Ordering::Relaxed);
    Ok(json!({}))
}
