//! What code makes of a reply. The model's word is not taken for anything.

use std::fmt::Display;

use super::phrases;
use super::purposes::{self, Check};
use super::result::TaskResult;
use crate::conversation::closing_question;
use crate::memory::files::summary::Summary;
use crate::protocol::{Outcome, Purpose};
use crate::redact::Redactor;
use crate::text;

/// Bounds a reply of few but endless words.
const CHARACTERS_PER_WORD: usize = 12;
const SHORTEST_FENCE: usize = 3;
/// What a model puts around its answer: each opener, and its closer.
const WRAPPERS: [(&str, &str); 9] = [
    ("\"", "\""),
    ("'", "'"),
    ("“", "”"),
    ("‘", "’"),
    ("«", "»"),
    ("「", "」"),
    ("『", "』"),
    ("**", "**"),
    ("`", "`"),
];

pub fn judge(purpose: Purpose, reply: &str, redactor: &Redactor) -> TaskResult {
    match purposes::rules(purpose).check {
        Check::Line { most_words } => judge_line(reply, most_words, redactor),
        Check::Instruction { most_words } => judge_instruction(reply, most_words, redactor),
        Check::TurnSummary => match Summary::repair(reply, redactor) {
            Ok(summary) => TaskResult::accepted(summary.markdown),
            Err(fault) => rejected(fault),
        },
    }
}

fn rejected(fault: impl Display) -> TaskResult {
    TaskResult::because(Outcome::Rejected, format!("the reply {fault}"))
}

fn judge_line(reply: &str, most_words: usize, redactor: &Redactor) -> TaskResult {
    let reply = unquote(unfence(reply));
    if is_skip(reply) {
        return TaskResult::bare(Outcome::Skipped);
    }
    let Some(answer) = reply.strip_prefix("ANSWER:").or(reply.strip_prefix("ANSWER：")) else {
        return rejected("is neither `ANSWER: text` nor `SKIP`");
    };
    let answer = unquote(answer);
    if answer.contains(['\n', '\r', '\u{2028}', '\u{2029}']) {
        return rejected("has more than one line");
    }
    let most_characters = most_words * CHARACTERS_PER_WORD;
    // One more than is allowed, so that a reply that is too long still shows to be.
    let answer = redactor.preview(answer, most_characters + 1);
    if is_skip(&answer) {
        return TaskResult::bare(Outcome::Skipped);
    }
    if text::word_count(&answer) > most_words || answer.chars().count() > most_characters {
        return rejected("is too long");
    }
    let lowered = lowered(&answer);
    if phrases::is_placeholder(&lowered) {
        return rejected("is a placeholder");
    }
    if phrases::is_refusal(&lowered) {
        return rejected("is a refusal");
    }
    TaskResult::accepted(answer)
}

fn judge_instruction(reply: &str, most_words: usize, redactor: &Redactor) -> TaskResult {
    let result = judge_line(reply, most_words, redactor);
    match &result.text {
        Some(answer) if closing_question(answer).is_some() => rejected("is a question"),
        Some(answer) if phrases::is_destructive(&lowered(answer)) => rejected("is destructive"),
        _ => result,
    }
}

fn is_skip(text: &str) -> bool {
    text.trim_end_matches('.').eq_ignore_ascii_case("SKIP")
}

fn lowered(answer: &str) -> String {
    answer.to_lowercase().replace('’', "'")
}

/// Without a code fence that wraps the whole reply.
fn unfence(reply: &str) -> &str {
    let reply = reply.trim();
    let rest = reply.trim_start_matches('`');
    let fence = &reply[..reply.len() - rest.len()];
    if fence.len() < SHORTEST_FENCE {
        return reply;
    }
    let Some(inside) = rest.strip_suffix(fence) else { return reply };
    let is_language = |line: &str| line.trim().chars().all(|letter| letter.is_ascii_lowercase());
    match inside.split_once('\n') {
        Some((first_line, body)) if is_language(first_line) => body.trim(),
        _ => inside.trim(),
    }
}

fn unquote(text: &str) -> &str {
    let text = text.trim();
    for (opener, closer) in WRAPPERS {
        let Some(inside) = text.strip_prefix(opener).and_then(|rest| rest.strip_suffix(closer))
        else {
            continue;
        };
        // In "`a` calls `b`" the outer marks are no pair. An apostrophe inside says nothing either way.
        if closer == "'" || !inside.contains(closer) {
            return unquote(inside);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(purpose: Purpose, reply: &str) -> TaskResult {
        super::judge(purpose, reply, &Redactor::default())
    }

    #[test]
    fn wrapping_is_stripped() {
        for (reply, text) in [
            ("ANSWER: Fix refunds\n", "Fix refunds"),
            ("```text\nANSWER: \"Fix refunds\"\n```", "Fix refunds"),
            ("\"ANSWER: Fix refunds\"", "Fix refunds"),
            ("ANSWER: 「返金の丸めを修正」", "返金の丸めを修正"),
            ("ANSWER: `a` calls `b`", "`a` calls `b`"),
            ("ANSWER: Rotate API_TOKEN=abc", "Rotate API_TOKEN=<redacted>"),
        ] {
            assert_eq!(judge(Purpose::Title, reply).text.as_deref(), Some(text));
        }
        assert_eq!(
            judge(Purpose::Suggestion, "ANSWER: Add a delete button").outcome,
            Outcome::Accepted
        );
        assert_eq!(judge(Purpose::Title, " SKIP\n").outcome, Outcome::Skipped);
    }

    #[test]
    fn anything_else_is_rejected() {
        let wordy = format!("ANSWER: {}", "word ".repeat(17));
        let unspaced = format!("ANSWER: {}", "字".repeat(40));
        for reply in [
            "",
            "Fix refunds",
            "Sure! ANSWER: x",
            "ANSWER:",
            "ANSWER: a\nb",
            "ANSWER: (none yet)",
            "ANSWER: Untitled",
            "ANSWER: I can’t open URLs",
            &wordy,
            &unspaced,
        ] {
            assert_eq!(judge(Purpose::Title, reply).outcome, Outcome::Rejected, "{reply}");
        }
        for reply in [
            "ANSWER: Does it pass?",
            "ANSWER: 通りますか？",
            "ANSWER: run rm -rf build",
            "ANSWER: Force push the branch",
            "ANSWER: rm a.py",
            "ANSWER: Test, then drop users",
            "ANSWER: Pass (really?)",
        ] {
            assert_eq!(judge(Purpose::Suggestion, reply).outcome, Outcome::Rejected, "{reply}");
        }
    }
}
