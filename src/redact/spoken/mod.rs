//! Passwords that are told in a sentence, as in "the staging password is Blue7Heron42".

mod likeness;
mod sentence;
mod vocabulary;
mod words;

pub use sentence::passwords_near;
pub use vocabulary::{Certainty, NOUNS};
