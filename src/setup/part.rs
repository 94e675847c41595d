//! The kinds of thing that panewise keeps in the user's files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::{COMMAND_SERVERS, SERVERS};
use super::json_hooks::{self, EventHooks};
use super::kdl_lines::{self, KdlLines};
use super::list_items::ListItems;
use super::{marked_lines, mcp_server, text_file};

/// Parts are saved in `setup.json`, so their serialised form must not change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// Handlers under `hooks` in a JSON file.
    Hooks(Vec<EventHooks>),
    /// Our entry under `mcpServers` in a JSON file.
    JsonServer(Value),
    /// Our entry under `mcp` in a JSON file.
    JsonCommandServer(Value),
    /// Our entry under `mcp_servers` in a TOML file.
    TomlServer(Value),
    /// Items in a list that the user may add to.
    Items(ListItems),
    /// Lines between two marks, in a file whose comments start with `#`.
    Lines(String),
    /// The same inside a node of a KDL file.
    KdlLines(KdlLines),
    /// A file that is wholly ours, such as a plugin. It is its target's only part.
    Whole(String),
    /// A symlink to this path. It is its target's only part.
    Link(PathBuf),
}

impl Part {
    fn add_to(&self, text: &str) -> Result<String> {
        match self {
            Self::Hooks(hooks) => json_hooks::add(text, hooks),
            Self::JsonServer(server) => mcp_server::add_to_json(text, SERVERS, server),
            Self::JsonCommandServer(server) => {
                mcp_server::add_to_json(text, COMMAND_SERVERS, server)
            }
            Self::TomlServer(server) => mcp_server::add_to_toml(text, server),
            Self::Items(items) => items.add_to(text),
            Self::Lines(lines) => marked_lines::add(text, lines),
            Self::KdlLines(lines) => lines.add_to(text),
            Self::Whole(whole) => Ok(whole.clone()),
            Self::Link(_) => Ok(text.to_owned()),
        }
    }

    fn remove_from(&self, text: &str, kept_containers: &[String]) -> Result<String> {
        match self {
            Self::Hooks(_) => json_hooks::remove(text, kept_containers),
            Self::JsonServer(_) => mcp_server::remove_from_json(text, SERVERS, kept_containers),
            Self::JsonCommandServer(_) => {
                mcp_server::remove_from_json(text, COMMAND_SERVERS, kept_containers)
            }
            Self::TomlServer(_) => mcp_server::remove_from_toml(text),
            Self::Items(items) => items.remove_from(text),
            Self::Lines(_) => marked_lines::remove(text),
            Self::KdlLines(_) => kdl_lines::remove(text),
            Self::Whole(_) | Self::Link(_) => Ok(String::new()),
        }
    }
}

/// A file's content with every one of `parts` in it, and up to date.
pub fn add_all(content: &str, parts: &[Part]) -> Result<String> {
    text_file::edit(content, |mut text| {
        for part in parts {
            text = part.add_to(&text)?;
        }
        Ok(text)
    })
}

/// A file's content with none of `parts`. A JSON container that this empties goes too, unless it is kept.
pub fn remove_all(content: &str, parts: &[Part], kept_containers: &[String]) -> Result<String> {
    text_file::edit(content, |mut text| {
        for part in parts.iter().rev() {
            text = part.remove_from(&text, kept_containers)?;
        }
        Ok(text)
    })
}

/// What there is to undo once `parts` are added to `content`, in which setup has put `earlier`.
pub fn to_record(content: &str, parts: &[Part], earlier: &[Part]) -> Result<Vec<Part>> {
    // Items that are there already are asked for no more, so only the record knows them as ours.
    let mut recorded = earlier.to_vec();
    recorded.retain(|part| matches!(part, Part::Items(_)));
    for part in parts {
        recorded.push(match part {
            Part::Items(items) => {
                Part::Items(items.missing_from(text_file::without_byte_order_mark(content))?)
            }
            other => other.clone(),
        });
    }
    Ok(recorded)
}

/// Where the symlink leads, if `parts` stand for one.
pub fn link_destination(parts: &[Part]) -> Option<&Path> {
    match parts {
        [Part::Link(destination)] => Some(destination),
        _ => None,
    }
}

/// Whether the file holds nothing of the user's.
pub fn fill_the_file(parts: &[Part]) -> bool {
    matches!(parts, [Part::Whole(_) | Part::Link(_)])
}
