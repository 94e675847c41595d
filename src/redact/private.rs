//! Drops the passages that the user has put between `<private>` tags.

use super::mask::MASK;

pub const OPENING_TAG: &str = "<private>";
const CLOSING_TAG: &str = "</private>";

/// The tag alone in a code span is being talked about, and opens nothing.
pub fn is_quoted_tag(before: &str, after: &str) -> bool {
    before.ends_with('`') && after.starts_with('`')
}

/// Passages may nest. One that is never closed runs to the end, and a mask shows where it began.
pub fn drop_passages(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut depth = 0;
    let mut rest = text;
    for piece in text.split_inclusive('>') {
        rest = &rest[piece.len()..];
        if depth == 0 {
            // Dropping a passage may join the halves of a tag, so it is sought in what is kept.
            kept.push_str(piece);
            if let Some(before) = strip_tag(&kept, OPENING_TAG)
                && !is_quoted_tag(before, rest)
            {
                kept.truncate(before.len());
                depth = 1;
            }
        } else if strip_tag(piece, OPENING_TAG).is_some() {
            depth += 1;
        } else if strip_tag(piece, CLOSING_TAG).is_some() {
            depth -= 1;
        }
    }
    if depth > 0 {
        kept.push_str(MASK);
    }
    kept
}

/// What comes before `tag`, if the text ends in it in any case.
fn strip_tag<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (before, ending) = text.split_at_checked(text.len().checked_sub(tag.len())?)?;
    if ending.eq_ignore_ascii_case(tag) { Some(before) } else { None }
}
