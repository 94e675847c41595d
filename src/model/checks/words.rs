//! The words of a reply, and how many of them the model was shown.

use std::collections::HashSet;

use crate::memory::files::figures::Figures;
use crate::text;

/// A shorter word says nothing even of the language.
const SHORTEST_WORD_CHARS: usize = 3;
/// A shorter word is likely to be grammar, and not a subject.
const SHORTEST_SUBJECT_CHARS: usize = 4;
/// Words that agree this far count as one, whatever their endings.
const STEM_CHARS: usize = 5;
const CLAUSE_ENDS: [char; 9] = [',', ';', ':', '!', '，', '、', '。', '！', '،'];

/// What the model was shown, without the instruction.
pub struct Material {
    stems: HashSet<String>,
    pub figures: Figures,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shared {
    Nothing,
    SmallWords,
    Subject,
}

impl Material {
    pub fn of(shown: &str) -> Self {
        Self { stems: stems(shown).into_iter().collect(), figures: Figures::of(shown) }
    }

    pub fn holds(&self, words: &str) -> bool {
        self.shared_with(words) > Shared::Nothing
    }

    pub fn shared_with(&self, reply: &str) -> Shared {
        let weigh = |stem: &String| {
            // A character of Chinese, Japanese or Korean is a syllable.
            if stem.chars().count() >= SHORTEST_SUBJECT_CHARS || stem.starts_with(is_syllable) {
                Shared::Subject
            } else {
                Shared::SmallWords
            }
        };
        let stems = stems(reply);
        let shared = stems.iter().filter(|stem| self.stems.contains(*stem));
        shared.map(weigh).max().unwrap_or(Shared::Nothing)
    }
}

fn is_syllable(character: char) -> bool {
    text::is_unspaced(character) || ('가'..='힣').contains(&character)
}

/// Where a script shows no words or joins its particles to them, each two characters stand for one.
fn stems(text: &str) -> Vec<String> {
    let lowered = text.to_lowercase();
    let words = lowered.split(|letter| !text::is_word_character(letter) || is_syllable(letter));
    let words = words.filter(|word| word.chars().count() >= SHORTEST_WORD_CHARS);
    let mut stems: Vec<String> = words.map(stem).collect();
    for run in lowered.split(|letter| !is_syllable(letter)) {
        let syllables: Vec<char> = run.chars().collect();
        stems.extend(syllables.windows(2).map(String::from_iter));
    }
    stems
}

fn stem(word: &str) -> String {
    let singular = word.strip_suffix('s').filter(|rest| rest.len() >= SHORTEST_SUBJECT_CHARS);
    text::head(singular.unwrap_or(word), STEM_CHARS).to_owned()
}

/// The form in which the checks compare a reply with words that they know.
pub fn lowered(reply: &str) -> String {
    reply.to_lowercase().replace('’', "'")
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace().map(without_punctuation).filter(|word| !word.is_empty())
}

pub fn clauses(text: &str) -> impl Iterator<Item = &str> {
    text.split(CLAUSE_ENDS).flat_map(|clause| clause.split(". ")).map(str::trim)
}

pub fn without_punctuation(text: &str) -> &str {
    text.trim_matches(|character| !text::is_word_character(character))
}

/// `list` has its words apart by spaces.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// `list` has the starts of words, apart by spaces.
pub fn starts_like(word: &str, list: &str) -> bool {
    list.split(' ').any(|start| word.starts_with(start))
}
