//! Bounds how far a rule looks from its keyword, so that the cost of a text stays linear.

/// The start of `text`, of at most `bytes`.
pub fn first(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The end of `text`, of at most `bytes`.
pub fn last(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}
