//! The one redactor, for digests, previews, records, notes and logs.

mod assignment;
mod mask;
mod names;
mod pieces;
mod private;
mod redacted;
mod redactor;
pub mod scrubbed;
mod shapes;
mod values;

pub use mask::MASK;
pub use redacted::Redacted;
pub use redactor::Redactor;
