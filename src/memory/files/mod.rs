//! The markdown files: their frontmatter, a turn's plain record, and its summary.

mod call_sections;
mod claims;
pub mod document;
pub mod figures;
mod frontmatter;
pub mod layout;
mod padding;
pub mod plain;
pub mod record;
pub mod redacted;
pub mod sections;
pub mod summary;
