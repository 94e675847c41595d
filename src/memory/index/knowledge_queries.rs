//! Asks the index what has been derived from a project's turns.

use std::ops::Range;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::keys::{ConversationKey, DocumentKey, KeyRange, OwnerKey, POSITION_BITS};
use super::schema::{self, read_json};
use super::sql;
use crate::memory::Owner;
use crate::memory::knowledge::{Gist, TurnFacts};

/// The overview tells of this many of the latest strands, and of as many more branches.
const MOST_STRANDS: usize = 10;
/// What is further back in a strand no longer says where it stands.
const MOST_TURNS_OF_STRAND: u32 = 40;

pub struct Knowledge<'a> {
    connection: &'a Connection,
    project: Owner,
    owner: OwnerKey,
    keys: KeyRange,
}

/// A turn that changed a file, or may have.
pub struct Change {
    pub key: DocumentKey,
    pub created_millis: i64,
    pub is_certain: bool,
}

struct StrandRow {
    conversation: ConversationKey,
    branch: Option<String>,
}

impl<'a> Knowledge<'a> {
    /// `None` if nothing of the project has been indexed.
    pub(super) fn of(connection: &'a Connection, project: &str) -> Result<Option<Self>> {
        let project = Owner::Project(project.to_owned());
        let row = schema::find_owner(connection, &project)?;
        Ok(row.map(|row| Self { connection, project, owner: row.key, keys: row.key.documents() }))
    }

    /// In no order.
    pub fn all_facts(&self) -> Result<Vec<TurnFacts>> {
        let query = "SELECT facts FROM facts WHERE key BETWEEN ?1 AND ?2";
        sql::rows(self.connection, query, [self.keys.first, self.keys.last], |row| {
            read_json(row, "facts")
        })
    }

    pub fn facts_of(&self, key: DocumentKey) -> Result<Option<TurnFacts>> {
        let query = "SELECT facts FROM facts WHERE key = ?1";
        sql::first_row(self.connection, query, [key], |row| read_json(row, "facts"))
    }

    /// The turns that name this handle of a fact as one that they reverse.
    pub fn turns_naming(&self, handle: &str) -> Result<Vec<TurnFacts>> {
        let query = "SELECT facts FROM reversals JOIN facts USING (key) WHERE handle = ?1 AND key BETWEEN ?2 AND ?3";
        let values = params![handle, self.keys.first, self.keys.last];
        sql::rows(self.connection, query, values, |row| read_json(row, "facts"))
    }

    pub fn gist_of(&self, key: DocumentKey) -> Result<Option<Gist>> {
        let query = "SELECT gist FROM gists WHERE key = ?1";
        sql::first_row(self.connection, query, [key], |row| read_json(row, "gist"))
    }

    /// The newest `limit` turns of a session, or of those before a time; oldest first.
    pub fn gists_of_session(
        &self,
        session: &str,
        before: Option<Timestamp>,
        limit: usize,
    ) -> Result<Vec<Gist>> {
        let Some(keys) = self.keys_of(session)? else { return Ok(Vec::new()) };
        self.newest_gists(keys, i64::MIN..before.map_or(i64::MAX, Timestamp::as_millisecond), limit)
    }

    /// The session's first turn that is not trivial.
    pub fn first_gist_of(&self, session: &str) -> Result<Option<Gist>> {
        let Some(keys) = self.keys_of(session)? else { return Ok(None) };
        let query = "SELECT gist FROM gists WHERE key BETWEEN ?1 AND ?2 AND NOT is_trivial ORDER BY created LIMIT 1";
        sql::first_row(self.connection, query, [keys.first, keys.last], |row| {
            read_json(row, "gist")
        })
    }

    fn keys_of(&self, session: &str) -> Result<Option<KeyRange>> {
        let query = "SELECT key FROM conversations WHERE name = ?1";
        let name = schema::conversation_name(&self.project, session);
        let conversation = sql::first_row(self.connection, query, [name], |row| row.get(0))?;
        Ok(conversation.map(ConversationKey::documents))
    }

