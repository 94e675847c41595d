//! Finds the answer in a reply that should be one line, whatever the model put around it.

use super::words::Material;
use crate::text;

const ANSWER: &str = "ANSWER";
const SKIP: &str = "SKIP";
const RISKY: &str = "RISKY";
/// These are no translation of `ANSWER`.
const LABELS_OF_REMARKS: [&str; 3] = ["error", "note", "warning"];
const LONGEST_LABEL_CHARS: usize = 12;
const LONGEST_LABEL_WORDS: usize = 2;
const LINE_ENDS: [char; 3] = ['\n', '\u{2028}', '\u{2029}'];
const SHORTEST_FENCE: usize = 3;
/// What a model puts around its answer: each opener, and its closer.
const WRAPPERS: [(&str, &str); 11] = [
    ("\"", "\""),
    ("'", "'"),
    ("“", "”"),
    ("‘", "’"),
    ("«", "»"),
    ("「", "」"),
    ("『", "』"),
    ("**", "**"),
    ("`", "`"),
    ("<", ">"),
    ("„", "“"),
];

#[derive(Debug, PartialEq)]
pub enum Shape<'a> {
    Answer { text: &'a str, label: Label },
    Skip,
    Risky,
    SeveralLines,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Label {
    AsAsked,
    /// Most likely `ANSWER` in another language.
    Other,
    Missing,
}

struct Labelled<'a> {
    label: &'a str,
    text: &'a str,
}

pub fn read<'a>(reply: &'a str, material: &Material) -> Shape<'a> {
    let reply = unquote(unfence(reply));
    let lines: Vec<&str> = reply.split(LINE_ENDS).map(str::trim).collect();
    let lines: Vec<&str> = lines.into_iter().filter(|line| !is_fence(line)).collect();
    if reply.split(|character: char| !character.is_alphabetic()).any(|word| word == RISKY)
        || lines.iter().any(|line| has_label(line, RISKY))
    {
        return Shape::Risky;
    }
    let answers = lines.iter().filter(|line| has_label(line, ANSWER)).count();
    if answers > 1 {
        return Shape::SeveralLines;
    }
    if let Some(position) = lines.iter().position(|line| has_label(line, ANSWER)) {
        return answer_at(&lines[position..], Label::AsAsked);
    }
    if lines.iter().any(|line| is_skip(line)) {
        return Shape::Skip;
    }
    let translated = |line: &&str| has_translated_label(line, material);
    match lines.iter().rposition(translated) {
        Some(position) => answer_at(&lines[position..], Label::Other),
        None if lines.len() > 1 => Shape::SeveralLines,
        None => Shape::Answer { text: unquote(reply), label: Label::Missing },
    }
}

/// The first of `lines` has the label. What follows the answer after a blank line is a remark on it.
fn answer_at<'a>(lines: &[&'a str], label: Label) -> Shape<'a> {
    let beside_label = lines.first().and_then(|line| labelled(line)).map(|found| found.text);
    let after_label = beside_label.into_iter().chain(lines.iter().skip(1).copied());
    let mut rest = after_label.skip_while(|line| line.is_empty());
    let text = unquote(rest.next().unwrap_or_default());
    if is_skip(text) {
        Shape::Skip
    } else if text.contains('\r') || rest.next().is_some_and(|line| !line.is_empty()) {
        Shape::SeveralLines
    } else {
        Shape::Answer { text, label }
    }
}

fn labelled(line: &str) -> Option<Labelled<'_>> {
    let (marked, text) = line.split_once([':', '：'])?;
    let label = marked.trim_matches(['*', '#', ' ', '\u{a0}']);
    let is_label = (1..=LONGEST_LABEL_CHARS).contains(&label.chars().count())
        && text::word_count(label) <= LONGEST_LABEL_WORDS
        && label.chars().all(|letter| text::is_word_character(letter) || letter == ' ');
    if !is_label || text.starts_with([':', '/']) {
        return None;
    }
    // Bold that opens before the label closes after its colon, or at the end of the line.
    let is_bold_open = marked.matches("**").count() == 1;
    let closed = text.strip_prefix("**").or(text.strip_suffix("**"));
    let text = if is_bold_open { closed.unwrap_or(text) } else { text };
    Some(Labelled { label, text: text.trim() })
}

fn has_label(line: &str, label: &str) -> bool {
    labelled(line).is_some_and(|found| found.label.eq_ignore_ascii_case(label))
}

fn has_translated_label(line: &str, material: &Material) -> bool {
    labelled(line).is_some_and(|found| is_about_the_reply(found.label, material))
}

/// In "Ledger: fix the rounding" the label is part of the answer, and the material holds it.
fn is_about_the_reply(label: &str, material: &Material) -> bool {
    let is_one_name = !label.contains(' ') || !label.contains(char::is_lowercase);
    let lowered = label.to_lowercase();
    lowered == "title"
        || (is_one_name && !LABELS_OF_REMARKS.contains(&lowered.as_str()) && !material.holds(label))
}

/// With any reason after it. "Skip the slow tests" is an answer.
fn is_skip(line: &str) -> bool {
    let line = line.trim_start_matches(['*', '`', '"', '#', ' ']);
    let Some((word, rest)) = line.split_at_checked(SKIP.len()) else { return false };
    if word == SKIP {
        return !rest.starts_with(|next: char| next.is_ascii_alphanumeric() || next == '_');
    }
    let is_set_apart = [":", ". ", " (", " - ", " — "].iter().any(|mark| rest.starts_with(mark));
    word.eq_ignore_ascii_case(SKIP) && (is_set_apart || !rest.contains(char::is_alphanumeric))
}

/// A title or a name without a heading's mark, a label of its own or a full stop.
pub fn bare_name<'a>(answer: &'a str, material: &Material) -> &'a str {
    let mut name = answer.trim_start_matches('#').strip_prefix(' ').unwrap_or(answer);
    if let Some(found) = labelled(name)
        && is_about_the_reply(found.label, material)
    {
        name = found.text;
    }
    unquote(unquote(name).trim_end_matches(['.', '。', '।']))
}

fn is_fence(line: &str) -> bool {
    line.strip_prefix("```").is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_lowercase()))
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
