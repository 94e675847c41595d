//! Masks the texts that `memory scrub` was given, in each form in which they may have been stored.

use super::remnants::Remnants;
use crate::memory::files::document::{Document, Value};
use crate::memory::index;
use crate::redact::mask_ranges;
use crate::redact::scrubbed::ScrubList;
use crate::text;

/// The frontmatter that holds words from a conversation. panewise needs the rest as it is.
const FIELDS_WITH_WORDS: [&str; 8] =
    ["title", "topics", "branch", "files", "changed", "commits", "unverified", "goal"];
const UTF16_BYTE_ORDER_MARKS: [[u8; 2]; 2] = [[0xFF, 0xFE], [0xFE, 0xFF]];

pub struct Mask {
    whole: ScrubList,
    remnants: Remnants,
    in_file_names: ScrubList,
}

impl Mask {
    pub fn new(secrets: &[&str]) -> Self {
        let mut forms = Vec::new();
        for secret in secrets {
            forms.push(text::one_line(secret, usize::MAX));
            // A tool's input is stored as JSON.
            let quoted = serde_json::Value::from(*secret).to_string();
            forms.push(text::one_line(&quoted[1..quoted.len() - 1], usize::MAX));
        }
        forms.dedup();
        let slugs: Vec<String> = secrets.iter().map(|secret| letters_and_digits(secret)).collect();
        Self {
            whole: ScrubList::of_texts(&forms),
            remnants: Remnants::of(&forms),
            in_file_names: ScrubList::of_texts(&slugs),
        }
    }

    /// It finds a text only where that is whole, and as it was given.
    pub fn of_hashes(whole: ScrubList) -> Self {
        Self { whole, remnants: Remnants::of(&[]), in_file_names: ScrubList::default() }
    }

    pub fn apply(&self, content: &str) -> String {
        let mut places = self.whole.find(content);
        places.extend(self.remnants.find(content));
        // A text may go on in the next line of a quote. A space for each mark keeps the offsets.
        if content.contains("\n>") {
            let unquoted = content.replace("\n>", "\n ");
            places.extend(self.whole.find(&unquoted));
            places.extend(self.remnants.find(&unquoted));
        }
        mask_ranges(content, places).into_owned()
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
        !self.in_file_names.find(&letters_and_digits(name)).is_empty()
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
        let mut words = String::new();
        for line in document.body.split_inclusive('\n') {
            // The other lines give a record its shape.
            if index::is_searchable(line.trim_end_matches(['\r', '\n'])) {
                words.push_str(line);
            } else {
                body.push_str(&self.apply(&words));
                body.push_str(line);
                words.clear();
            }
        }
        body.push_str(&self.apply(&words));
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

fn letters_and_digits(text: &str) -> String {
    text.to_lowercase().replace(|character: char| !character.is_alphanumeric(), "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_masked_in_each_form_that_it_was_stored_in() {
        let mask = Mask::new(&["blue\theron  \"42\"", "----"]);
        for stored in [
            "blue\theron  \"42\"",
            "blue heron \"42\"",
            r#"blue\theron  \"42\""#,
            "blue her…",
            "blue\th…",
            "…ron  \"42\"",
        ] {
            assert_eq!(mask.apply(&format!("a  {stored} b")), "a  <redacted> b", "{stored}");
        }
        assert_eq!(mask.apply("a blu… b"), "a blu… b");
        assert!(mask.is_in_file_name("say-blue-heron-42.md") && !mask.is_in_file_name("say.md"));
    }
}
