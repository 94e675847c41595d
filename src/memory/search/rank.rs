//! Scores a turn by its own text, its neighbours' and its conversation's.
//!
//! The first pass knows only which documents hold which terms. The second reads the best of those.

use std::collections::HashMap;

use jiff::Timestamp;

use super::dates::Period;
use crate::memory::index::POSITION_BITS;

/// A query's terms, and their beginnings, are the bits of a `u64`.
pub const MOST_TERMS: usize = 32;
/// BM25's saturation, for a turn and for a conversation, and how much length matters.
const TURN_K1: f64 = 1.2;
const CONVERSATION_K1: f64 = 2.0;
const LENGTH_MATTERS: f64 = 0.6;
/// Each against a term in the turn itself: one that only begins alike, one in a neighbour, and two close together.
const BEGINNING: f64 = 0.5;
const NEIGHBOUR: f64 = 0.4;
const CLOSENESS: f64 = 0.6;
/// Within this share of a score, with the same terms, the newer of two comes first: decisions get reversed.
const ABOUT_EQUAL: f64 = 0.85;
const NEAR: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Candidate {
    pub key: i64,
    terms: u64,
    /// What its conversation, its neighbours and words that begin alike add.
    context: f64,
    pub score: f64,
    pub created: Timestamp,
}

/// The size of a conversation.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub turns: f64,
    pub length: f64,
}

pub struct Ranking {
    pub candidates: Vec<Candidate>,
    /// Of each term, among turns.
    pub rarity: Vec<f64>,
    average_length: f64,
    /// The query names a time, so newer is not better.
    pub is_dated: bool,
}

fn rarity(holding: usize, all: f64) -> f64 {
    (1.0 + (all - holding as f64 + 0.5).max(0.5) / (holding as f64 + 0.5)).ln()
}

fn saturated(count: f64, relative_length: f64, k1: f64) -> f64 {
    count * (k1 + 1.0) / (count + k1 * (1.0 - LENGTH_MATTERS + LENGTH_MATTERS * relative_length))
}

fn bits(mut terms: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (terms != 0).then(|| terms.trailing_zeros() as usize);
        terms &= terms.wrapping_sub(1);
        bit
    })
}

impl Ranking {
    /// `postings` has each term's document keys, in ascending order. Those after the first `whole` are of beginnings.
    pub fn first_pass(
        postings: &[Vec<i64>],
        whole: usize,
        conversations: &HashMap<i64, Size>,
    ) -> Self {
        let (turns, length) = conversations
            .values()
            .fold((0.0, 0.0), |(turns, length), size| (turns + size.turns, length + size.length));
        let in_conversations = |keys: &Vec<i64>| {
            keys.chunk_by(|a, b| a >> POSITION_BITS == b >> POSITION_BITS).count()
        };
        let weighted = |of: &dyn Fn(&Vec<i64>) -> f64| -> Vec<f64> {
            postings
                .iter()
                .enumerate()
                .map(|(term, keys)| of(keys) * if term < whole { 1.0 } else { BEGINNING })
                .collect()
        };
        let wide_rarity =
            weighted(&|keys| rarity(in_conversations(keys), conversations.len() as f64));
        let rarity = weighted(&|keys| rarity(keys.len(), turns));
        let whole_terms = (1 << whole) - 1;
        let weight = |terms: u64| bits(terms).map(|term| rarity[term]).sum::<f64>();

        let mut pairs: Vec<(i64, u64)> = postings
            .iter()
            .enumerate()
            .flat_map(|(term, keys)| keys.iter().map(move |key| (*key, 1 << term)))
            .collect();
        pairs.sort_by_key(|(key, _)| *key);
        let matches: Vec<(i64, u64)> = pairs
            .chunk_by(|a, b| a.0 == b.0)
            .map(|same| (same[0].0, same.iter().fold(0, |all, (_, bit)| all | bit)))
            .collect();

        let mut candidates = Vec::with_capacity(matches.len());
        for group in matches.chunk_by(|a, b| a.0 >> POSITION_BITS == b.0 >> POSITION_BITS) {
            let size =
                conversations.get(&(group[0].0 >> POSITION_BITS)).copied().unwrap_or_default();
            let relative_length = size.length * conversations.len() as f64 / length.max(1.0);
            let count = |term: usize| {
                group.iter().filter(|(_, terms)| terms >> term & 1 == 1).count() as f64
            };
            let anywhere = group.iter().fold(0, |all, (_, terms)| all | terms);
            let conversation: f64 = bits(anywhere)
                .map(|term| {
                    wide_rarity[term] * saturated(count(term), relative_length, CONVERSATION_K1)
                })
                .sum();
            for (at, &(key, terms)) in
                group.iter().enumerate().filter(|(_, (_, terms))| terms & whole_terms != 0)
            {
                let beside = group[at.saturating_sub(1)..group.len().min(at + 2)]
                    .iter()
                    .filter(|(other, _)| (other - key).abs() == 1);
                let neighbours = beside.fold(0, |all, (_, terms)| all | terms) & !terms;
                let context =
                    conversation + NEIGHBOUR * weight(neighbours) + weight(terms & !whole_terms);
                let terms = terms & whole_terms;
                candidates.push(Candidate {
                    key,
                    terms,
                    context,
                    score: context + weight(terms),
                    ..Candidate::default()
                });
            }
        }
        Self { candidates, rarity, is_dated: false, average_length: length / f64::max(turns, 1.0) }
    }

