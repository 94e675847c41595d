//! panewise's entry in a CLI's list of MCP servers, in JSON or in TOML.

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TomlError};

use super::json::{JsonDocument, SERVERS, to_input};
use super::launcher::{HOME_VARIABLE, Launcher};

const SERVER_NAME: &str = "panewise";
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

pub(super) fn add_to_json(text: &str, server: &Value) -> Result<String> {
    let document = JsonDocument::parse(text)?;
    let servers =
        document.object.object_value_or_create(SERVERS).context("`mcpServers` is not an object")?;
    if let Some(property) = servers.get(SERVER_NAME) {
        let installed = property.to_serde_value().unwrap_or_default();
        if is_ours(&installed) && !has_every_field(&installed, server) {
            property.set_value(to_input(server));
        }
    } else {
        servers.append(SERVER_NAME, to_input(server));
    }
    Ok(document.text())
}

pub(super) fn remove_from_json(text: &str, kept_containers: &[String]) -> Result<String> {
    let document = JsonDocument::parse(text)?;
    let servers = document.object.object_value(SERVERS);
    let Some(property) = servers.and_then(|servers| servers.get(SERVER_NAME)) else {
        return Ok(text.to_owned());
    };
    if !is_ours(&property.to_serde_value().unwrap_or_default()) {
        return Ok(text.to_owned());
    }
    property.remove();
    document.remove_if_empty(SERVERS, kept_containers);
    Ok(document.text())
}

/// An entry of our name is the user's own if it has other arguments or variables than setup writes.
fn is_ours(installed: &Value) -> bool {
    let has_only_our_variables = match installed["env"].as_object() {
        Some(env) => env.keys().all(|name| name == HOME_VARIABLE || name.starts_with("XDG_")),
        None => true,
    };
    installed["args"] == json!(ARGUMENTS) && has_only_our_variables
}

/// The CLI or the user may have added fields, which does not make the entry outdated.
fn has_every_field(installed: &Value, wanted: &Value) -> bool {
    let Some(fields) = wanted.as_object() else { return true };
    fields.iter().all(|(name, value)| installed[name] == *value)
}

pub(super) fn add_to_toml(text: &str, server: &Value) -> Result<String> {
    let mut document = parse_toml(text)?;
    // An implicit table gets no heading of its own.
    let mut no_servers = Table::new();
    no_servers.set_implicit(true);
    let servers = document.entry(TOML_SERVERS).or_insert(no_servers.into());
    let servers = servers.as_table_like_mut().context("`mcp_servers` is not a table")?;

    let installed = servers.get(SERVER_NAME);
    let installed_command = installed.and_then(|installed| installed.get("command")?.as_str());
    if installed_command == server["command"].as_str() {
        return Ok(text.to_owned());
    }
    servers.insert(SERVER_NAME, toml_table(server).into());
    Ok(document.to_string())
}

pub(super) fn remove_from_toml(text: &str) -> Result<String> {
    let mut document = parse_toml(text)?;
    let servers = document.get_mut(TOML_SERVERS).and_then(Item::as_table_like_mut);
    let Some(servers) = servers else { return Ok(text.to_owned()) };
    if servers.remove(SERVER_NAME).is_none() {
        return Ok(text.to_owned());
    }
    Ok(document.to_string())
}

fn parse_toml(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|error: TomlError| anyhow!("it is not valid TOML: {}", error.message()))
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
