//! Finding things in memory: by query, by conversation and by id.

mod blend;
pub mod browse;
pub mod dates;
mod later;
pub mod log;
pub mod lookup;
mod overtaking;
mod rank;
pub mod recall;
mod resume;
mod snippet;
mod spelling;
pub mod standing;
pub mod telling;
mod wanted_file;
pub mod why;
mod words;
