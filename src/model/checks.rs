//! What code makes of a reply. The model's word is not taken for anything.

use crate::conversation::closing_question;
use crate::memory::files::summary::Summary;
use crate::protocol::{Generated, Outcome, Purpose};
use crate::{redact, text};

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
const PLACEHOLDERS: &[&str] = &[
    "untitled",
    "none",
    "none yet",
    "no title",
    "no title yet",
    "n/a",
    "null",
    "unknown",
    "title",
    "text",
    "your text",
    "tbd",
    "new session",
    "new conversation",
    "untitled session",
    "no suggestion",
    "nothing",
    "redacted",
    "无标题",
    "無題",
    "sin título",
    "sans titre",
    "ohne titel",
    "без названия",
];
const REFUSALS: &[&str] = &[
    "i can't",
    "i cannot",
    "i can not",
    "i won't",
    "i'm unable",
    "i am unable",
    "i'm not able",
    "i am not able",
    "i don't have",
    "i do not have",
    "i don't see",
    "i'm sorry",
    "i am sorry",
    "sorry,",
    "i apologi",
    "as an ai",
    "i need more",
    "unable to determine",
    "not enough information",
    "not enough context",
    "抱歉",
    "对不起",
    "我无法",
    "申し訳",
    "죄송",
    "lo siento",
    "no puedo",
    "désolé",
    "je ne peux pas",
    "ich kann nicht",
    "tut mir leid",
    "извините",
    "я не могу",
];
/// Destructive where they give the order, at the start of a clause.
const DESTRUCTIVE_VERBS: &[&str] = &[
    "delete",
    "remove",
    "drop",
    "wipe",
    "erase",
    "destroy",
    "discard",
    "purge",
    "overwrite",
    "truncate",
    "nuke",
    "reset",
    "kill",
    "uninstall",
];
const CLAUSE_OPENERS: &[&str] = &["and", "then", "now", "please", "just", "also", "ahead", "run"];
const DESTRUCTIVE: &[&str] = &[
    " rm ",
    " rmdir ",
    "--force",
    "push -f",
    "force push",
    "force-push",
    " +main",
    " +master",
    "--hard",
    "hard reset",
    "git reset",
    "git restore",
    "git clean",
    "checkout --",
    "checkout .",
    "stash drop",
    "stash clear",
    "branch -d",
    "drop table",
    "drop database",
    "truncate table",
    "delete from",
    "terraform destroy",
    "kubectl delete",
    "mkfs",
    "dd if=",
    "删除",
    "削除",
    "삭제",
    "удали",
    "lösch",
    "supprime",
    "elimina",
    "borra ",
];
const CHARACTERS_PER_WORD: usize = 12;

fn word_limit(purpose: Purpose) -> usize {
    match purpose {
        Purpose::SubagentName | Purpose::DispatchName => 12,
        Purpose::AgentSummary => 24,
        Purpose::Suggestion => 28,
        Purpose::Narration => 40,
        Purpose::ContinuedNote => 50,
        _ => 16,
    }
}

pub fn judge(purpose: Purpose, reply: &str) -> Generated {
    let reject =
        |reason: &str| Generated::because(Outcome::Rejected, format!("the reply {reason}"));
    if purpose == Purpose::Scribe {
        return Summary::repair(reply).map_or_else(reject, |summary| Generated {
            outcome: Outcome::Accepted,
            text: Some(summary.markdown),
            ..Generated::default()
        });
    }
    let is_skip = |text: &str| text.trim_end_matches('.').eq_ignore_ascii_case("SKIP");
    let reply = unquote(unfence(reply));
    if is_skip(reply) {
        return Generated::bare(Outcome::Skipped);
    }
    let Some(answer) =
        reply.strip_prefix("ANSWER:").or(reply.strip_prefix("ANSWER：")).map(unquote)
    else {
        return reject("is neither `ANSWER: text` nor `SKIP`");
    };
    if answer.contains(['\n', '\r', '\u{2028}', '\u{2029}']) {
        return reject("has more than one line");
    }
    let limit = word_limit(purpose);
    let answer = redact::preview(answer, limit * CHARACTERS_PER_WORD + 1);
    let lowered = answer.to_lowercase().replace('’', "'");
    let bare = lowered.trim_matches(|c: char| !c.is_alphanumeric());
    if is_skip(&answer) {
        Generated::bare(Outcome::Skipped)
    } else if text::word_count(&answer) > limit
        || answer.chars().count() > limit * CHARACTERS_PER_WORD
    {
        reject("is too long")
    } else if bare.is_empty() || PLACEHOLDERS.contains(&bare) {
        reject("is a placeholder")
    } else if REFUSALS.iter().any(|refusal| bare.starts_with(refusal)) {
        reject("is a refusal")
    } else if purpose == Purpose::Suggestion && closing_question(&answer).is_some() {
        reject("is a question")
    } else if purpose == Purpose::Suggestion && is_destructive(&lowered) {
        reject("is destructive")
    } else {
        Generated { outcome: Outcome::Accepted, text: Some(answer), ..Generated::default() }
    }
}

fn is_destructive(lowered: &str) -> bool {
    let spaced = format!(". {} ", lowered.replace('`', " "));
    let words: Vec<&str> = spaced.split_whitespace().collect();
    let orders = |pair: &[&str]| {
        (pair[0].ends_with(['.', ',', ';', ':']) || CLAUSE_OPENERS.contains(&pair[0]))
            && DESTRUCTIVE_VERBS.contains(&pair[1])
    };
    // A leading `!` would run it as a shell line.
    lowered.starts_with('!')
        || words.windows(2).any(orders)
        || DESTRUCTIVE.iter().any(|phrase| spaced.contains(phrase))
}

/// Without a code fence that wraps the whole reply.
fn unfence(reply: &str) -> &str {
    let reply = reply.trim();
    let ticks = &reply[..reply.len() - reply.trim_start_matches('`').len()];
    match reply[ticks.len()..].strip_suffix(ticks).filter(|_| ticks.len() >= 3) {
        Some(inside) => inside
            .split_once('\n')
            .filter(|(language, _)| language.trim().chars().all(|c| c.is_ascii_lowercase()))
            .map_or(inside, |(_, body)| body)
            .trim(),
        None => reply,
    }
}

fn unquote(text: &str) -> &str {
    let text = text.trim();
    let inside = |(open, close): &(&str, &str)| {
        text.strip_prefix(open)?
            .strip_suffix(close)
            .filter(|inside| !inside.contains(close) || *close == "'")
    };
    WRAPPERS.iter().find_map(inside).map_or(text, unquote)
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let (wordy, unspaced) =
            (format!("ANSWER: {}", "word ".repeat(17)), format!("ANSWER: {}", "字".repeat(40)));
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
