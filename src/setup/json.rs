//! A JSON settings file that can be edited without losing its comments, order or layout.

use anyhow::{Context, Result, anyhow};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

pub const HOOKS: &str = "hooks";
pub const SERVERS: &str = "mcpServers";
/// Where a CLI has its servers if it takes each one's program and arguments as one list.
pub const COMMAND_SERVERS: &str = "mcp";

pub struct JsonDocument {
    root: CstRootNode,
    /// The object at the top. Edits to it, or to anything in it, change the document.
    pub object: CstObject,
}

/// One event under `hooks`.
pub struct HookEvent {
    pub name: String,
    /// Each group is an object with an array of handlers.
    pub groups: CstArray,
}

impl HookEvent {
    /// Its name among the [`containers`].
    pub fn container(&self) -> String {
        format!("{HOOKS}.{}", self.name)
    }
}

impl JsonDocument {
    /// An empty file counts as an empty object.
    pub fn parse(text: &str) -> Result<Self> {
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let text = if text.trim().is_empty() { "{}\n" } else { text };
        let root = CstRootNode::parse(text, &options)
            .map_err(|error| anyhow!("it is not valid JSON: {error}"))?;
        let object = root.object_value().context("it is not a JSON object")?;
        Ok(Self { root, object })
    }

    pub fn text(&self) -> String {
        self.root.to_string()
    }

    pub fn hook_events(&self) -> Vec<HookEvent> {
        let Some(hooks) = self.object.object_value(HOOKS) else { return Vec::new() };
        let mut events = Vec::new();
        for property in hooks.properties() {
            if let Some(name) = property.decoded_name()
                && let Some(groups) = property.array_value()
            {
                events.push(HookEvent { name, groups });
            }
        }
        events
    }

    /// Takes out a top-level object that has nothing left in it, unless it is one of the kept ones.
    pub fn remove_if_empty(&self, container: &str, kept_containers: &[String]) {
        let is_kept = kept_containers.iter().any(|kept| kept == container);
        let found = self.object.object_value(container);
        let is_empty = found.is_some_and(|found| found.properties().is_empty());
        if is_empty
            && !is_kept
            && let Some(property) = self.object.get(container)
        {
            property.remove();
        }
    }
}

/// The objects and arrays that our parts go into, of those that `text` has. None if it is not JSON.
pub fn containers(text: &str) -> Vec<String> {
    let Ok(document) = JsonDocument::parse(text) else { return Vec::new() };
    let mut containers = Vec::new();
    for name in [HOOKS, SERVERS, COMMAND_SERVERS] {
        if document.object.get(name).is_some() {
            containers.push(name.to_owned());
        }
    }
    containers.extend(document.hook_events().iter().map(HookEvent::container));
    containers
}

/// A value in the form that the editor takes.
pub fn to_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(truth) => CstInputValue::Bool(*truth),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(name, value)| (name.clone(), to_input(value))).collect(),
        ),
    }
}
