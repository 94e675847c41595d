//! Every question that can be asked of the index.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, Row, params};

use super::holding::Holding;
use super::keys::{ConversationKey, DocumentKey, KeyRange, OWNER_SHIFT};
use super::knowledge_queries::Knowledge;
use super::schema::{self, read_entry};
use super::scope::Scope;
use super::searchable::LANGUAGE_OF_PATHS;
use super::vocabulary::Vocabulary;
use super::{sql, terms};
use crate::memory::Owner;
use crate::protocol::memory::MemoryEntry;
use crate::redact::Redactor;

/// The last Unicode character, in UTF-8. Whatever starts with a text sorts below the two joined.
const LAST_CHARACTER: &str = "x'F4908080'";
/// Enough to tell that the start of an id is ambiguous, even if some of the files are gone.
const MOST_IDS_WITH_PREFIX: u32 = 20;
/// More would hardly narrow a search for a file.
const MOST_WORDS_OF_NAME: usize = 8;

/// The index at one moment. Its answers keep to its scope, unless a method says otherwise.
pub struct Snapshot {
    /// It is in a transaction, which ends when it is closed.
    connection: Connection,
    /// `None` stands for all of them.
    owners: Option<Vec<Owner>>,
    /// The keys of the owners' documents, in ascending order.
    ranges: Vec<KeyRange>,
    redactor: Redactor,
}

#[derive(Clone, Copy)]
pub struct ConversationSize {
    pub key: ConversationKey,
    pub turns: f64,
    /// In terms.
    pub length: f64,
}

/// What ranking reads of a document.
pub struct DocumentTerms {
    pub created_at: Timestamp,
    /// The code of each term, in the order of the text.
    pub codes: Vec<u32>,
    /// How many of the first codes are those of the title and the topics.
    pub heading_length: usize,
}

/// What the index can tell of a document without reading its entry.
#[derive(Clone, Copy)]
pub struct Filter<'a> {
    /// The earliest time of its creation, as the next is the latest.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// The name of a file or a folder. A document that has its words elsewhere than in a path passes too.
    pub name_in_path: Option<&'a str>,
}

/// The documents that hold some terms.
#[derive(Default)]
pub struct Holders {
    /// In ascending order.
    pub keys: Vec<DocumentKey>,
    /// Where the reading of an owner's documents stopped, if it did not get to their first.
    pub read_back_to: Option<DocumentKey>,
}

/// Sorts by time, and then by key.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DatedKey {
    created_second: i64,
    key: DocumentKey,
}

impl Snapshot {
    pub(super) fn begin(connection: Connection, scope: Scope, redactor: &Redactor) -> Result<Self> {
        // Few pages are read twice, and reusing a small cache is quicker than growing one.
        connection.execute_batch("PRAGMA cache_size = 48; BEGIN")?;
        let owners = match scope {
            Scope::Project(project) | Scope::ProjectAsIndexed(project) => {
                Some(vec![Owner::Project(project.to_owned())])
            }
            Scope::ProjectAndGlobal(project) => {
                Some(vec![Owner::Project(project.to_owned()), Owner::Global])
            }
            Scope::EverythingFrom(_) | Scope::Everything => None,
        };
        let ranges = match &owners {
            Some(owners) => key_ranges(&connection, owners)?,
            None => vec![KeyRange::ALL],
        };
        Ok(Self { connection, owners, ranges, redactor: redactor.clone() })
    }

    /// The entry may have been indexed before a pattern was added to `privacy.redact`.
    fn masked(&self, mut entry: MemoryEntry) -> MemoryEntry {
        let lists = entry.topics.iter_mut().chain(&mut entry.files).chain(&mut entry.unverified);
        let lists = lists.chain(entry.changed.iter_mut().flatten());
        for text in lists.chain(&mut entry.branch).chain([&mut entry.title]) {
            *text = self.redactor.redact(text);
        }
        entry
    }

