//! A text with one space for each run of whitespace, as titles have it, and the way back.

use std::borrow::Cow;
use std::ops::Range;

pub struct SingleSpaced<'a> {
    pub text: Cow<'a, str>,
    /// One for each run that became shorter, in order.
    shifts: Vec<Shift>,
}

/// Where the text goes on after a run of whitespace.
struct Shift {
    offset: usize,
    original_offset: usize,
}

impl<'a> SingleSpaced<'a> {
    pub fn new(original: &'a str) -> Self {
        let mut text = String::new();
        let mut shifts = Vec::new();
        let mut done_offset = 0;
        let bytes = original.as_bytes();
        for offset in 0..bytes.len() {
            // Most bytes are plain, or a space before a plain one, and need no decoding.
            let skipped = usize::from(bytes[offset] == b' ' && offset + 1 < bytes.len());
            if matches!(bytes[offset + skipped], b'!'..=b'~') || offset < done_offset {
                continue;
            }
            let first = original.get(offset..).and_then(|rest| rest.chars().next());
            let Some(first) = first.filter(|first| first.is_whitespace()) else { continue };
            let rest = &original[offset + first.len_utf8()..];
            if first == ' ' && !rest.starts_with(char::is_whitespace) {
                continue;
            }
            text.push_str(&original[done_offset..offset]);
            text.push(' ');
            done_offset = original.len() - rest.trim_start().len();
            if done_offset > offset + 1 {
                shifts.push(Shift { offset: text.len(), original_offset: done_offset });
            }
        }
        if done_offset == 0 {
            return Self { text: Cow::Borrowed(original), shifts };
        }
        text.push_str(&original[done_offset..]);
        Self { text: Cow::Owned(text), shifts }
    }

    pub fn in_original(&self, range: Range<usize>) -> Range<usize> {
        self.original_offset(range.start)..self.original_offset(range.end)
    }

    fn original_offset(&self, offset: usize) -> usize {
        let passed = &self.shifts[..self.shifts.partition_point(|shift| shift.offset <= offset)];
        passed.last().map_or(offset, |shift| shift.original_offset + (offset - shift.offset))
    }
}
