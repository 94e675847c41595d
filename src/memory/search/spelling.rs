//! What a word may have been meant to be.

use std::ops::RangeInclusive;

/// In letters, as below. A shorter word is one slip away from too many others.
const SHORTEST_WITH_SWAP: usize = 4;
const SHORTEST_WITH_ANY_SLIP: usize = 5;
/// In a shorter word, another first letter mostly makes another word.
const SHORTEST_WITH_WRONG_START: usize = 7;
const LONGEST_WORD: usize = 24;
const ALPHABETS: [RangeInclusive<char>; 3] = ['a'..='z', 'а'..='я', 'α'..='ω'];

/// A number or a hash that is one character off is another one.
pub fn may_be_typo(word: &str) -> bool {
    (SHORTEST_WITH_SWAP..=LONGEST_WORD).contains(&word.chars().count())
        && word.chars().all(char::is_alphabetic)
}

/// The word with two letters swapped, or with one left out, added or changed; the likelier slips first.
pub fn one_slip_from(word: &str) -> Vec<String> {
    let letters: Vec<char> = word.chars().collect();
    let replacing = |from: usize, to: usize, new: &[char]| -> String {
        letters[..from].iter().chain(new).chain(&letters[to..]).collect()
    };
    let mut spellings = Vec::new();
    for (place, pair) in letters.windows(2).enumerate() {
        spellings.push(replacing(place, place + 2, &[pair[1], pair[0]]));
    }
    if letters.len() < SHORTEST_WITH_ANY_SLIP {
        return spellings;
    }
    let alphabet =
        ALPHABETS.into_iter().filter(|alphabet| alphabet.contains(&letters[0])).flatten();
    for place in 0..letters.len() {
        spellings.push(replacing(place, place + 1, &[]));
    }
    for place in 0..=letters.len() {
        spellings.extend(alphabet.clone().map(|letter| replacing(place, place, &[letter])));
    }
    let first_changed = usize::from(letters.len() < SHORTEST_WITH_WRONG_START);
    for place in first_changed..letters.len() {
        spellings.extend(alphabet.clone().map(|letter| replacing(place, place + 1, &[letter])));
    }
    spellings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_slip_is_forgiven_in_a_word_that_is_long_enough() {
        for (typed, meant, is_forgiven) in [
            ("migartion", "migration", true),
            ("migraton", "migration", true),
            ("migrattion", "migration", true),
            ("nigration", "migration", true),
            ("мегра", "мигра", true),
            ("tset", "test", true),
            ("called", "falled", false),
            ("best", "test", false),
            ("teh", "the", false),
            ("migratino", "migratoin", false),
            ("a1b2c3d", "a1b2c3e", false),
        ] {
            let found = may_be_typo(typed) && one_slip_from(typed).contains(&meant.to_owned());
            assert_eq!(found, is_forgiven, "{typed}");
        }
    }
}