    /// The newest `limit` turns from `since` on, oldest first.
    pub fn gists_since(&self, since: Option<Timestamp>, limit: usize) -> Result<Vec<Gist>> {
        self.newest_gists(
            self.keys,
            since.map_or(i64::MIN, Timestamp::as_millisecond)..i64::MAX,
            limit,
        )
    }

    fn newest_gists(&self, keys: KeyRange, millis: Range<i64>, limit: usize) -> Result<Vec<Gist>> {
        let query = "SELECT gist FROM gists WHERE key IN (
                SELECT key FROM gists INDEXED BY gists_in_brief
                WHERE key BETWEEN ?1 AND ?2 AND created >= ?3 AND created < ?4
                ORDER BY created DESC, key DESC LIMIT ?5
            ) ORDER BY created, key";
        let values = params![keys.first, keys.last, millis.start, millis.end, limit as i64];
        sql::rows(self.connection, query, values, |row| read_json(row, "gist"))
    }

    /// The latest turns of the latest strands, and of the latest strand of other branches; oldest first.
    pub fn gists_for_overview(&self) -> Result<Vec<Gist>> {
        let query = "SELECT gist FROM gists WHERE key IN (
                SELECT key FROM gists INDEXED BY gists_in_brief
                WHERE key BETWEEN ?1 AND ?2 AND branch IS ?3 ORDER BY created DESC, key DESC LIMIT ?4
            ) ORDER BY key";
        let mut gists: Vec<Gist> = Vec::new();
        for strand in self.strands_for_overview()? {
            let keys = strand.conversation.documents();
            let values = params![keys.first, keys.last, strand.branch, MOST_TURNS_OF_STRAND];
            gists.extend(sql::rows(self.connection, query, values, |row| read_json(row, "gist"))?);
        }
        gists.sort_by_key(|gist| gist.source.created);
        Ok(gists)
    }

    fn strands_for_overview(&self) -> Result<Vec<StrandRow>> {
        let query = format!(
            "SELECT key >> {POSITION_BITS}, branch FROM gists INDEXED BY gists_in_brief
             WHERE key BETWEEN ?1 AND ?2 AND NOT is_trivial GROUP BY 1, 2 ORDER BY max(created) DESC"
        );
        let newest_first =
            sql::rows(self.connection, &query, [self.keys.first, self.keys.last], |row| {
                Ok(StrandRow { conversation: row.get(0)?, branch: row.get(1)? })
            })?;
        let mut chosen: Vec<StrandRow> = Vec::new();
        for strand in newest_first {
            let is_new_branch = chosen.iter().all(|known| known.branch != strand.branch);
            if chosen.len() < MOST_STRANDS || (is_new_branch && chosen.len() < 2 * MOST_STRANDS) {
                chosen.push(strand);
            }
        }
        Ok(chosen)
    }

    /// Each file that some turn changed, or may have.
    pub fn changed_files(&self) -> Result<Vec<String>> {
        let query = "SELECT DISTINCT file FROM changes WHERE owner = ?1";
        sql::rows(self.connection, query, [self.owner], |row| row.get(0))
    }

    /// The first `limit` changes of a file after a time, oldest first.
    pub fn changes_of(
        &self,
        file: &str,
        after: Option<Timestamp>,
        limit: usize,
    ) -> Result<Vec<Change>> {
        let query = "SELECT key, created, is_certain FROM changes
             WHERE owner = ?1 AND file = ?2 AND created > ?3 ORDER BY created LIMIT ?4";
        let after = after.map_or(i64::MIN, Timestamp::as_millisecond);
        sql::rows(self.connection, query, params![self.owner, file, after, limit as i64], |row| {
            Ok(Change { key: row.get(0)?, created_millis: row.get(1)?, is_certain: row.get(2)? })
        })
    }
}
