//! The one redactor, for digests, previews, records, notes and logs.

mod assignment;
mod redacted;
mod redactor;
pub mod scrubbed;
mod shapes;
mod shim;

pub use redacted::Redacted;
pub use redactor::Redactor;
pub use shim::{in_force, json, preview, redact, set_in_force};

/// What stands in the place of a secret.
pub const MASK: &str = "<redacted>";
