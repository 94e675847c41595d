//! Masks the texts that `memory scrub` was given, in each form in which they may have been stored.

use crate::memory::files::document::{Document, Value};
use crate::memory::index;
use crate::redact::{MASK, scrubbed};
use crate::text;

/// The frontmatter that holds words from a conversation. panewise needs the rest as it is.
const FIELDS_WITH_WORDS: [&str; 5] = ["title", "topics", "branch", "files", "unverified"];
const UTF16_BYTE_ORDER_MARKS: [[u8; 2]; 2] = [[0xFF, 0xFE], [0xFE, 0xFF]];

pub struct Mask<'a> {
    secrets: &'a [&'a str],
}

impl<'a> Mask<'a> {
    pub fn new(secrets: &'a [&'a str]) -> Self {
        Self { secrets }
    }

    pub fn apply(&self, content: &str) -> String {
        let mut masked = content.to_owned();
        for secret in self.secrets {
            masked = mask_secret(&masked, secret);
        }
        masked
    }

    /// A file that is as panewise wrote it gets a new checksum, so that it does not count as edited.
    pub fn apply_to_file(&self, stored: &[u8]) -> Vec<u8> {
        match Document::unedited(stored) {
            Some(document) => self.apply_to_document(document).sealed().into_bytes(),
            None => self.apply_to_edited_file(stored),
        }
    }

    /// A file's name has lost the case and the punctuation of the words in it.
    pub fn is_in_file_name(&self, name: &str) -> bool {
        let name = letters_and_digits(name);
        self.secrets.iter().any(|secret| name.contains(&letters_and_digits(secret)))
    }

    fn apply_to_document(&self, mut document: Document) -> Document {
        for (key, value) in &mut document.fields {
            if !FIELDS_WITH_WORDS.contains(&key.as_str()) {
                continue;
            }
            let items = match value {
                Value::One(one) => one.as_mut_slice(),
                Value::Many(many) => many.as_mut_slice(),
            };
            for item in items {
                *item = self.apply(item);
            }
        }
        let mut body = String::new();
        for line in document.body.split_inclusive('\n') {
            // The other lines give a record its shape.
            if index::is_searchable(line.trim_end_matches(['\r', '\n'])) {
                body.push_str(&self.apply(line));
            } else {
                body.push_str(line);
            }
        }
        document.body = body;
        document
    }

    /// The file keeps its encoding and its line ends, except that UTF-16 becomes UTF-8.
    fn apply_to_edited_file(&self, stored: &[u8]) -> Vec<u8> {
        if UTF16_BYTE_ORDER_MARKS.iter().any(|mark| stored.starts_with(mark)) {
            let decoded = text::decode(stored);
            let masked = self.apply(&decoded);
            return if masked == decoded { stored.to_vec() } else { masked.into_bytes() };
        }
        let mut masked = Vec::with_capacity(stored.len());
        for chunk in stored.utf8_chunks() {
            masked.extend_from_slice(self.apply(chunk.valid()).as_bytes());
            masked.extend_from_slice(chunk.invalid());
        }
        masked
    }
}

/// Also masks it as JSON spells it, and where a title or a preview has cut it short.
fn mask_secret(content: &str, secret: &str) -> String {
    let quoted = serde_json::Value::from(secret).to_string();
    let escaped = &quoted[1..quoted.len() - 1];
    let mut masked = content.replace(secret, MASK).replace(escaped, MASK);
    if masked.contains('…') && masked.contains(text::head(secret, scrubbed::SHORTEST)) {
        for (cut_offset, _) in secret.char_indices().rev() {
            if cut_offset >= scrubbed::SHORTEST {
                masked = masked.replace(&format!("{}…", &secret[..cut_offset]), MASK);
            }
        }
    }
    masked
}

fn letters_and_digits(text: &str) -> String {
    text.to_lowercase().replace(|character: char| !character.is_alphanumeric(), "")
}
