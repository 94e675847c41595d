//! Puts one file into the index, or takes it out.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};

use super::listing::stamp_of;
use super::terms::{self, Tokenizer};
use super::{Entry, Index, OWNER_SHIFT, POSITION_BITS, searchable};
use crate::memory::files::document::Document;
use crate::memory::{Memory, Owner, notes};
use crate::redact;
use crate::transcript::Stat;

/// Makes the index say of one path what the disk does.
pub fn update_one(
    connection: &Connection,
    memory: &Memory,
    path: &str,
    tokenizer: &mut Tokenizer,
) -> Result<()> {
    let run = |statement: &str, values: &[&dyn rusqlite::ToSql]| {
        connection.prepare_cached(statement)?.execute(values)
    };
    let number = |query: &str, values: &[&dyn rusqlite::ToSql]| {
        connection
            .prepare_cached(query)?
            .query_row(values, |row| row.get::<_, Option<i64>>(0))
            .optional()
            .map(Option::flatten)
    };
    let owner = Owner::of_path(path);
    run("INSERT OR IGNORE INTO owners (folder, stamp) VALUES (?1, 0)", params![owner.folder()])?;
    let (owner_key, mut owner_stamp) = Index::owner_row(connection, &owner)?.unwrap_or_default();
    let mut find =
        connection.prepare_cached("SELECT key, stamp, length FROM documents WHERE path = ?1")?;
    let old: Option<(i64, i64, i64)> =
        find.query_row([path], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?))).optional()?;
    let file = memory
        .path(path)
        .metadata()
        .ok()
        .map(|metadata| (stamp_of(path, &metadata), Stat::of_file(&metadata).modified));
    if old.map(|(_, stamp, _)| stamp) == file.map(|(stamp, _)| stamp) {
        return Ok(());
    }
    if let Some((key, stamp, length)) = old {
        for table in ["documents", "term_lists", "terms"] {
            run(&format!("DELETE FROM {table} WHERE rowid = ?1"), params![key])?;
        }
        run(
            "UPDATE conversations SET turns = turns - 1, length = length - ?2 WHERE key = ?1",
            params![key >> POSITION_BITS, length],
        )?;
        owner_stamp ^= stamp;
    }
    if let Some((stamp, modified)) = file {
        // One that cannot be read is still listed, by its name.
        let content = memory.text(path).unwrap_or_default();
        let content = redact::redact(&content);
        let mut document = Document::parse(&content);
        let entry = Entry::describe(path, &document, modified);
        if !entry.is_turn() {
            document.body = notes::text_of(&content);
        }
        let name = format!("{}/{}", owner.folder(), entry.session.as_deref().unwrap_or(path));
        let conversation =
            match number("SELECT key FROM conversations WHERE name = ?1", params![name])? {
                Some(known) => known,
                None => next_key(&number, "conversations", owner_key, OWNER_SHIFT - POSITION_BITS)?,
            };
        let key = match old.filter(|(key, ..)| key >> POSITION_BITS == conversation) {
            Some((key, ..)) => key,
            None => next_key(&number, "documents", conversation, POSITION_BITS)?,
        };
        let (words, codes, heading_length) = terms_of(&entry, &document.body, tokenizer);
        let length = codes.len() as i64 / 4;
        run(
            "INSERT INTO conversations VALUES (?1, ?2, 1, ?3) ON CONFLICT DO UPDATE SET turns = turns + 1, length = length + ?3",
            params![conversation, name, length],
        )?;
        run(
            "INSERT INTO documents VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            params![
                key,
                path,
                stamp,
                entry.id,
                entry.created.as_second(),
                length,
                serde_json::to_string(&entry)?
            ],
        )?;
        run("INSERT INTO term_lists VALUES (?1, ?2, ?3)", params![key, heading_length, codes])?;
        run("INSERT INTO terms (rowid, text) VALUES (?1, ?2)", params![key, words])?;
        owner_stamp ^= stamp;
    }
    run("UPDATE owners SET stamp = ?2 WHERE key = ?1", params![owner_key, owner_stamp])?;
    Ok(())
}

type NumberQuery<'a> = dyn Fn(&str, &[&dyn rusqlite::ToSql]) -> rusqlite::Result<Option<i64>> + 'a;

/// The first free key of `table` that has `parent` in its high bits.
fn next_key(number: &NumberQuery, table: &str, parent: i64, bits: u32) -> Result<i64> {
    let highest = number(
        &format!("SELECT max(key) FROM {table} WHERE key >= ?1 AND key < ?2"),
        params![parent << bits, (parent + 1) << bits],
    )?;
    Ok(highest.map_or(parent << bits, |highest| highest + 1))
}

/// The terms as FTS5 takes them; as codes, in order; and how many of the first are the title's and the topics'.
fn terms_of(entry: &Entry, body: &str, tokenizer: &mut Tokenizer) -> (String, Vec<u8>, i64) {
    let (mut words, mut codes) = (String::new(), Vec::new());
    let mut add = |text: &str| {
        tokenizer.each_term(text, |term| {
            words.extend([term, " "]);
            codes.extend(terms::code_of(term).to_le_bytes());
        });
        codes.len() as i64 / 4
    };
    // A plain record's title only repeats the start of its text.
    let is_plain = entry.summary.as_deref() == Some("plain")
        && body
            .contains(entry.title.trim_end_matches('…').split(' ').next_back().unwrap_or_default());
    let heading_length = add(&if is_plain {
        String::new()
    } else {
        format!("{} {}", entry.title, entry.topics.join(" "))
    });
    let title_line = format!("# {}", entry.title);
    for line in searchable(body)
        .filter(|line| *line != title_line)
        .chain(entry.files.iter().map(String::as_str))
    {
        add(line);
    }
    (words, codes, heading_length)
}
