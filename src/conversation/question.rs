//! Whether a message ends by asking something.

const CLOSING: &[char] =
    &['*', '_', '"', '\'', '”', '’', '»', ')', ']', '}', '」', '』', '）', '`', '!', '?', '~'];
/// Stands for a question mark in code while the sentences are found.
const MARK_IN_CODE: char = '\u{FFFC}';

/// The last sentence of the last paragraph that ends in a question mark.
pub fn closing_question(message: &str) -> Option<String> {
    if !message.contains(['?', '？', '؟']) {
        return None;
    }
    let paragraph = disarm_code_spans(&last_paragraph(message));
    let ends_word = |at: usize, mark: char| {
        paragraph[at + mark.len_utf8()..]
            .trim_start_matches(CLOSING)
            .chars()
            .next()
            .is_none_or(char::is_whitespace)
    };
    let is_question =
        |(at, c): &(usize, char)| *c == '？' || (matches!(c, '?' | '؟') && ends_word(*at, *c));
    let (at, mark) = paragraph.char_indices().rfind(is_question)?;
    let ends_sentence = |(at, c): &(usize, char)| {
        matches!(c, '\n' | '。' | '！')
            || (matches!(c, '.' | '!' | '?') && paragraph[at + 1..].starts_with(' '))
    };
    let start =
        paragraph[..at].char_indices().rfind(ends_sentence).map_or(0, |(at, c)| at + c.len_utf8());
    let sentence = paragraph[start..at + mark.len_utf8()].trim_start_matches([' ', '*', '_', '-']);
    Some(sentence.replace(MARK_IN_CODE, "?"))
}

/// Its lines outside code fences. A blank line inside a fence does not start a paragraph.
fn last_paragraph(message: &str) -> String {
    let mut lines = Vec::new();
    let mut fence: Option<&str> = None;
    for line in message.trim_end().lines().map(str::trim) {
        let run = |c: char| {
            Some(&line[..line.len() - line.trim_start_matches(c).len()])
                .filter(|run| run.len() >= 3)
        };
        let marker = run('`').or(run('~'));
        match (fence, marker) {
            (Some(opening), Some(marker)) if marker == line && marker.starts_with(opening) => {
                fence = None
            }
            (Some(_), _) => {}
            (None, Some(marker)) if !line[marker.len()..].contains('`') => fence = Some(marker),
            (None, _) if line.is_empty() => lines.clear(),
            (None, _) => lines.push(line),
        }
    }
    lines.join("\n")
}

fn disarm_code_spans(paragraph: &str) -> String {
    let (mut out, mut rest) = (String::new(), paragraph);
    while let Some(open) = rest.find('`') {
        let inside = rest[open..].trim_start_matches('`');
        let ticks = &rest[open..rest.len() - inside.len()];
        let Some((code, after)) = inside.split_once(ticks) else { break };
        out.extend([
            &rest[..open],
            ticks,
            &code.replace(['?', '？', '؟'], &MARK_IN_CODE.to_string()),
            ticks,
        ]);
        rest = after;
    }
    out + rest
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
