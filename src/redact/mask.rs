//! Puts a mask in the place of each secret that was found.

use std::borrow::Cow;
use std::ops::Range;

/// What stands in the place of a secret.
pub const MASK: &str = "<redacted>";

/// Secrets that touch or overlap share one mask. One that splits a character takes all of it.
pub fn mask_ranges(text: &str, mut secrets: Vec<Range<usize>>) -> Cow<'_, str> {
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    secrets.sort_by_key(|secret| secret.start);
    let mut masked = String::with_capacity(text.len());
    let mut done_offset = 0;
    for secret in secrets {
        let start = text.floor_char_boundary(secret.start);
        if start > done_offset || masked.is_empty() {
            masked.push_str(&text[done_offset..start]);
            masked.push_str(MASK);
        }
        done_offset = done_offset.max(text.ceil_char_boundary(secret.end));
    }
    masked.push_str(&text[done_offset..]);
    Cow::Owned(masked)
}
