//! What a summary states exactly, and the model was not shown: paths, code, numbers and hashes.

use std::ops::RangeInclusive;

use pulldown_cmark::{Event, Parser, TextMergeStream};

use super::figures::Figures;
use crate::redact::MASK;
use crate::text;

const CLAIM_CHARS: usize = 2000;
const MOST_UNVERIFIED: usize = 20;
const EXTENSION_LENGTHS: RangeInclusive<usize> = 2..=5;

/// Each once, in the order of the summary's passages.
pub fn unverified(markdown: &str, shown: &str) -> Vec<String> {
    let figures = Figures::of(shown);
    let shown = without_spacing(shown);
    let is_shown = |name: &str| {
        name.contains(MASK) || shown.contains(&without_spacing(name.trim_end_matches("()")))
    };
    let mut unverified = Vec::new();
    for event in TextMergeStream::new(Parser::new(markdown)) {
        let (Event::Code(passage) | Event::Text(passage)) = &event else { continue };
        let mut claims = if matches!(event, Event::Code(_)) {
            vec![&**passage]
        } else {
            passage
                .split_whitespace()
                .map(without_punctuation)
                .filter(|word| is_path(word))
                .collect()
        };
        claims.retain(|name| !is_shown(name));
        let mut missing = figures.missing_from(passage);
        missing.retain(|figure| !claims.iter().any(|name| name.contains(figure)));
        for claim in claims.into_iter().chain(missing) {
            let claim = text::one_line(claim, CLAIM_CHARS);
            if !unverified.contains(&claim) && unverified.len() < MOST_UNVERIFIED {
                unverified.push(claim);
            }
        }
    }
    unverified
}

/// The model is shown tool calls as JSON, so a claim is compared without spaces and escapes.
fn without_spacing(text: &str) -> String {
    text.replace("\\n", " ").split_whitespace().collect::<String>().replace('\\', "")
}

fn without_punctuation(word: &str) -> &str {
    word.trim_start_matches(['(', '"', '\''])
        .trim_end_matches(['.', ',', ';', ':', ')', '"', '\'', '!', '?'])
}

/// `src/main.rs`, `ledger.py` and `/etc/hosts`; not `and/or`, `e.g` or `1.5`.
fn is_path(word: &str) -> bool {
    let is_rooted = ["/", "./", "~/"].iter().any(|root| word.starts_with(root));
    has_extension(word) || (is_rooted && word.len() > "./".len())
}

fn has_extension(word: &str) -> bool {
    let Some((stem, extension)) = word.rsplit_once('.') else { return false };
    stem.len() > 1
        && EXTENSION_LENGTHS.contains(&extension.len())
        && extension.bytes().all(|byte| byte.is_ascii_lowercase())
}
