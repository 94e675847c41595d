//! Cuts a command into its arguments, as a shell would or as a list in code has them.

use std::ops::Range;

/// How much of a command is read, so that the cost of a text stays linear.
const LONGEST_COMMAND: usize = 1024;
const GAPS_IN_SHELL: &[&str] = &[" ", "\t", "\\\n"];
const GAPS_IN_LIST: &[&str] = &[" ", "\t", "\n", ","];

#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub text: &'a str,
    pub offset: usize,
}

impl Argument<'_> {
    pub fn range(self) -> Range<usize> {
        self.offset..self.offset + self.text.len()
    }

    pub fn without_first(self, length: usize) -> Self {
        Self { text: &self.text[length..], offset: self.offset + length }
    }

    pub fn unquoted(self) -> Self {
        for quote in ["\\\"", "\"", "'"] {
            if let Some(inside) = self.text.strip_prefix(quote) {
                let text = inside.strip_suffix(quote).unwrap_or(inside);
                return Self { text, offset: self.offset + quote.len() };
            }
        }
        self
    }
}

/// The arguments from `offset` to the end of the command, without their quotes.
pub fn arguments_from(text: &str, mut offset: usize) -> impl Iterator<Item = Argument<'_>> {
    let text = &text[..text.floor_char_boundary(offset + LONGEST_COMMAND)];
    let is_list = text[offset..].starts_with("\",") || text[offset..].starts_with("',");
    if is_list {
        offset += 1;
    }
    let gaps = if is_list { GAPS_IN_LIST } else { GAPS_IN_SHELL };
    std::iter::from_fn(move || {
        while let Some(gap) = gaps.iter().find(|gap| text[offset..].starts_with(**gap)) {
            offset += gap.len();
        }
        let rest = &text[offset..];
        let length = if is_list { quoted_length(rest)? } else { word_length(rest) };
        let argument = Argument { text: &rest[..length], offset };
        offset += length;
        if length == 0 { None } else { Some(argument.unquoted()) }
    })
}

fn word_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut length = 0;
    while let Some(byte) = bytes.get(length) {
        match byte {
            b' ' | b'\t' | b'\n' | b'|' | b';' | b'`' => break,
            b'&' if length == 0 || bytes.get(length + 1) == Some(&b'&') => break,
            b'>' | b'#' if length == 0 => break,
            // A quote that nothing closes belongs to what is around the command.
            b'"' | b'\'' => match quoted_length(&text[length..]) {
                Some(quoted) => length += quoted,
                None => break,
            },
            _ => length += 1,
        }
    }
    length
}

/// With both quotes, which must be on one line.
fn quoted_length(text: &str) -> Option<usize> {
    let quote = text.chars().next().filter(|first| "\"'".contains(*first))?;
    let closer_offset = 1 + text[1..].find([quote, '\n'])?;
    if text[closer_offset..].starts_with(quote) { Some(closer_offset + 1) } else { None }
}
