//! Puts files into the index's tables, and takes them out.

use std::collections::HashMap;
use std::fs::Metadata;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, TransactionBehavior, params};

use super::describe::{describe, source_of};
use super::keys::{ConversationKey, DocumentKey, OwnerKey};
use super::knowledge_rows;
use super::listing::stamp_of;
use super::schema::{self, OwnerRow};
use super::searchable::SearchableTerms;
use super::sql;
use super::terms::{Tokenizer, codes_to_blob};
use super::vocabulary::{self, Additions};
use crate::clock;
use crate::memory::files::document::Document;
use crate::memory::knowledge::{self, Understood};
use crate::memory::{Memory, Owner, note_text};
use crate::protocol::memory::MemoryEntry;

/// Searches wait while a transaction commits, so a large import is made of many.
const FILES_PER_TRANSACTION: usize = 500;

/// What the index holds of a file.
#[derive(Clone, Copy)]
struct DocumentRow {
    key: DocumentKey,
    stamp: i64,
    length: i64,
}

#[derive(Clone, Copy)]
struct FileState {
    stamp: i64,
    modified_at: Timestamp,
}

/// A file, read and ready to be inserted.
struct NewDocument<'a> {
    path: &'a str,
    stamp: i64,
    entry: MemoryEntry,
    terms: SearchableTerms,
    /// `None` for a note.
    understood: Option<Understood>,
}

/// Makes the index say of each path what the disk does.
pub fn update_files(connection: &mut Connection, memory: &Memory, paths: &[String]) -> Result<()> {
    let mut tokenizer = Tokenizer::new();
    for batch in paths.chunks(FILES_PER_TRANSACTION) {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut additions = Additions::default();
        for path in batch {
            update_file(&transaction, memory, path, &mut tokenizer, &mut additions)?;
        }
        additions.write(&transaction)?;
        transaction.commit()?;
    }
    Ok(())
}

/// The stamp that each of an owner's files had when it was indexed.
pub fn stamps_by_path(connection: &Connection, owner: OwnerKey) -> Result<HashMap<String, i64>> {
    let range = owner.documents();
    let query = "SELECT path, stamp FROM documents WHERE key BETWEEN ?1 AND ?2";
    let stamps = sql::rows(connection, query, [range.first, range.last], |row| {
        Ok((row.get(0)?, row.get(1)?))
    })?;
    Ok(stamps.into_iter().collect())
}

/// FTS5 keeps a deleted document's terms in the file until its segments are merged, as here.
pub fn drop_deleted_terms(connection: &mut Connection) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.execute_batch("INSERT INTO terms (terms) VALUES ('optimize')")?;
    vocabulary::drop_unused(&transaction)?;
    Ok(transaction.commit()?)
}

/// Whether the index says of this path what the disk does.
pub fn is_as_on_disk(connection: &Connection, memory: &Memory, path: &str) -> Result<bool> {
    let indexed = find_document(connection, path)?.map(|row| row.stamp);
    Ok(indexed == state_of(memory, path).map(|file| file.stamp))
}

/// Notes that none of an owner's files is missing from the index.
pub fn mark_as_listed(connection: &Connection, memory: &Memory, owner: &Owner) -> Result<()> {
    let statement = "UPDATE owners SET listed_with = ?2 WHERE folder = ?1";
    sql::execute(connection, statement, params![owner.folder(), memory.patterns_hash.cast_signed()])
}

fn update_file(
    connection: &Connection,
    memory: &Memory,
    path: &str,
    tokenizer: &mut Tokenizer,
    additions: &mut Additions,
) -> Result<()> {
    let owner = Owner::of_path(path);
    let owner_row = find_or_add_owner(connection, &owner)?;
    let indexed = find_document(connection, path)?;
    let on_disk = state_of(memory, path);
    if indexed.map(|row| row.stamp) == on_disk.map(|file| file.stamp) {
        return Ok(());
    }
    let mut owner_stamp = owner_row.stamp;
    if let Some(row) = indexed {
        delete_document(connection, row)?;
        owner_stamp ^= row.stamp;
    }
    if let Some(file) = on_disk {
        let document = read_document(memory, path, file, tokenizer);
        // A note, or a turn that names no session, is a conversation by itself.
        let session = document.entry.session.as_deref().unwrap_or(path);
        let name = schema::conversation_name(&owner, session);
        let conversation = conversation_key(connection, owner_row.key, &name)?;
        let key = match indexed {
            // An edited turn keeps its place among its neighbours.
            Some(row) if row.key.conversation() == conversation => row.key,
            _ => next_document_key(connection, conversation)?,
        };
        insert_document(connection, key, &name, &document)?;
        additions.add(&document.terms);
        owner_stamp ^= file.stamp;
    }
    let statement = "UPDATE owners SET stamp = ?2 WHERE key = ?1";
    sql::execute(connection, statement, params![owner_row.key, owner_stamp])
}

