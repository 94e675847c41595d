//! The markdown files: their frontmatter, a turn's plain record, and its summary.

pub mod document;
pub mod record;
pub mod summary;
