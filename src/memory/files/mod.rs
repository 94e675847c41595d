//! The markdown files: their frontmatter, a turn's plain record, and its summary.

pub mod document;
mod frontmatter;
pub mod record;
pub mod redacted;
pub mod summary;
