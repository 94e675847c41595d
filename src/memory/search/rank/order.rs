//! Puts scored documents in the order in which they are shown.

use std::cmp::{Ordering, Reverse};
use std::collections::HashMap;

use jiff::Timestamp;

use super::term_set::TermSet;
use super::weights::{ABOUT_EQUAL_SHARE, CROWDING_FACTOR};
use crate::memory::index::{ConversationKey, DocumentKey};

#[derive(Clone, Copy)]
pub struct Scored {
    pub key: DocumentKey,
    pub score: f64,
    pub created_at: Timestamp,
    /// The query's terms that it holds.
    pub terms: TermSet,
}

pub fn best_first(left: &Scored, right: &Scored) -> Ordering {
    let by_score = right.score.total_cmp(&left.score);
    by_score.then(right.created_at.cmp(&left.created_at)).then(right.key.cmp(&left.key))
}

/// Among documents with the same terms and about equal scores, gives the best places to the newest,
/// since a later turn may have reversed a decision. A document takes the score of its new place.
///
/// `ranked` must be best first.
pub fn prefer_newer_of_equals(ranked: &mut [Scored]) {
    let mut is_settled = vec![false; ranked.len()];
    for leader_place in 0..ranked.len() {
        if is_settled[leader_place] {
            continue;
        }
        let leader = ranked[leader_place];
        let mut places = Vec::new();
        for (place, other) in ranked.iter().enumerate().skip(leader_place) {
            if other.score < ABOUT_EQUAL_SHARE * leader.score {
                break;
            }
            if !is_settled[place] && other.terms == leader.terms {
                places.push(place);
            }
        }
        let mut equals: Vec<Scored> = places.iter().map(|&place| ranked[place]).collect();
        equals.sort_by_key(|scored| Reverse((scored.created_at, scored.key)));
        for (place, scored) in places.into_iter().zip(equals) {
            ranked[place] = Scored { score: ranked[place].score, ..scored };
            is_settled[place] = true;
        }
    }
}

/// Marks down each further hit from one conversation, so that a long one does not crowd out others.
///
/// `ranked` must be best first, and needs sorting again afterwards.
pub fn mark_down_crowding(ranked: &mut [Scored]) {
    let mut hits_so_far: HashMap<ConversationKey, i32> = HashMap::new();
    for scored in ranked {
        let earlier_hits = hits_so_far.entry(scored.key.conversation()).or_default();
        scored.score *= CROWDING_FACTOR.powi(*earlier_hits);
        *earlier_hits += 1;
    }
}
