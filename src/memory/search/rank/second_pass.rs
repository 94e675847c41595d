//! Scores a candidate by how often, where and how close together it holds the query's terms.

use super::first_pass::{Candidate, Statistics};
use super::weights::{
    CLOSE_DISTANCE, CLOSENESS_WEIGHT, HEADING_WEIGHT, OUT_OF_ORDER_SHARE, TURN_SATURATION,
    saturated,
};
use crate::memory::index::DocumentTerms;
use crate::memory::search::words::QueryWord;

/// A place where a document has one of the query's terms.
struct Occurrence {
    /// Among the document's terms.
    position: usize,
    /// Its number in the query.
    term: usize,
}

pub fn score(
    candidate: &Candidate,
    document: &DocumentTerms,
    words: &[QueryWord],
    statistics: &Statistics,
) -> f64 {
    let rarity = &statistics.rarity_among_turns[..words.len()];
    let occurrences = occurrences(&document.codes, words);
    let relative_length = document.codes.len() as f64 / statistics.average_turn_length().max(1.0);
    let own_score = frequency_score(&occurrences, document.heading_length, relative_length, rarity);
    candidate.context_score + own_score + CLOSENESS_WEIGHT * closeness_score(&occurrences, rarity)
}

fn occurrences(document_codes: &[u32], words: &[QueryWord]) -> Vec<Occurrence> {
    let mut occurrences = Vec::new();
    for (position, code) in document_codes.iter().enumerate() {
        if let Some(term) = words.iter().position(|word| word.has_code(*code)) {
            occurrences.push(Occurrence { position, term });
        }
    }
    occurrences
}

/// This is BM25.
fn frequency_score(
    occurrences: &[Occurrence],
    heading_length: usize,
    relative_length: f64,
    rarity: &[f64],
) -> f64 {
    let mut counts = vec![0.0; rarity.len()];
    for occurrence in occurrences {
        let is_in_heading = occurrence.position < heading_length;
        counts[occurrence.term] += if is_in_heading { HEADING_WEIGHT } else { 1.0 };
    }
    let mut score = 0.0;
    for (term, count) in counts.into_iter().enumerate() {
        score += rarity[term] * saturated(count, relative_length, TURN_SATURATION);
    }
    score
}

/// Each term counts once, for its best pairing with a term that comes before it in the query.
fn closeness_score(occurrences: &[Occurrence], rarity: &[f64]) -> f64 {
    let mut best_gains = vec![0.0_f64; rarity.len()];
    for (number, first) in occurrences.iter().enumerate() {
        for second in &occurrences[number + 1..] {
            let distance = second.position - first.position;
            if distance > CLOSE_DISTANCE {
                break;
            }
            if second.term == first.term {
                continue;
            }
            let share = if second.term == first.term + 1 { 1.0 } else { OUT_OF_ORDER_SHARE };
            let nearness = share / (distance as f64).sqrt();
            let gain = nearness * rarity[first.term].min(rarity[second.term]);
            let later_term = first.term.max(second.term);
            best_gains[later_term] = best_gains[later_term].max(gain);
        }
    }
    best_gains.iter().sum()
}
