//! Which part of a note's file is the note.

use super::files::document::Document;

/// Frontmatter that panewise wrote is left out. The user's own is part of the note.
pub fn text_of(content: &str) -> String {
    let document = Document::parse(content);
    if document.get("checksum").is_some() { document.body } else { content.to_owned() }
}
