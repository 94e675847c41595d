//! Scores a turn by its own text, its neighbours' and its conversation's.
//!
//! The first pass knows only which documents hold which terms, and scores every match. The second
//! reads the best of those. Then they are put in order. `weights` has every number that is tuned.

mod first_pass;
mod order;
mod postings;
mod ranking;
mod second_pass;
mod term_set;
#[cfg(test)]
mod tests;
mod weights;

pub use ranking::{RankQuery, RankedDocument, Ranking, rank};
pub use term_set::MOST_QUERY_TERMS;
