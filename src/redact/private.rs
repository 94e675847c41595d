//! Drops the passages that the user has put between `<private>` tags.

use super::mask::MASK;

pub const OPENING_TAG: &str = "<private>";
const CLOSING_TAG: &str = "</private>";
/// Both tags end in this.
pub const KEYWORD: &str = "private>";
/// An opening tag that is followed by one of these, and never closed, was probably only mentioned.
const WORDS_FOR_TAGS: &[&str] = &["tag", "tags", "element", "elements", "passages", "blocks"];

/// What is left of a text.
pub struct Public {
    pub text: String,
    /// A passage was not closed, and so goes on in the next message.
    pub is_left_open: bool,
}

pub fn has_tag(text: &str) -> bool {
    let ends_in_tag = |piece| strip_tag(piece, KEYWORD).is_some();
    text.split_inclusive('>').any(ends_in_tag)
}

/// Passages may nest. One that is never closed runs to the end, and one that was never opened runs
/// from the start, since its other tag is in another message. A mask stands for either.
pub fn drop_passages(text: &str) -> Public {
    let mut kept = String::with_capacity(text.len());
    let mut depth = 0;
    let mut is_in_code_span = false;
    let mut is_only_mentioned = false;
    let mut rest = text;
    for piece in text.split_inclusive('>') {
        rest = &rest[piece.len()..];
        if depth > 0 {
            if strip_tag(piece, OPENING_TAG).is_some() {
                depth += 1;
            } else if strip_tag(piece, CLOSING_TAG).is_some() {
                depth -= 1;
            }
            continue;
        }
        // Dropping a passage may join the halves of a tag, so it is sought in what is kept.
        kept.push_str(piece);
        is_in_code_span = match piece.rsplit_once('\n') {
            Some((_, last_line)) => has_unpaired_backticks(last_line),
            None => is_in_code_span != has_unpaired_backticks(piece),
        };
        // A tag that is alone in a code span is being talked about. One between two spans is not.
        let is_meant =
            |before: &&str| !(is_in_code_span && before.ends_with('`') && rest.starts_with('`'));
        if let Some(before) = strip_tag(&kept, OPENING_TAG).filter(is_meant) {
            let is_type = before.ends_with(char::is_alphanumeric) && kept.ends_with("<Private>");
            is_only_mentioned = is_type || starts_with_word_for_tags(rest);
            kept.truncate(before.len());
            depth = 1;
        } else if strip_tag(&kept, CLOSING_TAG).filter(is_meant).is_some() {
            MASK.clone_into(&mut kept);
        }
    }
    if depth > 0 {
        kept.push_str(MASK);
    }
    Public { text: kept, is_left_open: depth > 0 && !is_only_mentioned }
}

fn has_unpaired_backticks(line: &str) -> bool {
    let runs = line.split(|character| character != '`').filter(|run| !run.is_empty());
    runs.count() % 2 == 1
}

fn starts_with_word_for_tags(text: &str) -> bool {
    let Some(words) = text.strip_prefix(' ') else { return false };
    let word = words.split(|character: char| !character.is_alphabetic()).next();
    word.is_some_and(|word| WORDS_FOR_TAGS.contains(&word))
}

/// What comes before `tag`, if the text ends in it in any case.
fn strip_tag<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (before, ending) = text.split_at_checked(text.len().checked_sub(tag.len())?)?;
    if ending.eq_ignore_ascii_case(tag) { Some(before) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_tag_alone_in_a_code_span_is_talk() {
        for (given, expected) in [
            ("`a`<private>`b` c</private> d", "`a` d"),
            ("`a`<private>`b`</private>`c`", "`a``c`"),
            ("`a`<private>`b` c", "`a`<redacted>"),
            ("a ` b\n`a`<private>`b`", "a ` b\n`a`<redacted>"),
            ("a ` `b`<private>`c` d</private> e", "<redacted> e"),
            ("from before</private> a <private>b</private>", "<redacted> a "),
            ("`a` ``<private>`` and `</private>`", "`a` ``<private>`` and `</private>`"),
        ] {
            assert_eq!(drop_passages(given).text, expected);
        }
    }
}
