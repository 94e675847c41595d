//! Whether a message ends by asking something.

const QUESTION_MARKS: [char; 3] = ['?', '？', '؟'];
/// What may stand between a question mark and the end of its word.
const CLOSING_MARKS: &[char] =
    &['*', '_', '"', '\'', '”', '’', '»', ')', ']', '}', '」', '』', '）', '`', '!', '?', '~'];
/// Stands for a question mark in code while the sentences are found.
const MARK_IN_CODE: &str = "\u{FFFC}";
const SHORTEST_FENCE: usize = 3;

/// The last sentence of the last paragraph that ends in a question mark.
pub fn closing_question(message: &str) -> Option<String> {
    if !message.contains(QUESTION_MARKS) {
        return None;
    }
    let paragraph = hide_marks_in_code(&last_paragraph(message));
    for (offset, mark) in paragraph.rmatch_indices(QUESTION_MARKS) {
        let end = offset + mark.len();
        // The wide mark belongs to scripts that put no space after it.
        if mark == "？" || is_end_of_word(&paragraph[end..]) {
            let start = last_sentence_offset(&paragraph[..offset]);
            let sentence = paragraph[start..end].trim_start_matches([' ', '*', '_', '-']);
            return Some(sentence.replace(MARK_IN_CODE, "?"));
        }
    }
    None
}

/// A mark in the middle of a word, as in a URL, asks nothing.
fn is_end_of_word(after: &str) -> bool {
    after.trim_start_matches(CLOSING_MARKS).chars().next().is_none_or(char::is_whitespace)
}

fn last_sentence_offset(text: &str) -> usize {
    for (offset, character) in text.char_indices().rev() {
        let next_offset = offset + character.len_utf8();
        let ends_sentence = match character {
            '\n' | '。' | '！' => true,
            '.' | '!' | '?' => text[next_offset..].starts_with(' '),
            _ => false,
        };
        if ends_sentence {
            return next_offset;
        }
    }
    0
}

/// Its lines outside code fences. A blank line inside a fence does not start a paragraph.
fn last_paragraph(message: &str) -> String {
    let mut lines = Vec::new();
    let mut open_fence: Option<&str> = None;
    for line in message.trim_end().lines().map(str::trim) {
        let fence = leading_fence(line);
        if let Some(opening) = open_fence {
            if fence == Some(line) && line.starts_with(opening) {
                open_fence = None;
            }
        } else if fence.is_some_and(|fence| !line[fence.len()..].contains('`')) {
            open_fence = fence;
        } else if line.is_empty() {
            lines.clear();
        } else {
            lines.push(line);
        }
    }
    lines.join("\n")
}

/// The run of backticks or tildes that starts the line, if it is long enough to be a fence.
fn leading_fence(line: &str) -> Option<&str> {
    for mark in ['`', '~'] {
        let length = line.len() - line.trim_start_matches(mark).len();
        if length >= SHORTEST_FENCE {
            return Some(&line[..length]);
        }
    }
    None
}

fn hide_marks_in_code(paragraph: &str) -> String {
    let mut hidden = String::new();
    let mut rest = paragraph;
    while let Some(span_offset) = rest.find('`') {
        let inside = rest[span_offset..].trim_start_matches('`');
        let ticks = &rest[span_offset..rest.len() - inside.len()];
        let Some((code, after)) = inside.split_once(ticks) else { break };
        hidden.push_str(&rest[..span_offset]);
        hidden.push_str(ticks);
        hidden.push_str(&code.replace(QUESTION_MARKS, MARK_IN_CODE));
        hidden.push_str(ticks);
        rest = after;
    }
    hidden + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_in_the_last_paragraph_is_found() {
        for (message, question) in [
            ("Which one? Tell me and I'll go on.", "Which one?"),
            ("Done.\n\nAll green. **Shall I push?**\n", "Shall I push?"),
            ("Done (or should I keep `a?.b`?)", "Done (or should I keep `a?.b`?"),
            ("Really?!", "Really?"),
            ("完了。続けますか？はい", "続けますか？"),
            ("Run this?\n```\nmake\n\nmake test\n```", "Run this?"),
            ("Have you seen https://example.com/a?", "Have you seen https://example.com/a?"),
        ] {
            assert_eq!(closing_question(message).as_deref(), Some(question));
        }
    }

    #[test]
    fn other_marks_do_not_ask() {
        for message in [
            "Why did it fail?\n\nBecause of rounding.",
            "Use `foo()?` there.",
            "Use ``a ? `b` : c`` there.",
            "See https://example.com/a?b=1 and a?.b too.",
            "Like so:\n```rust\nlet a = b()?\n\nc()?\n```",
        ] {
            assert_eq!(closing_question(message), None, "{message}");
        }
    }
}
