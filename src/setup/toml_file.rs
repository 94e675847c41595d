//! A TOML settings file that can be edited without losing its comments, order or layout.

use anyhow::{Context, Result, anyhow};
use toml_edit::{DocumentMut, Table, TableLike, TomlError};

pub fn parse(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|error: TomlError| anyhow!("it is not valid TOML: {}", error.message()))
}

/// A new table gets a heading only once it has a value of its own.
pub fn table_or_create<'a>(
    document: &'a mut DocumentMut,
    name: &str,
) -> Result<&'a mut dyn TableLike> {
    let mut new = Table::new();
    new.set_implicit(true);
    let table = document.entry(name).or_insert(new.into());
    table.as_table_like_mut().with_context(|| format!("`{name}` is not a table"))
}
