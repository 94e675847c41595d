//! What the turns' files say about a project: what holds, what was done, and what is open.
//!
//! All of it is derived from the files by plain functions. The index only keeps the results.

mod checks;
mod decisions;
pub mod dropped;
pub mod facts;
mod gist;
mod open;
mod overview;
mod prose;
mod source;
mod statements;
pub mod strand;
mod typed;
mod unverified;
mod wishes;
mod words;

pub use facts::{Fact, FactKind, FactState, TurnFacts};
pub use gist::{Gist, Understood, understand};
pub use overview::Overview;
pub use prose::items;
pub use source::{TurnSource, short_id};
pub use strand::Strand;
pub use typed::TypedWords;
pub use unverified::marked;
pub use wishes::settles_something;
pub use words::Words;
