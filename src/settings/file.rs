//! Reads the text of a settings file. Every error names its line.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Serialize};
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::tables::Settings;

/// What the rest of panewise adds to the settings file. This module knows no CLI or host by name.
pub struct Schema {
    /// The names that may follow `sources.`.
    pub sources: Vec<&'static str>,
    /// The values of `backend`, in `[model]` and in a source's table.
    pub backends: Vec<&'static str>,
    pub host_tables: Vec<HostTable>,
}

/// A top-level table that a host declares in its own folder.
#[derive(Clone, Copy)]
pub struct HostTable {
    pub name: &'static str,
    /// Checks the table, if the file has it, and fills in its defaults.
    complete: fn(Option<Spanned<DeValue<'_>>>) -> Result<toml::Value, Mistake>,
}

impl HostTable {
    /// Read it back with [`Settings::host_table`].
    pub const fn of<T: Default + Serialize + DeserializeOwned>(name: &'static str) -> Self {
        Self { name, complete: complete_table::<T> }
    }
}

fn complete_table<T: Default + Serialize + DeserializeOwned>(
    written: Option<Spanned<DeValue<'_>>>,
) -> Result<toml::Value, Mistake> {
    let table = match written {
        Some(written) => T::deserialize(written.into_deserializer())?,
        None => T::default(),
    };
    toml::Value::try_from(table).map_err(|error| Mistake { message: error.to_string(), span: None })
}

/// What is wrong in a settings file, and where.
pub struct Mistake {
    pub message: String,
    span: Option<Range<usize>>,
}

impl Mistake {
    /// Counted from 1, in the text that was parsed.
    pub fn line_in(&self, content: &str) -> usize {
        let start = self.span.as_ref().map_or(0, |span| span.start);
        content.get(..start).unwrap_or_default().matches('\n').count() + 1
    }
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        Self { message: error.message().trim().to_owned(), span: error.span() }
    }
}

pub fn parse(content: &str, schema: &Schema) -> Result<Settings, Mistake> {
    let mut document = DeTable::parse(content)?;

    let own_tables = toml::Table::try_from(Settings::default()).unwrap_or_default();
    let mut table_names: Vec<&str> = own_tables.keys().map(String::as_str).collect();
    table_names.extend(schema.host_tables.iter().map(|table| table.name));
    check_keys(document.get_ref(), &table_names)?;
    if let Some(DeValue::Table(sources)) = document.get_ref().get("sources").map(Spanned::get_ref) {
        check_keys(sources, &schema.sources)?;
        for source in sources.values() {
            check_backend(source.get_ref(), &schema.backends)?;
        }
    }
    if let Some(model) = document.get_ref().get("model") {
        check_backend(model.get_ref(), &schema.backends)?;
    }

    let mut hosts = BTreeMap::new();
    for table in &schema.host_tables {
        let written = document.get_mut().remove(table.name);
        hosts.insert(table.name.to_owned(), (table.complete)(written)?);
    }
    Ok(Settings { hosts, ..Settings::deserialize(Deserializer::from(document))? })
}

/// Words its complaint as serde does for the tables whose keys are fixed.
fn check_keys(table: &DeTable<'_>, known: &[&str]) -> Result<(), Mistake> {
    let Some(unknown) = table.keys().find(|key| !known.contains(&key.get_ref().as_ref())) else {
        return Ok(());
    };
    let expected = known.join("`, `");
    Err(Mistake {
        message: format!("unknown field `{}`, expected one of `{expected}`", unknown.get_ref()),
        span: Some(unknown.span()),
    })
}

fn check_backend(table: &DeValue<'_>, known: &[&str]) -> Result<(), Mistake> {
    let Some(written) = table.get("backend") else { return Ok(()) };
    match written.get_ref().as_str() {
        Some(name) if !known.contains(&name) => Err(Mistake {
            message: format!("unknown backend `{name}`, expected one of `{}`", known.join("`, `")),
            span: Some(written.span()),
        }),
        _ => Ok(()),
    }
}
