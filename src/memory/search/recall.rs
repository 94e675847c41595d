//! Searches memory. Any text is a valid query.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;

use super::dates::Period;
pub use super::dates::limit as time_limit;
use super::rank::{MOST_TERMS, Ranking, Size};
use crate::memory::files::document::{self, Document};
use crate::memory::index::terms::{self, Tokenizer};
use crate::memory::index::{self, Entry, Index, POSITION_BITS};
use crate::memory::{Memory, Owner};
use crate::{clock, redact, text};

/// How many documents the second pass reads, at the least.
const READ_CLOSELY: usize = 200;
const SNIPPET_CHARS: usize = 240;
const LONGEST_QUERY: usize = 10_000;

#[derive(Clone, Default)]
pub struct Query {
    pub text: String,
    /// Its memory and Global Memory are searched, and checked first for changes made by hand.
    pub agent: String,
    pub everywhere: bool,
    pub file: Option<String>,
    pub branch: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub limit: usize,
}

#[derive(Serialize)]
pub struct Hit {
    #[serde(flatten)]
    pub entry: Entry,
    pub score: f64,
    pub section: Option<String>,
    pub snippet: String,
    /// The command that reopens its session.
    pub resume: Option<String>,
}

impl Query {
    fn is_filtered(&self) -> bool {
        self.file.is_some() || self.branch.is_some() || self.since.is_some() || self.until.is_some()
    }

    fn admits(&self, entry: &Entry) -> bool {
        // Either may be the longer: a turn's files are relative to its folder where they can be.
        let is_file = |wanted: &Path, file: &Path| {
            file.ends_with(wanted) || wanted.ends_with(file) || file.starts_with(wanted)
        };
        let touches = |wanted: &String| {
            entry
                .files
                .iter()
                .any(|file| is_file(Path::new(wanted.trim_start_matches("./")), Path::new(file)))
        };
        self.file.as_ref().is_none_or(touches)
            && (self.branch.is_none() || self.branch == entry.branch)
    }
}

/// An error means that it could not search, which is not the same as finding nothing.
pub fn search(memory: &Memory, query: &Query) -> Result<Vec<Hit>> {
    index::with(memory, |index| search_in(index, query)).context("could not search")
}

fn search_in(index: &mut Index, query: &Query) -> Result<Vec<Hit>> {
    let ranges = prepare(index, query)?;
    let mut tokenizer = Tokenizer::new();
    let text = text::head(&query.text, LONGEST_QUERY);
    let terms = tokenizer.query_terms(text, MOST_TERMS);
    // One snapshot, whatever the sidecar writes meanwhile.
    let _reading = index.connection.unchecked_transaction()?;
    let allowed = query.is_filtered().then(|| allowed(index, query, &ranges)).transpose()?;
    let (ranked, rarity): (Vec<(i64, f64)>, _) = if terms.is_empty() {
        (allowed.unwrap_or_default().into_iter().map(|key| (key, 0.0)).collect(), Vec::new())
    } else {
        let ranking = rank(
            index,
            &ranges,
            &terms,
            allowed.map(HashSet::from_iter),
            query.limit,
            Period::named_in(text, clock::now()),
        )?;
        let rarity = ranking.rarity.clone();
        (
            ranking
                .into_order()
                .into_iter()
                .map(|candidate| (candidate.key, candidate.score))
                .collect(),
            rarity,
        )
    };
    let weights: HashMap<&str, f64> = terms.iter().map(String::as_str).zip(rarity).collect();
    let mut hits = Vec::new();
    for (key, score) in ranked {
        if hits.len() == query.limit {
            break;
        }
        for entry in
            index.rows("SELECT entry FROM documents WHERE key = ?1", [key], Entry::from_row)?
        {
            // Another agent's file may have been deleted since its folder was last checked.
            let Ok(content) = index.memory.text(entry.relative_path()) else { continue };
            let (section, snippet) = best_passage(
                &Document::parse(&redact::redact(&content)).body,
                &weights,
                &mut tokenizer,
            );
            let resume = resume_command(&entry);
            hits.push(Hit {
                entry: Entry { path: index.memory.path(&entry.path), ..entry },
                score: (score * 1000.0).round() / 1000.0,
                section,
                snippet,
                resume,
            });
        }
    }
    Ok(hits)
}

/// Brings the index up to date for the query, and gives the ranges of keys to search, in ascending order.
fn prepare(index: &mut Index, query: &Query) -> Result<Vec<RangeInclusive<i64>>> {
    let near = [Owner::Global, Owner::Agent(query.agent.clone())];
    near.iter().try_for_each(|owner| index.refresh(owner))?;
    if query.everywhere {
        for owner in index.memory.owners() {
            if index.range_of(&owner)?.is_none() {
                index.refresh(&owner)?;
            }
        }
        return Ok(vec![0..=i64::MAX]);
    }
    let mut ranges: Vec<_> =
        near.iter().filter_map(|owner| index.range_of(owner).transpose()).collect::<Result<_>>()?;
    ranges.sort_by_key(|range| *range.start());
    Ok(ranges)
}

/// The keys that pass the filters, newest first.
fn allowed(index: &Index, query: &Query, ranges: &[RangeInclusive<i64>]) -> Result<Vec<i64>> {
    let (since, until) = (
        query.since.map_or(i64::MIN, Timestamp::as_second),
        query.until.map_or(i64::MAX, Timestamp::as_second),
    );
    let needs_entry = query.file.is_some() || query.branch.is_some();
    let mut found: Vec<(i64, i64)> = Vec::new();
    for range in ranges {
        let select = "SELECT created, key, entry FROM documents WHERE key BETWEEN ?1 AND ?2 AND created BETWEEN ?3 AND ?4";
        let rows =
            index.rows(select, params![range.start(), range.end(), since, until], |row| {
                Ok((!needs_entry || query.admits(&Entry::from_row(row)?))
                    .then_some((row.get(0)?, row.get(1)?)))
            })?;
        found.extend(rows.into_iter().flatten());
    }
    found.sort_unstable();
    Ok(found.into_iter().rev().map(|(_, key)| key).collect())
}

