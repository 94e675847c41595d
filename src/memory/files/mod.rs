//! The markdown files: their frontmatter, a turn's plain record, and its summary.

pub mod document;
mod frontmatter;
pub mod layout;
pub mod plain;
pub mod record;
pub mod redacted;
pub mod summary;
