//! The offer to let agents call the MCP tools that only read, with no prompt for each call.

use std::path::PathBuf;

use super::list_items::{List, ListItems, Syntax};
use super::mcp_server::{READ_ONLY_TOOLS, SERVER_NAME};
use super::offer::Offer;
use super::part::Part;
use super::target::Target;

const QUESTION: &str =
    "Let agents search and read memory, and see each other's panes, without asking each time?";

pub fn offer(path: PathBuf, rules: Part) -> Offer {
    let purpose = "rules that allow panewise's read-only tools".into();
    let target = Target { path, purpose, parts: vec![rules] };
    Offer { question: QUESTION.into(), is_suggested: true, target }
}

/// The rules in the JSON form that several CLIs share: `{"permissions": {"allow": [TOOL]}}`.
pub fn json_rules() -> Part {
    let list = List { syntax: Syntax::Json, table: "permissions".into(), name: "allow".into() };
    let rules = READ_ONLY_TOOLS.map(|tool| format!("mcp__{SERVER_NAME}__{tool}"));
    Part::Items(ListItems::at_end(list, rules.into()))
}