fn rank(
    index: &Index,
    ranges: &[RangeInclusive<i64>],
    terms: &[String],
    allowed: Option<HashSet<i64>>,
    limit: usize,
    period: Option<Period>,
) -> Result<Ranking> {
    // A term holds only letters and digits, so between quotes it is never syntax.
    let is_word = |term: &&String| {
        term.len() >= index::BEGINNING && term.bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    let beginnings =
        terms.iter().filter(is_word).map(|term| format!("\"{}\" *", &term[..index::BEGINNING]));
    let phrases: Vec<String> =
        terms.iter().map(|term| format!("\"{term}\"")).chain(beginnings).collect();
    let (mut postings, mut conversations) = (vec![Vec::new(); phrases.len()], HashMap::new());
    for range in ranges {
        for (phrase, keys) in phrases.iter().zip(&mut postings) {
            let select = "SELECT rowid FROM terms WHERE terms MATCH ?1 AND rowid BETWEEN ?2 AND ?3";
            keys.extend(index.rows(
                select,
                params![phrase, range.start(), range.end()],
                |row| row.get::<_, i64>(0),
            )?);
        }
        let select = "SELECT key, turns, length FROM conversations WHERE key BETWEEN ?1 AND ?2 AND turns > 0";
        let bounds = [range.start() >> POSITION_BITS, range.end() >> POSITION_BITS];
        conversations.extend(index.rows(select, bounds, |row| {
            Ok((row.get::<_, i64>(0)?, Size { turns: row.get(1)?, length: row.get(2)? }))
        })?);
    }
    let mut ranking = Ranking::first_pass(&postings, terms.len(), &conversations);
    ranking.is_dated = period.is_some();
    ranking.candidates.retain(|candidate| {
        allowed.as_ref().is_none_or(|allowed| allowed.contains(&candidate.key))
    });
    ranking.keep_best(READ_CLOSELY.max(limit.saturating_mul(2)));
    let codes: Vec<u32> = terms.iter().map(|term| terms::code_of(term)).collect();
    let mut read = index.connection.prepare("SELECT created, heading_length, codes FROM documents JOIN term_lists USING (key) WHERE key = ?1")?;
    let mut candidates = std::mem::take(&mut ranking.candidates);
    for candidate in &mut candidates {
        read.query_row([candidate.key], |row| {
            let document: Vec<u32> = row
                .get_ref(2)?
                .as_blob()?
                .as_chunks()
                .0
                .iter()
                .map(|bytes| u32::from_le_bytes(*bytes))
                .collect();
            candidate.created = Timestamp::from_second(row.get(0)?).unwrap_or_default();
            candidate.score = ranking.rescored(
                candidate,
                &document,
                row.get::<_, u32>(1)? as usize,
                &codes,
                period,
            );
            Ok(())
        })?;
    }
    ranking.candidates = candidates;
    Ok(ranking)
}

/// The heading and the words of the passage that holds the most of the query.
fn best_passage(
    body: &str,
    weights: &HashMap<&str, f64>,
    tokenizer: &mut Tokenizer,
) -> (Option<String>, String) {
    let outline = document::outline(body);
    let untitled = (None, &body[..outline.first().map_or(body.len(), |first| first.own.start)]);
    let sections = outline.iter().map(|section| {
        (
            Some(&section.heading),
            body[section.own.clone()].split_once('\n').map_or("", |(_, text)| text),
        )
    });
    let mut best: (f64, Option<&String>, String) = (-1.0, None, String::new());
    for (heading, section) in [untitled].into_iter().chain(sections) {
        let words: Vec<&str> = index::searchable(section)
            .flat_map(|line| line.trim_start_matches('>').split_whitespace())
            .collect();
        let mut found: Vec<(usize, &str)> = Vec::new();
        for (at, word) in words.iter().enumerate() {
            tokenizer.each_term(word, |term| {
                found.extend(weights.get_key_value(term).map(|(term, _)| (at, *term)))
            });
        }
        let weight_from = |n: usize| {
            let within: HashSet<&str> = found[n..]
                .iter()
                .take(64)
                .take_while(|(at, _)| at - found[n].0 < 25)
                .map(|(_, term)| *term)
                .collect();
            (
                within.into_iter().map(|term| (weights[term] * 1000.0).round()).sum::<f64>(),
                found[n].0,
            )
        };
        let (weight, at) = (0..found.len())
            .rev()
            .map(weight_from)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .unwrap_or_default();
        if weight > best.0 && !words.is_empty() {
            let start = at.saturating_sub(6);
            let passage = words[start..words.len().min(start + SNIPPET_CHARS)].join(" ");
            best = (
                weight,
                heading,
                text::one_line(
                    &format!("{}{passage}", if start > 0 { "…" } else { "" }),
                    SNIPPET_CHARS,
                ),
            );
        }
    }
    (best.1.cloned(), best.2)
}

pub fn resume_command(entry: &Entry) -> Option<String> {
    let session =
        entry.session.as_deref().filter(|session| text::check_name("session", session).is_ok())?;
    Some(crate::providers::named(entry.provider.as_deref()?)?.resume_command(session).join(" "))
}
