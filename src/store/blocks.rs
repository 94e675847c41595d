//! What blocks keep across restarts.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::database::Store;
use super::facts::SUBAGENT_NAME_TOPIC;
use crate::clock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OpenedBy {
    /// A host asked for the block.
    Host,
    /// panewise came upon the session by itself.
    Discovery,
}

impl Store {
    /// A row that does not parse counts as none.
    pub fn saved_block<T: DeserializeOwned>(&self, id: &str) -> Result<Option<T>> {
        let json: Option<String> = self.value("SELECT saved FROM blocks WHERE id = ?1", [id])?;
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }

    pub fn save_block(&self, id: &str, opened_by: OpenedBy, saved: &impl Serialize) -> Result<()> {
        let is_hosted = opened_by == OpenedBy::Host;
        let json = serde_json::to_string(saved)?;
        let values = params![id, is_hosted, clock::now().as_second(), json];
        self.execute("REPLACE INTO blocks VALUES (?1, ?2, ?3, ?4)", values)
    }

    /// The blocks that hosts opened, and that were saved at or after `since`.
    pub fn hosted_blocks<T: DeserializeOwned>(&self, since: Timestamp) -> Result<Vec<T>> {
        self.blocks_where("hosted AND updated >= ?1", since)
    }

    /// Those that discovery would not find: hosts' blocks, and those whose process only a hook has
    /// named. One that is still open is kept however long ago it was saved.
    pub fn kept_blocks<T: DeserializeOwned>(&self, since: Timestamp) -> Result<Vec<T>> {
        let condition = "saved ->> '$.hooked' IS NOT NULL
            OR hosted AND (updated >= ?1 OR saved ->> '$.closed' IS NOT 1)";
        self.blocks_where(condition, since)
    }

    /// Drops the titles and names that were made of a session, and keeps those that the user gave.
    pub fn drop_words_of_session(&self, session: &str) -> Result<()> {
        // Release 0.1 did not note which session a host's block shows, so it could be this one.
        let of_session = "json_valid(saved) AND (id = ?1 OR saved ->> '$.session' = ?1
            OR hosted AND json_type(saved, '$.session') IS NULL)";
        let names = format!(
            "DELETE FROM facts WHERE topic = ?2
             AND substr(key, 1, instr(key, '/') - 1) IN (SELECT id FROM blocks WHERE {of_session})"
        );
        self.execute(&names, [session, SUBAGENT_NAME_TOPIC])?;
        let titles = format!(
            "UPDATE blocks SET saved = json_remove(saved, '$.titles.automatic', '$.titles.provider_seen')
             WHERE {of_session}"
        );
        self.execute(&titles, [session])
    }

    /// Rows that do not parse are left out.
    fn blocks_where<T: DeserializeOwned>(
        &self,
        condition: &str,
        since: Timestamp,
    ) -> Result<Vec<T>> {
        let query = format!("SELECT saved FROM blocks WHERE json_valid(saved) AND ({condition})");
        let parsed = self.rows(&query, [since.as_second()], |row| {
            Ok(serde_json::from_str(row.get_ref(0)?.as_str()?))
        })?;
        Ok(parsed.into_iter().filter_map(Result::ok).collect())
    }
}
