//! panewise's entry in a CLI's list of MCP servers, in JSON or in TOML.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use toml_edit::{Array, InlineTable, Item, Table};

use super::json::{JsonDocument, to_input};
use super::launcher::{HOME_VARIABLE, Launcher};
use super::toml_file;

pub const SERVER_NAME: &str = "panewise";
/// The tools that change nothing, which setup offers to allow.
pub const READ_ONLY_TOOLS: [&str; 5] =
    ["memory_search", "memory_map", "memory_read", "panes", "why"];
const ARGUMENTS: [&str; 1] = ["mcp"];
const TOML_SERVERS: &str = "mcp_servers";

/// The usual fields, for a `Part::JsonServer` or a `Part::TomlServer`.
pub fn entry(launcher: &Launcher) -> Value {
    let mut server = json!({"command": launcher.program, "args": ARGUMENTS});
    if !launcher.env.is_empty() {
        server["env"] = launcher.env.iter().cloned().collect();
    }
    server
}

/// The fields for a `Part::JsonCommandServer`.
pub fn command_entry(launcher: &Launcher) -> Value {
    let mut server = json!({"type": "local", "command": [launcher.program, ARGUMENTS[0]]});
    if !launcher.env.is_empty() {
        server["environment"] = launcher.env.iter().cloned().collect();
    }
    server
}

pub(super) fn add_to_json(text: &str, container: &str, server: &Value) -> Result<String> {
    let document = JsonDocument::parse(text)?;
    let servers = document
        .object
        .object_value_or_create(container)
        .with_context(|| format!("`{container}` is not an object"))?;
    if let Some(property) = servers.get(SERVER_NAME) {
        let installed = property.to_serde_value().unwrap_or_default();
        if is_ours(&installed)
            && let Some(entry) = property.object_value()
        {
            for (name, value) in outdated_fields(&installed, server) {
                match entry.get(name) {
                    Some(field) => field.set_value(to_input(value)),
                    None => drop(entry.append(name, to_input(value))),
                }
            }
        }
    } else {
        servers.append(SERVER_NAME, to_input(server));
    }
    Ok(document.text())
}

pub(super) fn remove_from_json(
    text: &str,
    container: &str,
    kept_containers: &[String],
) -> Result<String> {
    let document = JsonDocument::parse(text)?;
    let servers = document.object.object_value(container);
    let Some(property) = servers.and_then(|servers| servers.get(SERVER_NAME)) else {
        return Ok(text.to_owned());
    };
    if !is_ours(&property.to_serde_value().unwrap_or_default()) {
        return Ok(text.to_owned());
    }
    property.remove();
    document.remove_if_empty(container, kept_containers);
    Ok(document.text())
}

/// An entry of our name is the user's own if it has other arguments or variables than setup writes.
fn is_ours(installed: &Value) -> bool {
    let has_only_our_variables =
        match installed["env"].as_object().or(installed["environment"].as_object()) {
            Some(env) => env.keys().all(|name| name == HOME_VARIABLE || name.starts_with("XDG_")),
            None => true,
        };
    let after_program = installed["command"].as_array().and_then(|command| command.get(1..));
    let arguments = after_program.or(installed["args"].as_array().map(Vec::as_slice));
    arguments.is_some_and(|arguments| arguments == ARGUMENTS) && has_only_our_variables
}

/// The CLI or the user may have added other fields, which stay.
fn outdated_fields<'a>(installed: &Value, wanted: &'a Value) -> Vec<(&'a String, &'a Value)> {
    let fields = wanted.as_object().into_iter().flatten();
    fields.filter(|(name, value)| installed[name] != **value).collect()
}

pub(super) fn add_to_toml(text: &str, server: &Value) -> Result<String> {
    let mut document = toml_file::parse(text)?;
    let servers = toml_file::table_or_create(&mut document, TOML_SERVERS)?;
    let wanted = toml_table(server);
    let Some(entry) = servers.get_mut(SERVER_NAME) else {
        servers.insert(SERVER_NAME, wanted.into());
        return Ok(document.to_string());
    };
    let installed = installed_in_toml(text);
    let outdated = outdated_fields(&installed, server);
    if !is_ours(&installed) || outdated.is_empty() {
        return Ok(text.to_owned());
    }
    for (name, _) in outdated {
        entry[name] = wanted[name].clone();
    }
    Ok(document.to_string())
}

pub(super) fn remove_from_toml(text: &str) -> Result<String> {
    let mut document = toml_file::parse(text)?;
    if !is_ours(&installed_in_toml(text)) {
        return Ok(text.to_owned());
    }
    if let Some(servers) = document.get_mut(TOML_SERVERS).and_then(Item::as_table_like_mut) {
        servers.remove(SERVER_NAME);
    }
    Ok(document.to_string())
}

/// Null if there is no entry.
fn installed_in_toml(text: &str) -> Value {
    let settings: Value = toml::from_str(text).unwrap_or_default();
    settings[TOML_SERVERS][SERVER_NAME].clone()
}

fn toml_table(server: &Value) -> Table {
    let mut table = Table::new();
    table["command"] = server["command"].as_str().unwrap_or_default().into();
    table["args"] = Array::from_iter(ARGUMENTS).into();
    if let Some(env) = server["env"].as_object() {
        let variables = env.iter().map(|(name, value)| (name, value.as_str().unwrap_or_default()));
        table["env"] = InlineTable::from_iter(variables).into();
    }
    table
}
