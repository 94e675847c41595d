//! The one redactor, for digests, previews, records, notes and logs.

mod assignment;
mod commands;
mod formats;
mod keyword_search;
mod mask;
mod names;
pub mod private;
mod redacted;
mod redactor;
pub mod scrub_files;
pub mod scrubbed;
mod shapes;
pub mod spacing;
mod spoken;
mod values;
mod window;

pub use mask::{MASK, mask_ranges};
pub use redacted::Redacted;
pub use redactor::Redactor;
