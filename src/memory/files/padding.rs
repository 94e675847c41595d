//! What a model adds to a summary that is no part of the record.

use super::sections::{DECISIONS, OPEN, PREFERENCES, REPLACES};
use crate::text;

/// Alone, or with one word more, each says that there is nothing.
const NOTHING: &[&str] =
    &["keine", "aucun", "aucune", "ninguno", "ninguna", "nenhum", "nenhuma", "nessuno", "nessuna"];
const NEGATIONS: &[&str] = &["no", "not", "none", "nothing", "n/a"];
/// With a negation, these say nothing more about the turn.
const EMPTY_WORDS: &str = "stated mentioned given noted recorded identified specified expressed \
    made applicable explicit new items questions remaining left there is are was were in this the turn";
/// What belongs in these cannot be said in one word, so one word says that there is nothing.
const SECTIONS_OF_SENTENCES: [&str; 4] = [PREFERENCES, DECISIONS, OPEN, REPLACES];
/// Four characters of an unspaced script count as two words.
const LONGEST_NOTHING_WORDS: usize = 2;
const SIGN_OFFS: [&str; 3] = ["let me know", "i hope", "feel free"];

/// Whether a section is empty, or only says that it is.
pub fn says_nothing(heading: &str, section: &str) -> bool {
    let lowered = section.to_lowercase();
    let words = lowered.split_whitespace();
    let words = words.map(|word| word.trim_matches(['-', '–', '—', '*', '_', '(', ')', '.', '。']));
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let Some(first) = words.first() else { return true };
    let heading_words = heading.to_lowercase();
    let is_empty = |word: &&str| {
        NEGATIONS.contains(word)
            || EMPTY_WORDS.split(' ').chain(heading_words.split(' ')).any(|empty| empty == *word)
    };
    if words.iter().any(|word| NEGATIONS.contains(word)) {
        return words.iter().all(is_empty);
    }
    // An item of a list may well be one word, and so may an id.
    let is_one_word = words.len() == 1
        && first.chars().all(char::is_alphabetic)
        && !first.chars().all(|letter| letter.is_ascii_hexdigit())
        && !section.trim_start().starts_with("- ");
    text::word_count(section) <= LONGEST_NOTHING_WORDS
        && (NOTHING.contains(first) || (is_one_word && SECTIONS_OF_SENTENCES.contains(&heading)))
}

/// The last section without a closing paragraph that speaks to the reader.
pub fn without_sign_off<'a>(heading: &str, section: &'a str) -> &'a str {
    let Some((before, last)) = section.rsplit_once("\n\n") else { return section };
    let is_in_fence = before.matches("```").count() % 2 == 1;
    let is_plain_prose = last
        .starts_with(|first: char| first.is_alphabetic() || "¡¿".contains(first))
        && !last
            .contains(|character: char| "\n`".contains(character) || character.is_ascii_digit());
    let above_rule = before.strip_suffix("\n---");
    // The developer exclaims too, and what is open may be a question.
    let speaks_to_reader = (last.ends_with(['!', '！']) && heading != PREFERENCES)
        || (last.ends_with(['?', '？', '؟']) && heading != OPEN)
        || SIGN_OFFS.iter().any(|opening| last.to_lowercase().starts_with(opening));
    if is_plain_prose && !is_in_fence && (speaks_to_reader || above_rule.is_some()) {
        above_rule.unwrap_or(before).trim_end()
    } else {
        section
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_says_nothing_only_if_no_fact_would_be_lost() {
        for section in
            ["", "-", "None stated.", "- (none)", "N/A", "No open items.", "Geen.", "特になし"]
        {
            assert!(says_nothing("Open", section), "{section}");
        }
        for section in ["No tests were run.", "Nothing was committed.", "- Docs", "1a2b3c4d"] {
            assert!(!says_nothing("Open", section), "{section}");
        }
        assert!(says_nothing("Preferences", "Keine angegeben."));
        assert!(!says_nothing("Outcome", "Done."));
    }

    #[test]
    fn only_words_to_the_reader_are_a_sign_off() {
        for (heading, last, is_dropped) in [
            ("Outcome", "Sag Bescheid, falls etwas fehlt!", true),
            ("Outcome", "还需要修改吗？", true),
            ("Outcome", "---\n\nFin du compte rendu.", true),
            ("Open", "Let me know if that helps.", true),
            ("Open", "Should refunds round up?", false),
            ("Outcome", "The tests were not run.", false),
            ("Outcome", "- It works!", false),
            ("Preferences", "Never push to main!", false),
        ] {
            let section = format!("- Changed.\n\n{last}");
            let expected = if is_dropped { "- Changed." } else { &section };
            assert_eq!(without_sign_off(heading, &section), expected);
        }
    }
}