    pub fn keep_best(&mut self, count: usize) {
        if self.candidates.len() > count {
            self.candidates.select_nth_unstable_by(count, |a, b| {
                b.score.total_cmp(&a.score).then(b.key.cmp(&a.key))
            });
            self.candidates.truncate(count);
        }
    }

    /// `document` and `query` are term codes in order. The document's first `heading_length` are its title's and topics'.
    pub fn rescored(
        &self,
        candidate: &Candidate,
        document: &[u32],
        heading_length: usize,
        query: &[u32],
        period: Option<Period>,
    ) -> f64 {
        let found: Vec<(usize, usize)> = document
            .iter()
            .enumerate()
            .filter_map(|(at, code)| Some((at, query.iter().position(|term| term == code)?)))
            .collect();
        let (mut counts, mut closeness) = (vec![0.0; query.len()], vec![0.0_f64; query.len()]);
        for (n, &(at, term)) in found.iter().enumerate() {
            counts[term] += if at < heading_length { 2.0 } else { 1.0 };
            for &(other_at, other) in found[n + 1..]
                .iter()
                .take_while(|(other_at, _)| other_at - at <= NEAR)
                .filter(|(_, other)| *other != term)
            {
                // A phrase is the query's next term in the very next place.
                let nearness =
                    if other == term + 1 { 1.0 } else { 0.7 } / ((other_at - at) as f64).sqrt();
                let gain = nearness * self.rarity[term].min(self.rarity[other]);
                closeness[term.max(other)] = closeness[term.max(other)].max(gain);
            }
        }
        let relative_length = document.len() as f64 / self.average_length.max(1.0);
        let own: f64 = counts
            .iter()
            .zip(&self.rarity)
            .map(|(count, rarity)| rarity * saturated(*count, relative_length, TURN_K1))
            .sum();
        let timely = period.map_or(0.0, |period| period.nearness(candidate.created));
        (candidate.context + own + CLOSENESS * closeness.iter().sum::<f64>()) * (1.0 + timely)
    }

    /// Best first, with scores that never rise.
    pub fn into_order(mut self) -> Vec<Candidate> {
        let by_score = |a: &Candidate, b: &Candidate| {
            b.score.total_cmp(&a.score).then(b.created.cmp(&a.created)).then(b.key.cmp(&a.key))
        };
        let ranked = &mut self.candidates;
        ranked.sort_by(by_score);
        let original: Vec<f64> = ranked.iter().map(|candidate| candidate.score).collect();
        let mut is_placed = vec![self.is_dated; ranked.len()];
        for leader in 0..ranked.len() {
            let peers = (leader..ranked.len())
                .take_while(|at| original[*at] >= ABOUT_EQUAL * original[leader]);
            let places: Vec<usize> = peers
                .filter(|at| {
                    !is_placed[leader]
                        && !is_placed[*at]
                        && ranked[*at].terms == ranked[leader].terms
                })
                .collect();
            let mut newest_first: Vec<Candidate> =
                places.iter().map(|at| ranked[*at].clone()).collect();
            newest_first
                .sort_by_key(|candidate| std::cmp::Reverse((candidate.created, candidate.key)));
            for (at, candidate) in places.into_iter().zip(newest_first) {
                (ranked[at], is_placed[at]) =
                    (Candidate { score: original[at], ..candidate }, true);
            }
        }
        // Each further hit from one conversation counts a little less, so that a long one does not crowd out the rest.
        let mut shown: HashMap<i64, i32> = HashMap::new();
        for candidate in ranked.iter_mut() {
            let before = shown.entry(candidate.key >> POSITION_BITS).or_default();
            candidate.score *= 0.9_f64.powi(*before);
            *before += 1;
        }
        ranked.sort_by(by_score);
        self.candidates
    }
}
