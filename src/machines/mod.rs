//! Other machines' sidecars: how they are reached, what is taken from them, and what is kept of it.

pub mod arrivals;
pub mod ids;
pub mod mirror;
pub mod reaching;
