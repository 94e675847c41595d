//! Takes a query through the steps of ranking, and reads from the index what each step needs.

use std::collections::HashSet;

use anyhow::Result;

use super::first_pass::{self, Statistics};
use super::order::{self, Scored};
use super::postings::Postings;
use super::second_pass;
use crate::memory::index::{DocumentKey, Snapshot};
use crate::memory::search::dates::Period;
use crate::memory::search::words::QueryWord;

/// The second pass reads at least this many documents, and twice as many as there are to be hits.
const FEWEST_READ: usize = 200;

pub struct RankQuery<'a> {
    /// Distinct, and at most `MOST_QUERY_TERMS` of them.
    pub words: &'a [QueryWord],
    /// The time that the query's words name, if they name one.
    pub period: Option<Period>,
    /// The documents that pass the query's filters, if it has any.
    pub allowed: Option<HashSet<DocumentKey>>,
    /// How many hits are wanted. The ranking may hold more.
    pub limit: usize,
    /// A word that so many documents hold is common, and not all of them are read. See `postings`.
    pub common_from: Option<usize>,
}

pub struct Ranking {
    /// Best first.
    pub documents: Vec<RankedDocument>,
    /// Of each of the query's terms, in order.
    pub rarity: Vec<f64>,
}

pub struct RankedDocument {
    pub key: DocumentKey,
    pub score: f64,
}

impl Ranking {
    /// For a query with no terms. The documents keep their order.
    pub fn unscored(keys: Vec<DocumentKey>) -> Self {
        let documents = keys.into_iter().map(|key| RankedDocument { key, score: 0.0 }).collect();
        Self { documents, rarity: Vec::new() }
    }
}

pub fn rank(index: &Snapshot, query: &RankQuery) -> Result<Ranking> {
    let sizes = index.conversation_sizes()?;
    let postings = Postings::read(index, query.words, &sizes, query.common_from)?;
    let statistics = Statistics::new(&postings, &sizes);
    let mut candidates = first_pass::candidates(&postings, &sizes, &statistics);
    if let Some(allowed) = &query.allowed {
        candidates.retain(|candidate| allowed.contains(&candidate.key));
    }
    first_pass::keep_best(&mut candidates, FEWEST_READ.max(query.limit.saturating_mul(2)));

    let mut documents = Vec::with_capacity(candidates.len());
    for candidate in &candidates {
        let document = index.terms_of(candidate.key)?;
        let mut score = second_pass::score(candidate, &document, query.words, &statistics);
        if let Some(period) = query.period {
            score *= 1.0 + period.nearness(document.created_at);
        }
        documents.push(Scored {
            key: candidate.key,
            score,
            created_at: document.created_at,
            terms: candidate.terms,
        });
    }

    documents.sort_by(order::best_first);
    // To somebody who asks about a certain time, newer is not better.
    if query.period.is_none() {
        order::prefer_newer_of_equals(&mut documents);
    }
    order::mark_down_crowding(&mut documents);
    documents.sort_by(order::best_first);
    let ranked =
        documents.iter().map(|scored| RankedDocument { key: scored.key, score: scored.score });
    Ok(Ranking {
        documents: ranked.collect(),
        rarity: statistics.rarity_among_turns[..query.words.len()].to_vec(),
    })
}
