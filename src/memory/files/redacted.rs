//! A document that may be written to memory, because all the text in it has been redacted.

use std::ops::Deref;

use super::document::{Document, FORMAT_VERSION};
use crate::redact::Redacted;

/// Only this folder can make one: of a turn, a summary, a redacted note, or a file that is still as
/// panewise wrote it. It can be read as a [`Document`], but not changed.
#[derive(Clone, Debug, PartialEq)]
pub struct RedactedDocument(Document);

impl RedactedDocument {
    /// The caller has built `document` of redacted text, ids and fixed words alone.
    pub(super) fn from_redacted_parts(document: Document) -> Self {
        Self(document)
    }

    /// See [`Document::unedited`].
    pub fn unedited(bytes: &[u8]) -> Option<Self> {
        Document::unedited(bytes).map(Self)
    }

    /// A standing note, without the blank lines around its text.
    pub fn note(text: &Redacted, author: &'static str) -> Self {
        let body = format!("{}\n", text.trim_start_matches('\n').trim_end());
        let mut document = Document { fields: Vec::new(), body };
        document.set_text("format", Some(FORMAT_VERSION));
        document.set_text("author", Some(author));
        Self(document)
    }
}

impl Deref for RedactedDocument {
    type Target = Document;

    fn deref(&self) -> &Document {
        &self.0
    }
}

impl From<RedactedDocument> for Document {
    fn from(redacted: RedactedDocument) -> Self {
        redacted.0
    }
}