fn state_of(memory: &Memory, path: &str) -> Option<FileState> {
    let metadata = memory.path(path).metadata().ok().filter(Metadata::is_file)?;
    Some(FileState {
        stamp: stamp_of(memory, path, &metadata),
        modified_at: metadata.modified().map(clock::from_system).unwrap_or_default(),
    })
}

fn read_document<'a>(
    memory: &Memory,
    path: &'a str,
    file: FileState,
    tokenizer: &mut Tokenizer,
) -> NewDocument<'a> {
    // A file that cannot be read is still listed, by its name.
    let content = memory.redactor().redact(&memory.text(path).unwrap_or_default());
    let document = Document::parse(&content);
    let entry = describe(path, &document, file.modified_at, memory.redactor());
    let mut understood = None;
    if entry.is_turn() {
        understood = Some(knowledge::understand(&document, source_of(&entry, file.modified_at)));
    }
    let body = if entry.is_turn() { document.body } else { note_text::settled_text_of(&content) };
    let terms = SearchableTerms::of(&entry, &body, tokenizer);
    NewDocument { path, stamp: file.stamp, entry, terms, understood }
}

fn find_or_add_owner(connection: &Connection, owner: &Owner) -> Result<OwnerRow> {
    if let Some(row) = schema::find_owner(connection, owner)? {
        return Ok(row);
    }
    let statement = "INSERT INTO owners (folder, stamp) VALUES (?1, 0) RETURNING key";
    let key = connection.query_row(statement, [owner.folder()], |row| row.get(0))?;
    Ok(OwnerRow { key, stamp: 0, listed_with: None })
}

fn find_document(connection: &Connection, path: &str) -> Result<Option<DocumentRow>> {
    let query = "SELECT key, stamp, length FROM documents WHERE path = ?1";
    sql::first_row(connection, query, [path], |row| {
        Ok(DocumentRow { key: row.get(0)?, stamp: row.get(1)?, length: row.get(2)? })
    })
}

/// The key of the conversation with this name, or else the owner's first free one.
fn conversation_key(
    connection: &Connection,
    owner: OwnerKey,
    name: &str,
) -> Result<ConversationKey> {
    let query = "SELECT key FROM conversations WHERE name = ?1";
    if let Some(key) = sql::first_row(connection, query, [name], |row| row.get(0))? {
        return Ok(key);
    }
    let first = owner.documents().first.conversation();
    let last = owner.documents().last.conversation();
    let query =
        "SELECT key FROM conversations WHERE key BETWEEN ?1 AND ?2 ORDER BY key DESC LIMIT 1";
    let highest = sql::first_row(connection, query, [first, last], |row| row.get(0))?;
    Ok(highest.map_or(first, ConversationKey::next))
}

fn next_document_key(
    connection: &Connection,
    conversation: ConversationKey,
) -> Result<DocumentKey> {
    let range = conversation.documents();
    let query = "SELECT key FROM documents WHERE key BETWEEN ?1 AND ?2 ORDER BY key DESC LIMIT 1";
    let highest = sql::first_row(connection, query, [range.first, range.last], |row| row.get(0))?;
    Ok(highest.map_or(range.first, DocumentKey::next))
}

fn delete_document(connection: &Connection, row: DocumentRow) -> Result<()> {
    sql::execute(connection, "DELETE FROM documents WHERE key = ?1", [row.key])?;
    knowledge_rows::delete(connection, row.key)?;
    sql::execute(connection, "DELETE FROM term_lists WHERE key = ?1", [row.key])?;
    sql::execute(connection, "DELETE FROM terms WHERE rowid = ?1", [row.key])?;
    sql::execute(
        connection,
        "UPDATE conversations SET turns = turns - 1, length = length - ?2 WHERE key = ?1",
        params![row.key.conversation(), row.length],
    )
}

fn insert_document(
    connection: &Connection,
    key: DocumentKey,
    conversation_name: &str,
    document: &NewDocument,
) -> Result<()> {
    let NewDocument { path, stamp, entry, terms, understood } = document;
    if let Some(understood) = understood {
        knowledge_rows::insert(connection, key, entry, understood)?;
    }
    let length = terms.codes.len() as i64;
    let entry_json = serde_json::to_string(entry)?;
    sql::execute(
        connection,
        "INSERT INTO conversations (key, name, turns, length) VALUES (?1, ?2, 1, ?3)
         ON CONFLICT DO UPDATE SET turns = turns + 1, length = length + ?3",
        params![key.conversation(), conversation_name, length],
    )?;
    sql::execute(
        connection,
        "INSERT INTO documents (key, path, stamp, id, created, length, entry)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
        params![key, path, stamp, entry.id, entry.created.as_second(), length, entry_json],
    )?;
    sql::execute(
        connection,
        "INSERT INTO term_lists (key, heading_length, codes) VALUES (?1, ?2, ?3)",
        params![key, terms.heading_length as i64, codes_to_blob(&terms.codes)],
    )?;
    let statement = "INSERT INTO terms (rowid, text) VALUES (?1, ?2)";
    sql::execute(connection, statement, params![key, terms.spaced])
}
