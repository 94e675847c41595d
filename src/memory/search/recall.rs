//! Searches memory. Any text is a valid query.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::blend;
use super::browse::with_full_path;
use super::dates::{Calendar, Period};
use super::rank::{self, MOST_QUERY_TERMS, RankQuery, Ranking};
use super::resume::resume_command;
use super::snippet::SnippetFinder;
use super::wanted_file::WantedFile;
use super::words::{self, QueryWord};
use super::{later, overtaking};
use crate::memory::Memory;
use crate::memory::files::document::Document;
use crate::memory::index::{DocumentKey, Filter, MemoryIndex, Scope, Snapshot};
use crate::memory::note_text;
use crate::protocol::memory::{Hit, Hits, MemoryEntry, Respelling};
use crate::{clock, text};

/// In characters. The rest of a pasted log adds nothing but time.
const LONGEST_QUERY: usize = 10_000;
/// A score is given to three decimals.
const SCORE_SCALE: f64 = 1000.0;
/// A word that this many of a project's turns hold is common. It bounds what a search reads.
const COMMON_FROM: usize = 1000;

#[derive(Clone, Default)]
pub struct Query {
    pub text: String,
    /// The project whose memory is searched, together with Global Memory.
    pub project: String,
    /// Also search every other project.
    pub everywhere: bool,
    pub file: Option<String>,
    /// The one that `file` is given from, if that is known.
    pub folder: Option<PathBuf>,
    pub branch: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub limit: usize,
}

impl Query {
    fn scope(&self) -> Scope<'_> {
        if self.everywhere {
            Scope::EverythingFrom(&self.project)
        } else {
            Scope::ProjectAndGlobal(&self.project)
        }
    }

    fn fits_branch(&self, entry: &MemoryEntry) -> bool {
        self.branch.is_none() || self.branch.as_deref() == entry.branch.as_deref()
    }
}

fn touches(entry: &MemoryEntry, wanted: &WantedFile) -> bool {
    let mut files = entry.files.iter().chain(entry.changed.iter().flatten());
    files.any(|file| wanted.may_be(Path::new(file.as_str())))
}

/// An error means that it could not search, which is not the same as finding nothing.
pub fn search(memory: &Memory, query: &Query) -> Result<Hits> {
    let calendar = Calendar::system(clock::now());
    MemoryIndex::new(memory)
        .read(query.scope(), |index| search_in(index, memory, query, &calendar))
        .context("could not search")
}

fn search_in(
    index: &Snapshot,
    memory: &Memory,
    query: &Query,
    calendar: &Calendar,
) -> Result<Hits> {
    let text = text::head(&query.text, LONGEST_QUERY);
    let words = words::of_query(index, text, MOST_QUERY_TERMS)?;
    let period = Period::named_in(text, calendar);
    let ranking = if words.is_empty() {
        // With no words, the hits are whatever passes the filters.
        Ranking::unscored(documents_passing_filters(index, query)?.unwrap_or_default())
    } else {
        let allowed = documents_passing_filters(index, query)?.map(HashSet::from_iter);
        // What a filter, a date or another project has may lie anywhere among a common word's documents.
        let must_read_all = allowed.is_some() || period.is_some() || query.everywhere;
        let common_from = if must_read_all { None } else { Some(COMMON_FROM.max(query.limit)) };
        let by_words =
            RankQuery { words: &words, period, allowed, limit: query.limit, common_from };
        let mut ranking = rank::rank(index, &by_words)?;
        blend::add_meaning(index, memory, text, &by_words, &mut ranking)?;
        ranking
    };

    let mut snippets = SnippetFinder::new(&words, &ranking.rarity, memory.redactor());
    let mut hits = Vec::new();
    for document in ranking.documents {
        if hits.len() == query.limit {
            break;
        }
        if let Some(entry) = index.entry(document.key)?
            && let Some(hit) = read_hit(memory, entry, document.score, &mut snippets)
        {
            let later = later::after(index, document.key, &hit.entry)?;
            hits.push(Hit { later: later.all, reversed_by: later.reversing, ..hit });
        }
    }
    if period.is_none() {
        overtaking::put_successors_first(&mut hits);
    }
    Ok(Hits { hits, respelled: respellings(&words, &snippets, memory) })
}

fn respellings(words: &[QueryWord], snippets: &SnippetFinder, memory: &Memory) -> Vec<Respelling> {
    let redact = |word| memory.redactor().redact(word);
    let mut respellings = Vec::new();
    for (number, word) in words.iter().enumerate() {
        if let Some(respelled) = &word.respelled {
            // A spelling is chosen for its stem, and may be no word itself.
            let searched = snippets.as_written(number).unwrap_or(respelled);
            respellings.push(Respelling { typed: redact(&word.typed), searched: redact(searched) });
        }
    }
    respellings
}

/// Newest first, or `None` if the query has no filter.
fn documents_passing_filters(index: &Snapshot, query: &Query) -> Result<Option<Vec<DocumentKey>>> {
    let needs_entries = query.file.is_some() || query.branch.is_some();
    if !needs_entries && query.since.is_none() && query.until.is_none() {
        return Ok(None);
    }
    let wanted =
        query.file.as_ref().map(|file| WantedFile::new(Path::new(file), query.folder.as_deref()));
    let fits = |entry: &MemoryEntry| {
        query.fits_branch(entry) && wanted.as_ref().is_none_or(|wanted| touches(entry, wanted))
    };
    let name_in_path = wanted.as_ref().map(WantedFile::last_part);
    let filter = Filter { since: query.since, until: query.until, name_in_path };
    let mut passing = Vec::new();
    for key in index.documents_passing(filter)? {
        if !needs_entries || index.fits(key, fits)? {
            passing.push(key);
        }
    }
    Ok(Some(passing))
}

/// `None` if the file is gone. Another project's may have been deleted since it was last checked.
fn read_hit(
    memory: &Memory,
    entry: MemoryEntry,
    score: f64,
    snippets: &mut SnippetFinder,
) -> Option<Hit> {
    let content = memory.redactor().redact(&memory.text(entry.relative_path()).ok()?);
    let body = if entry.is_turn() {
        Document::parse(&content).body
    } else {
        note_text::settled_text_of(&content)
    };
    let snippet = snippets.best_in(&body);
    Some(Hit {
        machine: None,
        score: (score * SCORE_SCALE).round() / SCORE_SCALE,
        section: snippet.section,
        snippet: snippet.text,
        later: Vec::new(),
        reversed_by: Vec::new(),
        resume: resume_command(&entry),
        entry: with_full_path(memory, entry),
    })
}
