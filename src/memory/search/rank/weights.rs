//! The weights of ranking, and the two formulas of BM25 that they go into.

/// How slowly repeats of a term stop adding to a score: BM25's `k1`.
pub const TURN_SATURATION: f64 = 1.2;
pub const CONVERSATION_SATURATION: f64 = 2.0;
/// How much a long text is marked down, from 0 to 1: BM25's `b`.
const LENGTH_WEIGHT: f64 = 0.6;

// A term in the turn's own text weighs 1.

/// A term in the title or the topics.
pub const HEADING_WEIGHT: f64 = 2.0;
/// A word that only begins as the term does.
pub const BEGINNING_WEIGHT: f64 = 0.5;
/// A term in the turn before or after.
pub const NEIGHBOUR_WEIGHT: f64 = 0.4;
/// Two terms side by side, in the query's order.
pub const CLOSENESS_WEIGHT: f64 = 0.6;
/// The share of that which is left when the second is not the query's next term.
pub const OUT_OF_ORDER_SHARE: f64 = 0.7;
/// Terms that are more places apart than this are not close.
pub const CLOSE_DISTANCE: usize = 4;

/// A score that is at least this share of another is about equal to it.
pub const ABOUT_EQUAL_SHARE: f64 = 0.85;
/// Each hit from a conversation multiplies the scores of its later hits by this.
pub const CROWDING_FACTOR: f64 = 0.9;

/// The weight of a term that `holding` texts out of `all` have: BM25's inverse document frequency.
pub fn rarity(holding: f64, all: f64) -> f64 {
    (1.0 + (all - holding + 0.5).max(0.5) / (holding + 0.5)).ln()
}

/// What `count` uses of a term are worth in a text that is `relative_length` times the average.
pub fn saturated(count: f64, relative_length: f64, saturation: f64) -> f64 {
    let length_factor = 1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * relative_length;
    count * (saturation + 1.0) / (count + saturation * length_factor)
}