    fn entries(&self, query: &str, values: impl rusqlite::Params) -> Result<Vec<MemoryEntry>> {
        sql::rows(&self.connection, query, values, |row| Ok(self.masked(read_entry(row)?)))
    }

    /// What is derived from a project's turns. Its text is as it was redacted when they were indexed.
    pub fn knowledge(&self, project: &str) -> Result<Option<Knowledge<'_>>> {
        Knowledge::of(&self.connection, project)
    }

    /// Those outside the scope too.
    pub fn key_of(&self, path: &str) -> Result<Option<DocumentKey>> {
        sql::first_row(
            &self.connection,
            "SELECT key FROM documents WHERE path = ?1",
            [path],
            |row| row.get(0),
        )
    }

    /// All turns and notes, newest first.
    pub fn newest_entries(&self) -> Result<Vec<MemoryEntry>> {
        let mut entries = Vec::new();
        for owner in &self.owners()? {
            entries.extend(schema::newest_entries(&self.connection, owner, u32::MAX)?);
        }
        entries.sort_by_key(|entry| Reverse(entry.created));
        Ok(entries)
    }

    /// Those in its scope.
    pub fn owners(&self) -> Result<Vec<Owner>> {
        match &self.owners {
            Some(owners) => Ok(owners.clone()),
            None => Ok(Vec::from_iter(schema::indexed_owners(&self.connection)?)),
        }
    }

    pub fn entry(&self, key: DocumentKey) -> Result<Option<MemoryEntry>> {
        let query = "SELECT entry FROM documents WHERE key = ?1";
        Ok(self.entries(query, [key])?.pop())
    }

    /// Puts a question to a document's entry. It is quicker than `entry`, since nothing needs masking.
    pub fn fits(&self, key: DocumentKey, test: impl Fn(&MemoryEntry) -> bool) -> Result<bool> {
        let query = "SELECT entry FROM documents WHERE key = ?1";
        Ok(sql::first_row(&self.connection, query, [key], read_entry)?.as_ref().is_some_and(test))
    }

    /// Those outside the scope too.
    pub fn entries_with_id(&self, id: &str) -> Result<Vec<MemoryEntry>> {
        self.entries("SELECT entry FROM documents WHERE id = ?1", [id])
    }

    /// The first few, and those outside the scope too.
    pub fn entries_with_id_prefix(&self, prefix: &str) -> Result<Vec<MemoryEntry>> {
        let query = format!(
            "SELECT entry FROM documents WHERE id >= ?1 AND id < ?1 || {LAST_CHARACTER}
             LIMIT {MOST_IDS_WITH_PREFIX}"
        );
        self.entries(&query, [prefix])
    }

    /// The turns of the project's session whose id is or starts with `session`, oldest first.
    pub fn turns_of_session(&self, project: &str, session: &str) -> Result<Vec<MemoryEntry>> {
        let name = schema::conversation_name(&Owner::Project(project.to_owned()), session);
        let query = format!(
            "SELECT key FROM conversations
             WHERE name >= ?1 AND name < ?1 || {LAST_CHARACTER} AND turns > 0 ORDER BY name LIMIT 1"
        );
        let conversation: Option<ConversationKey> =
            sql::first_row(&self.connection, &query, [name], |row| row.get(0))?;
        let Some(conversation) = conversation else {
            return Ok(Vec::new());
        };
        let range = conversation.documents();
        let query = "SELECT entry FROM documents WHERE key BETWEEN ?1 AND ?2 ORDER BY created, key";
        self.entries(query, [range.first, range.last])
    }

    /// Newest first.
    pub fn documents_passing(&self, filter: Filter) -> Result<Vec<DocumentKey>> {
        let since = filter.since.map_or(i64::MIN, Timestamp::as_second);
        let until = filter.until.map_or(i64::MAX, Timestamp::as_second);
        let query = format!(
            "SELECT created, key FROM documents INDEXED BY documents_by_time
             WHERE key >> {OWNER_SHIFT} IN (SELECT key FROM owners WHERE key BETWEEN ?1 AND ?2)
                AND created BETWEEN ?3 AND ?4"
        );
        let mut found = Vec::new();
        for range in &self.ranges {
            let values = params![range.first.owner(), range.last.owner(), since, until];
            found.extend(sql::rows(&self.connection, &query, values, |row| {
                Ok(DatedKey { created_second: row.get(0)?, key: row.get(1)? })
            })?);
        }
        if let Some(named) = self.documents_naming(filter.name_in_path.unwrap_or_default())? {
            found.retain(|dated| named.contains(&dated.key));
        }
        found.sort_unstable();
        Ok(found.iter().rev().map(|dated| dated.key).collect())
    }

    /// `None` if the name has no word to go by.
    fn documents_naming(&self, name: &str) -> Result<Option<HashSet<DocumentKey>>> {
        let words = terms::query_words(name, MOST_WORDS_OF_NAME);
        if words.is_empty() {
            return Ok(None);
        }
        let all = words.iter().map(|word| Holding::term(&LANGUAGE_OF_PATHS.term_of(word)));
        Ok(Some(self.holders(&Holding::all(all), None)?.keys.into_iter().collect()))
    }

    pub fn vocabulary(&self) -> Result<Vocabulary<'_>> {
        Vocabulary::of(&self.connection)
    }

    /// With a limit, only so many of each owner's are read, from the last that was indexed back.
    pub fn holders(&self, holding: &Holding, limit: Option<usize>) -> Result<Holders> {
        let query = "SELECT rowid FROM terms WHERE terms MATCH ?1 AND rowid BETWEEN ?2 AND ?3
             ORDER BY rowid DESC LIMIT ?4";
        let most = limit.map_or(i64::MAX, |limit| limit as i64);
        let mut holders = Holders::default();
        for range in &self.ranges {
            let values = params![holding.expression(), range.first, range.last, most];
            let keys: Vec<DocumentKey> =
                sql::rows(&self.connection, query, values, |row| row.get(0))?;
            if Some(keys.len()) == limit {
                holders.read_back_to = keys.last().copied();
            }
            holders.keys.extend(keys.iter().rev());
        }
        Ok(holders)
    }

    /// In ascending order of their keys. A note counts as a conversation of one turn.
    pub fn conversation_sizes(&self) -> Result<Vec<ConversationSize>> {
        let query = "SELECT key, turns, length FROM conversations
             WHERE key BETWEEN ?1 AND ?2 AND turns > 0 ORDER BY key";
        let mut sizes = Vec::new();
        for range in &self.ranges {
            let keys = [range.first.conversation(), range.last.conversation()];
            sizes.extend(sql::rows(&self.connection, query, keys, |row| {
                Ok(ConversationSize { key: row.get(0)?, turns: row.get(1)?, length: row.get(2)? })
            })?);
        }
        Ok(sizes)
    }

    /// The key must come from this snapshot, so a missing row counts as damage.
    pub fn terms_of(&self, key: DocumentKey) -> Result<DocumentTerms> {
        let mut statement = self.connection.prepare_cached(
            "SELECT created, heading_length, codes FROM documents JOIN term_lists USING (key)
             WHERE key = ?1",
        )?;
        Ok(statement.query_row([key], read_document_terms)?)
    }
}

fn read_document_terms(row: &Row) -> rusqlite::Result<DocumentTerms> {
    Ok(DocumentTerms {
        created_at: Timestamp::from_second(row.get(0)?).unwrap_or_default(),
        heading_length: row.get::<_, u32>(1)? as usize,
        codes: terms::codes_from_blob(row.get_ref(2)?.as_blob()?),
    })
}

fn key_ranges(connection: &Connection, owners: &[Owner]) -> Result<Vec<KeyRange>> {
    let mut ranges = Vec::new();
    for owner in owners {
        if let Some(row) = schema::find_owner(connection, owner)? {
            ranges.push(row.key.documents());
        }
    }
    ranges.sort_by_key(|range| range.first);
    Ok(ranges)
}
