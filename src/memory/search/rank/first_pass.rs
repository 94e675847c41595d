//! Scores every matching document from the lists of which documents hold which terms.

use super::postings::Postings;
use super::term_set::TermSet;
use super::weights::{
    BEGINNING_WEIGHT, CONVERSATION_SATURATION, NEIGHBOUR_WEIGHT, rarity, saturated,
};
use crate::memory::index::{ConversationSize, DocumentKey};

/// A document that holds at least one of the query's terms.
pub struct Candidate {
    pub key: DocumentKey,
    /// Whole terms only.
    pub terms: TermSet,
    /// What its conversation, its neighbours and words that begin alike add to its score.
    pub context_score: f64,
    /// The second pass replaces it.
    pub rough_score: f64,
}

/// A document, and the terms and beginnings that it holds.
struct Match {
    key: DocumentKey,
    terms: TermSet,
}

/// What is known of all the documents that are searched, as the query's terms divide them.
pub struct Statistics {
    /// Of each term and beginning, by its number.
    pub rarity_among_turns: Vec<f64>,
    rarity_among_conversations: Vec<f64>,
    whole_terms: TermSet,
    conversation_count: f64,
    turn_count: f64,
    total_length: f64,
}

impl Statistics {
    pub fn new(postings: &Postings, sizes: &[ConversationSize]) -> Self {
        let whole_terms = TermSet::first(postings.of_words.len());
        let conversation_count = sizes.len() as f64;
        let turn_count = sizes.iter().map(|size| size.turns).sum();
        let mut rarity_among_turns = Vec::new();
        let mut rarity_among_conversations = Vec::new();
        for (term, posting) in postings.all().enumerate() {
            let weight = if whole_terms.contains(term) { 1.0 } else { BEGINNING_WEIGHT };
            rarity_among_turns.push(rarity(posting.document_count, turn_count) * weight);
            rarity_among_conversations
                .push(rarity(posting.conversation_count, conversation_count) * weight);
        }
        Self {
            rarity_among_turns,
            rarity_among_conversations,
            whole_terms,
            conversation_count,
            turn_count,
            total_length: sizes.iter().map(|size| size.length).sum(),
        }
    }

    pub fn average_turn_length(&self) -> f64 {
        self.total_length / self.turn_count.max(1.0)
    }

    fn weight_of(&self, terms: TermSet) -> f64 {
        terms.sum(|term| self.rarity_among_turns[term])
    }

    /// Takes the conversation as one text, in which a term counts once for each turn that has it.
    fn conversation_score(&self, matches: &[Match], length: f64) -> f64 {
        let relative_length = length * self.conversation_count / self.total_length.max(1.0);
        let held = matches.iter().fold(TermSet::default(), |held, turn| held.union(turn.terms));
        held.sum(|term| {
            let turns = matches.iter().filter(|turn| turn.terms.contains(term)).count();
            self.rarity_among_conversations[term]
                * saturated(turns as f64, relative_length, CONVERSATION_SATURATION)
        })
    }
}

pub fn candidates(
    postings: &Postings,
    sizes: &[ConversationSize],
    statistics: &Statistics,
) -> Vec<Candidate> {
    let matches = matches_by_key(postings);
    let mut candidates = Vec::with_capacity(matches.len());
    for conversation in
        matches.chunk_by(|left, right| left.key.conversation() == right.key.conversation())
    {
        let place =
            sizes.binary_search_by_key(&conversation[0].key.conversation(), |size| size.key);
        let length = place.map_or(0.0, |place| sizes[place].length);
        let conversation_score = statistics.conversation_score(conversation, length);
        for (position, turn) in conversation.iter().enumerate() {
            let whole_terms = turn.terms.intersection(statistics.whole_terms);
            if whole_terms.is_empty() {
                continue;
            }
            let only_in_neighbours = neighbours_terms(conversation, position).without(turn.terms);
            let beginnings = turn.terms.without(whole_terms);
            let context_score = conversation_score
                + NEIGHBOUR_WEIGHT * statistics.weight_of(only_in_neighbours)
                + statistics.weight_of(beginnings);
            candidates.push(Candidate {
                key: turn.key,
                terms: whole_terms,
                context_score,
                rough_score: context_score + statistics.weight_of(whole_terms),
            });
        }
    }
    candidates
}

/// Keeps the `count` best, in no order.
pub fn keep_best(candidates: &mut Vec<Candidate>, count: usize) {
    if candidates.len() > count {
        candidates.select_nth_unstable_by(count, |left, right| {
            right.rough_score.total_cmp(&left.rough_score).then(right.key.cmp(&left.key))
        });
        candidates.truncate(count);
    }
}

/// One match for each document, in ascending order, which puts a conversation's turns together.
fn matches_by_key(postings: &Postings) -> Vec<Match> {
    let mut single_terms = Vec::new();
    for (term, posting) in postings.all().enumerate() {
        single_terms
            .extend(posting.keys.iter().map(|&key| Match { key, terms: TermSet::only(term) }));
    }
    single_terms.sort_by_key(|single| single.key);
    let mut matches: Vec<Match> = Vec::new();
    for single in single_terms {
        match matches.last_mut() {
            Some(last) if last.key == single.key => last.terms = last.terms.union(single.terms),
            _ => matches.push(single),
        }
    }
    matches
}

/// What the turns directly before and after the one at `position` hold.
fn neighbours_terms(conversation: &[Match], position: usize) -> TermSet {
    let first = position.saturating_sub(1);
    let last = (position + 1).min(conversation.len() - 1);
    let mut terms = TermSet::default();
    for other in &conversation[first..=last] {
        // A turn that matches nothing is not in the list, so the next match may be further off.
        if other.key.is_next_to(conversation[position].key) {
            terms = terms.union(other.terms);
        }
    }
    terms
}
