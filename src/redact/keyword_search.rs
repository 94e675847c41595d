//! Finds many fixed words in a text, whatever the case of their ASCII letters.
//!
//! Building an Aho-Corasick automaton of the redactor's keywords would take a third of a hook's time.

use std::ops::Range;

const BUCKETS: usize = 2048;

pub struct KeywordSearch {
    /// Sorted by bucket.
    keywords: Vec<Keyword>,
    /// Where each bucket's keywords begin, and then where the last one's end.
    bucket_starts: Vec<u16>,
}

struct Keyword {
    number: usize,
    bytes: &'static [u8],
}

#[derive(Debug, PartialEq)]
pub struct Occurrence {
    /// The keyword's place in the list that was given.
    pub keyword: usize,
    pub range: Range<usize>,
}

impl KeywordSearch {
    /// Each word has two bytes at least.
    pub fn new(words: &[&'static str]) -> Self {
        let numbered = words.iter().enumerate();
        let mut keywords = Vec::from_iter(
            numbered.map(|(number, word)| Keyword { number, bytes: word.as_bytes() }),
        );
        keywords.sort_by_key(|keyword| bucket_of(keyword.bytes));
        let mut bucket_starts = vec![0; BUCKETS + 1];
        for keyword in &keywords {
            bucket_starts[bucket_of(keyword.bytes) + 1] += 1;
        }
        for bucket in 0..BUCKETS {
            bucket_starts[bucket + 1] += bucket_starts[bucket];
        }
        Self { keywords, bucket_starts }
    }

    /// Overlapping ones too, in the order in which they start.
    pub fn each_in(&self, text: &[u8], mut found: impl FnMut(Occurrence)) {
        for (start, pair) in text.windows(2).enumerate() {
            let bucket = bucket_of(pair);
            let candidates =
                self.bucket_starts[bucket].into()..self.bucket_starts[bucket + 1].into();
            for Keyword { number, bytes } in &self.keywords[candidates] {
                let range = start..start + bytes.len();
                if text.get(range.clone()).is_some_and(|there| there.eq_ignore_ascii_case(bytes)) {
                    found(Occurrence { keyword: *number, range });
                }
            }
        }
    }
}

/// It goes by the first two bytes, and gives each pair of ASCII letters a bucket of its own.
fn bucket_of(bytes: &[u8]) -> usize {
    let folded = |byte: u8| usize::from(byte.to_ascii_lowercase());
    (folded(bytes[0]) * 37 + folded(bytes[1])) % BUCKETS
}

#[cfg(test)]
mod tests {
    use aho_corasick::AhoCorasick;
    use proptest::prelude::*;

    use super::*;

    const WORDS: [&str; 7] = ["pass", "password", "SS", "pa", "ass", "пароль", "pass"];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn it_finds_what_aho_corasick_does(text in "(pass|PAss|word|пароль|пар|[asp é]){0,12}") {
            let oracle = AhoCorasick::builder().ascii_case_insensitive(true).build(WORDS).unwrap();
            let mut expected: Vec<Occurrence> = oracle
                .find_overlapping_iter(&text)
                .map(|found| Occurrence { keyword: found.pattern().as_usize(), range: found.range() })
                .collect();
            expected.sort_by_key(|found| (found.range.start, found.keyword));
            let mut found = Vec::new();
            KeywordSearch::new(&WORDS).each_in(text.as_bytes(), |one| found.push(one));
            prop_assert_eq!(found, expected);
        }
    }
}
