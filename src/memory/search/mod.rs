//! Finding things in memory: by query, by conversation and by id.

pub mod browse;
mod dates;
pub mod lookup;
mod rank;
pub mod recall;
