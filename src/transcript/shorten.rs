//! Makes a record that is too long to hold readable, by cutting its longest strings short.
//!
//! What makes a record that long is an image or a tool's output. The record itself may be a prompt,
//! and without it the reply would be filed under the request before.

/// How much is kept of a string with no space in it, which is encoded data.
const KEPT_OF_DATA: usize = 64 << 10;
/// As much as a host can announce, so that a hidden input is still known by its text.
const KEPT_OF_TEXT: usize = 8 << 20;

#[derive(Default)]
pub struct Shortener {
    pub kept: Vec<u8>,
    /// `None` between strings.
    string: Option<OpenString>,
}

#[derive(Default)]
struct OpenString {
    length: usize,
    has_space: bool,
    is_after_backslash: bool,
    /// How many of the last bytes could still be part of an escape such as `\u00e9`.
    escape_left: usize,
    is_cut: bool,
}

impl Shortener {
    pub fn add(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            match &mut self.string {
                Some(string) if byte != b'"' || string.is_after_backslash => {
                    if string.keeps(byte) {
                        self.kept.push(byte);
                    }
                    continue;
                }
                Some(_) => self.string = None,
                None if byte == b'"' => self.string = Some(OpenString::default()),
                None => {}
            }
            self.kept.push(byte);
        }
    }
}

impl OpenString {
    fn keeps(&mut self, byte: u8) -> bool {
        let limit = if self.has_space { KEPT_OF_TEXT } else { KEPT_OF_DATA };
        let continues_character = byte & 0b1100_0000 == 0b1000_0000;
        let may_cut_here = self.escape_left == 0 && !continues_character;
        self.is_cut |= self.length >= limit && may_cut_here;
        self.length += 1;
        self.has_space |= byte == b' ';
        self.is_after_backslash = byte == b'\\' && !self.is_after_backslash;
        self.escape_left = if self.is_after_backslash {
            "u00e9".len()
        } else {
            self.escape_left.saturating_sub(1)
        };
        !self.is_cut
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_string_is_cut_between_characters_and_the_rest_of_the_record_stays() {
        for padding in 0..8 {
            let data = "x".repeat(padding) + &"é\"abcdef\\\u{1}ghijkl".repeat(KEPT_OF_DATA / 8);
            let line = json!({"data": data, "text": "Look at this"}).to_string();
            let mut shortener = Shortener::default();
            for chunk in line.as_bytes().chunks(1000) {
                shortener.add(chunk);
            }
            assert!(shortener.kept.len() < KEPT_OF_DATA + 100);
            let record: Value = serde_json::from_slice(&shortener.kept).unwrap();
            assert_eq!(record["text"], "Look at this");
            assert!(data.starts_with(record["data"].as_str().unwrap()));
        }
    }
}
