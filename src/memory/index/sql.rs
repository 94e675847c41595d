//! Runs SQL statements, each of which is prepared once for a connection.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, Params, Row};

pub fn execute(connection: &Connection, statement: &str, values: impl Params) -> Result<()> {
    connection.prepare_cached(statement)?.execute(values)?;
    Ok(())
}

pub fn rows<T>(
    connection: &Connection,
    query: &str,
    values: impl Params,
    read: impl FnMut(&Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    let mut statement = connection.prepare_cached(query)?;
    let rows = statement.query_map(values, read)?;
    Ok(rows.collect::<rusqlite::Result<_>>()?)
}

pub fn first_row<T>(
    connection: &Connection,
    query: &str,
    values: impl Params,
    read: impl FnOnce(&Row) -> rusqlite::Result<T>,
) -> Result<Option<T>> {
    Ok(connection.prepare_cached(query)?.query_row(values, read).optional()?)
}
