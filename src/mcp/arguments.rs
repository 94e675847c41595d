//! The tools' arguments. An agent reads each field's doc comment as that argument's description.

use std::collections::BTreeMap;
use std::sync::Arc;

use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::protocol::knowledge::Why;
use crate::protocol::memory::{Map, Read, Search};

#[derive(Deserialize, JsonSchema)]
pub struct SearchArguments {
    /// Plain words, identifiers, paths or an error message
    // An agent is told that it is required, but a search by `file` or `days` alone still works.
    #[serde(default)]
    #[schemars(!default)]
    query: String,
    /// Only turns that touched this file
    file: Option<String>,
    /// Only the last this many days
    days: Option<u32>,
    /// How many hits; 8 by default, 25 at most
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct MapArguments {
    /// A session id from this tool or from a hit
    session: Option<String>,
    /// Where to go on from, as the previous reply said
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ReadArguments {
    /// A turn's id, or a note's name
    id: String,
    /// A heading in it
    section: Option<String>,
    /// Where to go on from, as the previous reply said
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct WhyArguments {
    /// The path of a file or a folder
    file: String,
    /// How many turns; 20 by default
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct RememberArguments {
    /// A few words joined by hyphens, such as test-commands
    pub name: String,
    /// The note, in markdown; empty removes it
    pub text: String,
}

#[derive(JsonSchema)]
pub struct NoArguments {}

impl From<SearchArguments> for Search {
    fn from(SearchArguments { query, file, days, limit }: SearchArguments) -> Self {
        Self { query, file, days, limit }
    }
}

impl From<MapArguments> for Map {
    fn from(MapArguments { session, offset }: MapArguments) -> Self {
        Self { session, offset }
    }
}

impl From<ReadArguments> for Read {
    fn from(ReadArguments { id, section, offset }: ReadArguments) -> Self {
        Self { id, section, offset }
    }
}

impl From<WhyArguments> for Why {
    fn from(WhyArguments { file, limit }: WhyArguments) -> Self {
        Self { file: file.into(), limit }
    }
}

/// The part of JSON Schema that every CLI and model accepts. Some refuse a tool whose schema has a
/// list of types, a `format` or a `$schema`, all of which schemars writes.
#[derive(Serialize, Deserialize)]
struct PlainSchema {
    r#type: String,
    #[serde(default)]
    properties: BTreeMap<String, PlainProperty>,
    #[serde(default)]
    required: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct PlainProperty {
    r#type: PropertyType,
    description: String,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum PropertyType {
    One(String),
    /// As in `["string", "null"]`.
    WithNull([String; 2]),
}

/// It panics on a field that has no doc comment or no simple type, which the tests would show.
pub fn plain_schema<Arguments: JsonSchema>() -> Arc<JsonObject> {
    let mut schema: PlainSchema = serde_json::from_value(schemars::schema_for!(Arguments).into())
        .expect("each argument has a description and a simple type");
    for property in schema.properties.values_mut() {
        // Leaving it out of `required` already says that it is optional.
        if let PropertyType::WithNull([name, _null]) = &property.r#type {
            property.r#type = PropertyType::One(name.clone());
        }
    }
    Arc::new(rmcp::model::object(serde_json::json!(schema)))
}
