//! What model calls have cost, by local day.

use anyhow::Result;
use rusqlite::{Row, params};

use super::database::Store;
use crate::protocol::Spend;

impl Store {
    pub fn spend(&self, day: &str) -> Result<Spend> {
        let query = "SELECT calls, tokens, usd FROM spend WHERE day = ?1";
        Ok(self.row(query, [day], read_spend)?.unwrap_or_default())
    }

    pub fn add_spend(&self, day: &str, more: Spend) -> Result<()> {
        let statement = "INSERT INTO spend VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET calls = calls + ?2, tokens = tokens + ?3, usd = usd + ?4";
        let values = params![day, more.calls.cast_signed(), more.tokens.cast_signed(), more.usd];
        self.execute(statement, values)
    }
}

fn read_spend(row: &Row) -> rusqlite::Result<Spend> {
    let count = |number: i64| number.max(0).cast_unsigned();
    Ok(Spend { calls: count(row.get(0)?), tokens: count(row.get(1)?), usd: row.get(2)? })
}
