//! Mixes what a query means into the ranking by its words, where those have found little.

use std::collections::HashMap;

use anyhow::Result;

use super::rank::{RankQuery, RankedDocument, Ranking};
use super::words::QueryWord;
use crate::memory::Memory;
use crate::memory::index::Snapshot;
use crate::memory::meaning::{self, Similar};

// The cover is the share of the query's terms, by rarity, that the first hit by words holds.

/// From this cover up, the words have found what was asked for, and the model is not run.
const ENOUGH_COVER: f64 = 0.8;
/// What was taken for a typo may be a real word that the model knows, so it covers only this much.
const RESPELLED_SHARE: f64 = 0.65;
/// What meaning weighs at no cover. It weighs less in step with the cover.
const MOST_MEANING_WEIGHT: f64 = 0.95;
/// Texts that have nothing to do with each other come out about this similar at most.
const LEAST_SIMILARITY: f32 = 0.25;
/// How many of the most similar documents count.
const NEAREST: usize = 100;

/// Without a model and vectors that work, the ranking stays as it is.
pub fn add_meaning(
    index: &Snapshot,
    memory: &Memory,
    text: &str,
    query: &RankQuery,
    ranking: &mut Ranking,
) -> Result<()> {
    if !meaning::is_on(memory) {
        return Ok(());
    }
    let weight = weight_of_meaning(cover(index, query.words, ranking)?);
    if weight == 0.0 {
        return Ok(());
    }
    match meaning::similar_to(memory, text, &index.owners()?, LEAST_SIMILARITY) {
        Ok(similar) if similar.is_empty() => {}
        Ok(similar) => {
            let by_meaning = scores_by_meaning(index, query, &similar)?;
            ranking.documents = blended(&ranking.documents, &by_meaning, weight);
        }
        Err(error) => tracing::debug!("searching by words alone: {error:#}"),
    }
    Ok(())
}

fn cover(index: &Snapshot, words: &[QueryWord], ranking: &Ranking) -> Result<f64> {
    let Some(first) = ranking.documents.first() else { return Ok(0.0) };
    let codes = index.terms_of(first.key)?.codes;
    let mut held = 0.0;
    for (word, rarity) in words.iter().zip(&ranking.rarity) {
        if codes.iter().any(|code| word.has_code(*code)) {
            held += if word.respelled.is_some() { rarity * RESPELLED_SHARE } else { *rarity };
        }
    }
    Ok(held / ranking.rarity.iter().sum::<f64>())
}

/// The words weigh the rest of 1.
fn weight_of_meaning(cover: f64) -> f64 {
    if cover < ENOUGH_COVER { MOST_MEANING_WEIGHT * (1.0 - cover) } else { 0.0 }
}

/// For the nearest documents that pass the filters: how far each is above the first that does not count.
fn scores_by_meaning(
    index: &Snapshot,
    query: &RankQuery,
    similar: &[Similar],
) -> Result<Vec<RankedDocument>> {
    let mut nearest = Vec::new();
    let mut floor = LEAST_SIMILARITY;
    for file in similar {
        if nearest.len() == NEAREST {
            floor = file.similarity;
            break;
        }
        if let Some(key) = index.key_of(&file.path)?
            && query.allowed.as_ref().is_none_or(|allowed| allowed.contains(&key))
        {
            nearest.push(RankedDocument { key, score: file.similarity.into() });
        }
    }
    for document in &mut nearest {
        document.score -= f64::from(floor);
        if let Some(period) = query.period {
            document.score *= 1.0 + period.nearness(index.terms_of(document.key)?.created_at);
        }
    }
    Ok(nearest)
}

/// Best first. Each kind of score counts as a share of its best, and the sum is on the scale of the words'.
fn blended(
    by_words: &[RankedDocument],
    by_meaning: &[RankedDocument],
    weight: f64,
) -> Vec<RankedDocument> {
    let best = |documents: &[RankedDocument]| {
        let best = documents.iter().map(|document| document.score).fold(0.0, f64::max);
        if best > 0.0 { best } else { 1.0 }
    };
    let scale_of_meaning = best(by_words) / best(by_meaning);
    let mut places = HashMap::new();
    let mut documents = Vec::new();
    for (ranked, factor) in [(by_words, 1.0 - weight), (by_meaning, weight * scale_of_meaning)] {
        for &RankedDocument { key, score } in ranked {
            let place = *places.entry(key).or_insert(documents.len());
            if place == documents.len() {
                documents.push(RankedDocument { key, score: 0.0 });
            }
            documents[place].score += factor * score;
        }
    }
    documents.sort_by(|left, right| right.score.total_cmp(&left.score));
    documents
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn meaning_weighs_less_the_more_the_words_have_found() {
        for (cover, expected) in [(0.0, 0.95), (0.6, 0.38), (0.8, 0.0), (1.0, 0.0)] {
            assert!((weight_of_meaning(cover) - expected).abs() < 1e-9, "{cover}");
        }
    }
}
