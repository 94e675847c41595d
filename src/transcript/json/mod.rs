//! Lenient JSON for decoders: a field of a surprising type is absent, and damage costs only itself.

mod field;
mod salvage;

pub(crate) use field::fields;
pub use field::{Field, Fields, object};
pub use salvage::{parse_leniently, records};
