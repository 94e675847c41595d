//! Which terms and languages the index holds. It answers far quicker than FTS5 that a term is not there.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use rusqlite::Connection;

use super::language::Language;
use super::searchable::SearchableTerms;
use super::{sql, terms};

pub const TABLES: &str = "
    CREATE TABLE vocabulary (code INTEGER PRIMARY KEY);
    CREATE TABLE languages (code TEXT PRIMARY KEY) WITHOUT ROWID;";

/// What the documents of one transaction bring, so that each term is written once.
#[derive(Default)]
pub struct Additions {
    codes: HashSet<u32>,
    languages: BTreeSet<Language>,
}

impl Additions {
    pub fn add(&mut self, terms: &SearchableTerms) {
        self.codes.extend(&terms.codes);
        self.languages.extend(&terms.languages);
    }

    pub fn write(self, connection: &Connection) -> Result<()> {
        for code in self.codes {
            sql::execute(connection, "INSERT OR IGNORE INTO vocabulary VALUES (?1)", [code])?;
        }
        for language in self.languages {
            let statement = "INSERT OR IGNORE INTO languages VALUES (?1)";
            sql::execute(connection, statement, [language.code()])?;
        }
        Ok(())
    }
}

/// Takes out the terms that no document has any longer.
pub fn drop_unused(connection: &Connection) -> Result<()> {
    let listed = sql::rows(connection, "SELECT code FROM vocabulary", [], |row| row.get(0))?;
    let mut unused: HashSet<u32> = listed.into_iter().collect();
    sql::rows(connection, "SELECT codes FROM term_lists", [], |row| {
        for code in terms::codes_from_blob(row.get_ref(0)?.as_blob()?) {
            unused.remove(&code);
        }
        Ok(())
    })?;
    for code in unused {
        sql::execute(connection, "DELETE FROM vocabulary WHERE code = ?1", [code])?;
    }
    Ok(())
}

/// That of all projects together.
pub struct Vocabulary<'a> {
    connection: &'a Connection,
    languages: Vec<Language>,
}

impl<'a> Vocabulary<'a> {
    pub(super) fn of(connection: &'a Connection) -> Result<Self> {
        let codes: Vec<String> =
            sql::rows(connection, "SELECT code FROM languages", [], |row| row.get(0))?;
        Ok(Self { connection, languages: codes.iter().flat_map(|code| code.parse()).collect() })
    }

    /// The terms that a word has in the languages of the index, as far as some document may hold them.
    pub fn terms_of(&self, word: &str) -> Result<Vec<String>> {
        let mut found = Vec::new();
        for language in &self.languages {
            let term = language.term_of(word);
            if !found.contains(&term) && self.holds(&term)? {
                found.push(term);
            }
        }
        Ok(found)
    }

    fn holds(&self, term: &str) -> Result<bool> {
        let query = "SELECT 1 FROM vocabulary WHERE code = ?1";
        Ok(sql::first_row(self.connection, query, [terms::code_of(term)], |_| Ok(()))?.is_some())
    }
}
