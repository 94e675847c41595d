//! Finding things in memory: by query, by conversation and by id.

pub mod browse;
pub mod dates;
pub mod lookup;
mod rank;
pub mod recall;
mod resume;
mod snippet;
