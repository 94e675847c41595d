//! Marks, in a summary's text, the claims that its turn does not hold.

use std::ops::Deref;

/// The mark comes first, so that it is still there when the text is clipped.
pub fn marked(words: &str, unverified: &[impl Deref<Target = str>]) -> String {
    let mut marked = String::new();
    let mut rest = words;
    while let Some(character) = rest.chars().next() {
        let is_at_start = !marked.ends_with(|last: char| last.is_ascii_alphanumeric());
        let claims =
            unverified.iter().map(Deref::deref).filter(|claim| starts_with_whole(rest, claim));
        match claims.max_by_key(|claim| claim.len()) {
            Some(claim) if is_at_start => {
                marked += &format!("[unverified: {claim}]");
                rest = &rest[claim.len()..];
            }
            _ => {
                marked.push(character);
                rest = &rest[character.len_utf8()..];
            }
        }
    }
    marked
}

fn starts_with_whole(words: &str, claim: &str) -> bool {
    let goes_on = |after: &str| after.starts_with(|next: char| next.is_ascii_alphanumeric());
    !claim.is_empty() && words.strip_prefix(claim).is_some_and(|after| !goes_on(after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_claim_is_marked() {
        assert_eq!(
            marked("All 214 pass at a1b2c3d, not 2140 or x214.", &["214", "a1b2c3d", ""][..]),
            "All [unverified: 214] pass at [unverified: a1b2c3d], not 2140 or x214."
        );
    }
}
