//! Hooks in the JSON form that several CLIs share: `{"hooks": {EVENT: [{"hooks": [HANDLER]}]}}`.
//!
//! An event has groups, and a group has handlers. Ours go into a group of their own, but the user
//! may add to it, so it is handlers that are taken out again.

use std::time::Duration;

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstArray, CstNode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::hook_commands::{self, HookCommands};
use super::json::{HOOKS, JsonDocument, to_input};

pub const SESSION_START: &str = "SessionStart";
/// The agent waits for its hooks, so this is the longest that a stuck one can hold it up.
const TIMEOUT: Duration = Duration::from_secs(5);

const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

/// Our handlers for one event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "(String, Vec<Value>)", into = "(String, Vec<Value>)")]
pub struct EventHooks {
    pub event: String,
    pub handlers: Vec<Value>,
}

// `setup.json` holds it as a pair.
impl From<(String, Vec<Value>)> for EventHooks {
    fn from((event, handlers): (String, Vec<Value>)) -> Self {
        Self { event, handlers }
    }
}

impl From<EventHooks> for (String, Vec<Value>) {
    fn from(hooks: EventHooks) -> Self {
        (hooks.event, hooks.handlers)
    }
}

/// How a CLI reads a handler's `timeout`.
#[derive(Clone, Copy)]
pub enum TimeoutUnit {
    Seconds,
    Milliseconds,
}

/// The hooks that deliver memory at [`SESSION_START`], and then one that reports each of `events`.
pub fn for_events(commands: &HookCommands, events: &[&str], unit: TimeoutUnit) -> Vec<EventHooks> {
    let handlers = commands.session_start().iter().map(|command| handler(command, unit)).collect();
    let mut hooks = vec![EventHooks { event: SESSION_START.to_owned(), handlers }];
    for &event in events {
        let handlers = vec![handler(&commands.event(), unit)];
        hooks.push(EventHooks { event: event.to_owned(), handlers });
    }
    hooks
}

/// A hook that reports `event`, and may then wait for the user's answer. Its timeout is in seconds.
pub fn that_waits(commands: &HookCommands, event: &str) -> EventHooks {
    let mut handler = handler(&commands.waiting_event(), TimeoutUnit::Seconds);
    handler["timeout"] = LONGEST_WAIT.as_secs().into();
    EventHooks { event: event.to_owned(), handlers: vec![handler] }
}

fn handler(command: &str, unit: TimeoutUnit) -> Value {
    let timeout = match unit {
        TimeoutUnit::Seconds => TIMEOUT.as_secs(),
        TimeoutUnit::Milliseconds => TIMEOUT.as_secs() * 1000,
    };
    json!({"type": "command", "timeout": timeout, "command": command})
}

/// Where a handler is in a file. Groups and handlers are counted from 0.
pub struct HandlerPosition {
    pub event: String,
    pub group: usize,
    pub handler: usize,
}

pub fn positions_of_ours(text: &str) -> Result<Vec<HandlerPosition>> {
    let document = JsonDocument::parse(text)?;
    let mut positions = Vec::new();
    for event in document.hook_events() {
        for (group, group_node) in event.groups.elements().iter().enumerate() {
            for (handler, handler_node) in handlers_in(group_node).iter().enumerate() {
                if is_ours(handler_node) {
                    positions.push(HandlerPosition { event: event.name.clone(), group, handler });
                }
            }
        }
    }
    Ok(positions)
}

/// An event whose handlers are up to date is left as it is, wherever the user has moved them.
pub(super) fn add(text: &str, wanted: &[EventHooks]) -> Result<String> {
    let document = JsonDocument::parse(text)?;
    let hooks =
        document.object.object_value_or_create(HOOKS).context("`hooks` is not an object")?;
    for EventHooks { event, handlers } in wanted {
        let groups = hooks
            .array_value_or_create(event)
            .with_context(|| format!("`hooks.{event}` is not an array"))?;
        let installed = our_handlers(&groups);
        if installed.len() == handlers.len() {
            for (node, handler) in installed.iter().zip(handlers) {
                update(node, handler);
            }
        } else {
            remove_our_handlers(&groups);
            groups.append(to_input(&json!({HOOKS: handlers})));
        }
    }
    Ok(document.text())
}

/// A handler keeps its place, since a CLI may remember by position which hooks the user trusts.
fn update(node: &CstNode, wanted: &Value) {
    let mut installed = node.to_serde_value().unwrap_or_default();
    if let Some(old) = installed["command"].as_str()
        && let Some(new) = wanted["command"].as_str()
        && hook_commands::are_alike(old, new)
    {
        installed["command"] = new.into();
    }
    if installed != *wanted
        && let Some(handler) = node.as_object()
    {
        handler.replace_with(to_input(wanted));
    }
}

pub(super) fn remove(text: &str, kept_containers: &[String]) -> Result<String> {
    let document = JsonDocument::parse(text)?;
    let mut events = document.hook_events();
    events.retain(|event| !our_handlers(&event.groups).is_empty());
    if events.is_empty() {
        return Ok(text.to_owned());
    }
    for event in events {
        remove_our_handlers(&event.groups);
        if event.groups.elements().is_empty()
            && !kept_containers.contains(&event.container())
            && let Some(hooks) = document.object.object_value(HOOKS)
            && let Some(property) = hooks.get(&event.name)
        {
            property.remove();
        }
    }
    document.remove_if_empty(HOOKS, kept_containers);
    Ok(document.text())
}

fn our_handlers(groups: &CstArray) -> Vec<CstNode> {
    let handlers = groups.elements().into_iter().flat_map(|group| handlers_in(&group));
    handlers.filter(is_ours).collect()
}

/// A group that held only ours goes with them.
fn remove_our_handlers(groups: &CstArray) {
    for group in groups.elements() {
        let handlers = handlers_in(&group);
        if !handlers.is_empty() && handlers.iter().all(is_ours) {
            group.remove();
            continue;
        }
        for handler in handlers.into_iter().filter(is_ours) {
            handler.remove();
        }
    }
}

fn handlers_in(group: &CstNode) -> Vec<CstNode> {
    match group.as_object().and_then(|group| group.array_value(HOOKS)) {
        Some(handlers) => handlers.elements(),
        None => Vec::new(),
    }
}

fn is_ours(handler: &CstNode) -> bool {
    let Some(handler) = handler.to_serde_value() else { return false };
    handler["command"].as_str().is_some_and(hook_commands::is_ours)
}
