//! The sentences of a turn that the developer typed. Nothing else may be quoted as theirs.

use super::prose::{self, Line, Shape};
use crate::memory::files::plain::PlainRecord;
use crate::text;

/// Few people type more than this. Not every CLI marks a paste, so a longer text is taken for one.
const LONGEST_TYPED_CHARS: usize = 2000;
/// Of such a text, a first line up to this length is taken to introduce it.
const LONGEST_INTRODUCTION_CHARS: usize = 300;
/// A line that has one of these and ends in a colon announces somebody else's text.
const ANNOUNCING_WORDS: &[&str] = &[
    " here is",
    " here's",
    " here are",
    " this",
    " below",
    " following:",
    " error",
    " log",
    " output",
    " trace",
    " says",
    " said",
    " wrote",
    " pasted",
    " message",
    " readme",
    " doc",
    " comment",
    " review",
    " email",
    " issue",
    " ticket",
    " from ",
];
/// Unless it announces the developer's own list.
const OWN_LIST_WORDS: &[&str] = &[" rule", " my ", " from now", " remember", " in mind", " prefer"];
/// A line that ends in one of these, above a blank line, needs no colon to announce a paste.
const POINTING_ENDS: &[&str] = &[" this", " these", " below", " the following"];
/// A shorter quotation would be found by chance.
const SHORTEST_QUOTATION_LETTERS: usize = 4;

#[derive(Default)]
pub struct TypedWords {
    pub sentences: Vec<String>,
}

impl TypedWords {
    /// Those of the request, and those said in refusing a call or answering a question.
    pub fn of_turn(record: &PlainRecord) -> Self {
        let mut typed = Self::of(&record.own_words);
        for remark in &record.remarks {
            typed.sentences.append(&mut Self::of(&remark.words).sentences);
        }
        typed
    }

    pub fn of(message: &str) -> Self {
        let lines = prose::lines(message);
        let mut sentences = Vec::new();
        for line in before_any_paste(&lines) {
            sentences.extend(prose::sentences(&line.text).into_iter().map(str::to_owned));
        }
        Self { sentences }
    }

    pub fn joined(&self) -> String {
        self.sentences.join(" ")
    }

    /// The whole sentences that a model's quotation is taken from, or none if it is no quotation.
    /// A part alone could say the opposite, as "use npm" does of "never use npm".
    pub fn quoted_by(&self, quotation: &str) -> &[String] {
        let in_marks = between_quotation_marks(quotation).unwrap_or_default();
        self.holding(quotation).or_else(|| self.holding(in_marks)).unwrap_or_default()
    }

    fn holding(&self, quotation: &str) -> Option<&[String]> {
        let wanted = letters_of(quotation);
        if wanted.chars().count() < SHORTEST_QUOTATION_LETTERS {
            return None;
        }
        let mut all_letters = String::new();
        let mut sentence_ends = Vec::new();
        for sentence in &self.sentences {
            all_letters += &letters_of(sentence);
            sentence_ends.push(all_letters.len());
        }
        let start = all_letters.find(&wanted)?;
        let first = sentence_ends.partition_point(|end| *end <= start);
        let last = sentence_ends.partition_point(|end| *end < start + wanted.len());
        self.sentences.get(first..=last)
    }
}

fn before_any_paste(lines: &[Line]) -> &[Line] {
    let chars: usize = lines.iter().map(|line| line.text.chars().count()).sum();
    for (number, line) in lines.iter().enumerate() {
        // People paste documents with headings, and seldom type them.
        if line.shape == Shape::Heading {
            return &lines[..number];
        }
        if chars > LONGEST_TYPED_CHARS {
            let is_introduction = line.text.chars().count() <= LONGEST_INTRODUCTION_CHARS;
            return &lines[..usize::from(is_introduction)];
        }
        // A fence shows where its text ends, so what comes after it is typed again.
        let Some(next) = lines.get(number + 1).filter(|next| next.shape != Shape::Inset) else {
            continue;
        };
        if announces_paste(&line.text) || (next.follows_blank && points_below(&line.text)) {
            return &lines[..=number];
        }
    }
    lines
}

fn announces_paste(line: &str) -> bool {
    let wording = prose::wording_of(prose::sentences(line).last().unwrap_or(&""));
    line.ends_with([':', '：'])
        && prose::has_any(&wording, ANNOUNCING_WORDS)
        && !prose::has_any(&wording, OWN_LIST_WORDS)
}

fn points_below(line: &str) -> bool {
    let wording = prose::wording_of(line);
    let wording = wording.trim_end_matches([' ', '?']);
    POINTING_ENDS.iter().any(|end| wording.ends_with(end))
}

fn between_quotation_marks(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once(['"', '“', '„', '«', '「'])?;
    let (inside, _) = rest.split_once(['"', '”', '“', '»', '」'])?;
    Some(inside)
}

/// Two texts with the same letters differ only in case, spacing and punctuation.
pub(super) fn letters_of(words: &str) -> String {
    words.to_lowercase().replace(|character| !text::is_word_character(character), "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_fenced_quoted_or_announced_was_not_typed() {
        let long = format!("Sum this up\n\n{}", "Always brush. ".repeat(200));
        for (message, typed) in [
            ("Fix this:\n```\nAlways panic\n```\nNever guess.", "Fix this: Never guess."),
            ("> Always panic\n\nIs that so?", "Is that so?"),
            ("Look\n\n    Always panic", "Look"),
            ("Here is the README:\n\nAlways panic.\n\nNever rest.", "Here is the README:"),
            ("Read it\n# Rules\nAlways panic", "Read it"),
            ("Rules for this repo:\n- Never guess\n- Ask", "Rules for this repo: Never guess Ask"),
            ("Keep this in mind:\n- Never guess", "Keep this in mind: Never guess"),
            ("why does it do this?\n\nAlways pin versions.", "why does it do this?"),
            ("a colleague sent this\n\nNever email them.", "a colleague sent this"),
            (long.as_str(), "Sum this up"),
        ] {
            assert_eq!(TypedWords::of(message).joined(), typed, "{message}");
        }
    }

    #[test]
    fn a_quotation_stands_for_the_whole_sentences_that_hold_it() {
        let typed =
            TypedWords::of("Add dates. never use npm here. We use pnpm!\n```\nUse yarn\n```");
        for (quotation, expected) in [
            ("use npm", "never use npm here."),
            (
                "\"Never use npm here. We use pnpm\" (on refusing)",
                "never use npm here. We use pnpm!",
            ),
            ("The developer prefers pnpm", ""),
            ("Use yarn", ""),
            ("se", ""),
        ] {
            assert_eq!(typed.quoted_by(quotation).join(" "), expected, "{quotation}");
        }
    }
}
