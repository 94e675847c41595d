//! Edits an agent's JSON settings, keeping their comments, order and layout.

use anyhow::{Context, Result, anyhow};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::{Value, json};

const HOOKS: &str = "hooks";
const SERVERS: &str = "mcpServers";
const SERVER: &str = "panewise";

fn parse(text: &str) -> Result<(CstRootNode, CstObject)> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(if text.trim().is_empty() { "{}\n" } else { text }, &options)
        .map_err(|error| anyhow!("it is not valid JSON: {error}"))?;
    let object = root.object_value().context("it is not a JSON object")?;
    Ok((root, object))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(truth) => CstInputValue::Bool(*truth),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(name, value)| (name.clone(), input(value))).collect(),
        ),
    }
}

/// The objects and arrays that our parts go into, of those that exist.
pub fn containers(text: &str) -> Vec<String> {
    let Ok((_root, object)) = parse(text) else { return Vec::new() };
    let events = events(&object).into_iter().map(|(event, _)| format!("{HOOKS}.{event}"));
    [HOOKS, SERVERS]
        .into_iter()
        .filter(|name| object.get(name).is_some())
        .map(str::to_owned)
        .chain(events)
        .collect()
}

fn events(object: &CstObject) -> Vec<(String, CstArray)> {
    object
        .object_value(HOOKS)
        .iter()
        .flat_map(CstObject::properties)
        .filter_map(|event| Some((event.decoded_name()?, event.array_value()?)))
        .collect()
}

/// Only a bare call of a hook. One in a pipeline of the user's is theirs.
fn is_ours(handler: &CstNode) -> bool {
    let command = handler
        .to_serde_value()
        .and_then(|handler| Some(handler["command"].as_str()?.to_owned()))
        .unwrap_or_default();
    let Some((program, arguments)) = command.rsplit_once(" hook ") else { return false };
    let is_this_program = std::env::current_exe()
        .is_ok_and(|own| program.trim_end_matches('\'').ends_with(crate::disk::name_of(&own)));
    let is_bare = !command.contains(['|', ';', '&', '>'])
        && (arguments.starts_with("event") || arguments.starts_with("session-start --part "));
    is_bare
        && (is_this_program
            || program.rsplit('/').next().is_some_and(|name| name.contains("panewise")))
}

/// An entry of our name that runs something else, or with more, is the user's.
fn is_our_server(entry: &CstObjectProp) -> bool {
    entry.to_serde_value().is_some_and(|entry| {
        let only_home = entry["env"]
            .as_object()
            .into_iter()
            .flatten()
            .all(|(name, _)| name == "PANEWISE_HOME" || name.starts_with("XDG_"));
        entry["args"] == json!(["mcp"]) && only_home
    })
}

fn handlers_in(group: &CstNode) -> Vec<CstNode> {
    group
        .as_object()
        .and_then(|group| group.array_value(HOOKS))
        .map(|handlers| handlers.elements())
        .unwrap_or_default()
}

/// Returns whether there were any. The user may have put handlers of their own beside ours.
fn remove_ours(groups: &CstArray) -> bool {
    let mut found = false;
    for group in groups.elements() {
        let (ours, theirs): (Vec<_>, Vec<_>) = handlers_in(&group).into_iter().partition(is_ours);
        found |= !ours.is_empty();
        if theirs.is_empty() && !ours.is_empty() {
            group.remove()
        } else {
            ours.into_iter().for_each(CstNode::remove)
        }
    }
    found
}

/// The event, group and position of each of our handlers.
pub fn places_of_ours(text: &str) -> Result<Vec<(String, usize, usize)>> {
    let (_root, object) = parse(text.trim_start_matches(super::BOM))?;
    let mut places = Vec::new();
    for (event, groups) in events(&object) {
        for (number, group) in groups.elements().iter().enumerate() {
            places.extend(
                handlers_in(group)
                    .iter()
                    .enumerate()
                    .filter(|(_, handler)| is_ours(handler))
                    .map(|(at, _)| (event.clone(), number, at)),
            );
        }
    }
    Ok(places)
}

pub fn with_hooks(text: &str, wanted: &[(String, Vec<Value>)]) -> Result<String> {
    let (root, object) = parse(text)?;
    let hooks = object.object_value_or_create(HOOKS).context("`hooks` is not an object")?;
    for (event, handlers) in wanted {
        let groups = hooks
            .array_value_or_create(event)
            .with_context(|| format!("`hooks.{event}` is not an array"))?;
        let installed: Vec<Value> = groups
            .elements()
            .iter()
            .flat_map(handlers_in)
            .filter(is_ours)
            .filter_map(|handler| handler.to_serde_value())
            .collect();
        if installed != *handlers {
            remove_ours(&groups);
            groups.append(input(&json!({HOOKS: handlers})));
        }
    }
    Ok(root.to_string())
}

pub fn without_hooks(text: &str, kept: &[String]) -> Result<String> {
    let (root, object) = parse(text)?;
    let mut found = false;
    for (event, groups) in events(&object) {
        let had_ours = remove_ours(&groups);
        found |= had_ours;
        if had_ours && groups.elements().is_empty() && !kept.contains(&format!("{HOOKS}.{event}")) {
            object
                .object_value(HOOKS)
                .and_then(|hooks| hooks.get(&event))
                .into_iter()
                .for_each(|event| event.remove());
        }
    }
    Ok(if found { tidied(&root, &object, HOOKS, kept) } else { text.to_owned() })
}

pub fn with_server(text: &str, server: &Value) -> Result<String> {
    let (root, object) = parse(text)?;
    let servers =
        object.object_value_or_create(SERVERS).context("`mcpServers` is not an object")?;
    match servers.get(SERVER) {
        // The CLI or the user may have added to it.
        Some(known)
            if known.to_serde_value().is_some_and(|known| {
                server.as_object().into_iter().flatten().all(|(key, value)| known[key] == *value)
            }) => {}
        Some(known) if !is_our_server(&known) => {}
        Some(known) => known.set_value(input(server)),
        None => drop(servers.append(SERVER, input(server))),
    }
    Ok(root.to_string())
}

pub fn without_server(text: &str, kept: &[String]) -> Result<String> {
    let (root, object) = parse(text)?;
    let Some(server) =
        object.object_value(SERVERS).and_then(|servers| servers.get(SERVER)).filter(is_our_server)
    else {
        return Ok(text.to_owned());
    };
    server.remove();
    Ok(tidied(&root, &object, SERVERS, kept))
}

fn tidied(root: &CstRootNode, object: &CstObject, container: &str, kept: &[String]) -> String {
    let is_empty =
        object.object_value(container).is_some_and(|container| container.properties().is_empty());
    object
        .get(container)
        .filter(|_| is_empty && !kept.iter().any(|kept| kept == container))
        .into_iter()
        .for_each(|container| container.remove());
    root.to_string()
}
