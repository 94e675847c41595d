//! What blocks keep across restarts.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use crate::clock;

impl Store {
    pub fn saved_block<T: DeserializeOwned>(&self, id: &str) -> Result<Option<T>> {
        let json: Option<String> =
            self.row("SELECT saved FROM blocks WHERE id = ?1", [id], |row| row.get(0))?;
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }

    /// The blocks that hosts opened, and that were saved at or after `since`.
    pub fn hosted_blocks<T: DeserializeOwned>(&self, since: Timestamp) -> Result<Vec<T>> {
        self.blocks_where("hosted", since)
    }

    fn blocks_where<T: DeserializeOwned>(
        &self,
        condition: &str,
        since: Timestamp,
    ) -> Result<Vec<T>> {
        let query = format!("SELECT saved FROM blocks WHERE {condition} AND updated >= ?1");
        let rows = self.rows(&query, [since.as_second()], |row| {
            Ok(serde_json::from_str(row.get_ref(0)?.as_str()?).ok())
        });
        Ok(rows?.into_iter().flatten().collect())
    }

    /// Those that discovery would not find: hosts' blocks, and those whose process only a hook has named.
    pub fn kept_blocks<T: DeserializeOwned>(&self, since: Timestamp) -> Result<Vec<T>> {
        self.blocks_where("(hosted OR saved ->> '$.hooked' IS NOT NULL)", since)
    }

    pub fn save_block(&self, id: &str, hosted: bool, saved: &impl Serialize) -> Result<()> {
        let values = params![id, hosted, clock::now().as_second(), serde_json::to_string(saved)?];
        self.execute("REPLACE INTO blocks VALUES (?1, ?2, ?3, ?4)", values).map(drop)
    }
}
