//! Cuts text into search terms, the same way for the index and for a query.

use std::collections::HashMap;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::text;

const LONGEST_TERM: usize = 64;
const STEMS_KEPT: usize = 50_000;
const STOP_WORDS: &str = "a about an and any are as at be been being but by can could did do does for from had has have he her him his how i if in into is it its \
    me my of on or our s she should so t than that the their them then there these they this those to us was we were what when where which who whom whose why \
    will with would you your \
    according after all also before both during ever kind kinds like likely many mention mentioned much often other recently regarding said say some something \
    tell thing things told";
/// Forms that no stemmer reaches, each after its base.
const IRREGULAR: &str = "begin began begun,break broke broken,bring brought,build built,buy bought,catch caught,child children,choose chose chosen,come came,\
    draw drew drawn,drive drove driven,eat ate eaten,fall fell fallen,feel felt,find found,fly flew flown,forget forgot forgotten,freeze froze frozen,\
    get got gotten,give gave given,go went gone goes,grow grew grown,hang hung,hear heard,hide hid hidden,hold held,index indices,keep kept,know knew known,\
    lead led,lose lost,make made,mean meant,meet met,pay paid,person people,rewrite rewrote rewritten,ride rode ridden,run ran,say said,see saw seen,sell sold,\
    send sent,show shown,sing sang sung,sleep slept,speak spoke spoken,spend spent,stick stuck,take took taken,teach taught,tell told,think thought,\
    throw threw thrown,understand understood,wear wore worn,win won,write wrote written";

static BASE_FORMS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let families = IRREGULAR.split(',').filter_map(|family| family.trim().split_once(' '));
    families.flat_map(|(base, forms)| forms.split(' ').map(move |form| (form, base))).collect()
});

pub fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || is_combining_mark(c)
}

/// Korean is spaced, but its particles stick to the words.
fn is_cut_into_pairs(c: char) -> bool {
    text::is_unspaced(c) || ('가'..='힣').contains(&c)
}

/// How a term is kept in the lists that ranking reads.
pub fn code_of(term: &str) -> u32 {
    let hash = text::quick_hash(term);
    (hash ^ (hash >> 32)) as u32
}

pub struct Tokenizer {
    stemmer: Stemmer,
    stems: HashMap<String, String>,
}

impl Tokenizer {
    pub fn new() -> Self {
        Self { stemmer: Stemmer::create(Algorithm::English), stems: HashMap::new() }
    }

    /// Every term of a text, in order.
    pub fn each_term(&mut self, text: &str, mut each: impl FnMut(&str)) {
        cut(text, true, &mut |word| each(self.stem(word)));
    }

    /// The distinct terms that are worth searching for, in order. Stop words count only if there is nothing else.
    pub fn query_terms(&mut self, query: &str, most: usize) -> Vec<String> {
        let (mut telling, mut all) = (Vec::new(), Vec::new());
        cut(query, false, &mut |word| {
            let is_stop = STOP_WORDS.split_whitespace().any(|stop| stop == word);
            let term = self.stem(word).to_owned();
            for list in [(!is_stop).then_some(&mut telling), Some(&mut all)].into_iter().flatten() {
                if list.len() < most && !list.contains(&term) {
                    list.push(term.clone());
                }
            }
        });
        if telling.is_empty() { all } else { telling }
    }

    fn stem(&mut self, word: &str) -> &str {
        if !self.stems.contains_key(word) {
            if self.stems.len() >= STEMS_KEPT {
                self.stems.clear();
            }
            let base = BASE_FORMS.get(word).copied().unwrap_or(word);
            self.stems.insert(word.to_owned(), self.stemmer.stem(base).into_owned());
        }
        &self.stems[word]
    }
}

/// Lower-case words without accents. An identifier gives its parts, and then itself as one word.
fn cut(text: &str, with_single_characters: bool, each: &mut dyn FnMut(&str)) {
    let is_accent = |c: &char| ('\u{300}'..='\u{36F}').contains(c);
    let folded: std::borrow::Cow<str> = if text.is_ascii() {
        text.into()
    } else {
        text.nfkd().filter(|c| !is_accent(c)).nfc().collect()
    };
    for name in folded
        .split(|c: char| !is_word_character(c) && c != '_' && c != '.')
        .map(|name| name.trim_matches('.'))
    {
        for mut rest in name.split('.') {
            while let Some(first) = rest.chars().next() {
                let in_pairs = is_cut_into_pairs(first);
                let (run, after) = rest.split_at(
                    rest.find(|c| is_cut_into_pairs(c) != in_pairs).unwrap_or(rest.len()),
                );
                if in_pairs {
                    pairs(run, with_single_characters, each)
                } else {
                    identifier(run, each)
                }
                rest = after;
            }
        }
        // A file name, a version or an address is more telling than its parts.
        if name.contains('.') && name.is_ascii() {
            each(text::head(&name.replace(['.', '_'], "").to_ascii_lowercase(), LONGEST_TERM));
        }
    }
}

fn pairs(run: &str, with_single_characters: bool, each: &mut dyn FnMut(&str)) {
    let starts: Vec<usize> = run.char_indices().map(|(at, _)| at).chain([run.len()]).collect();
    starts.windows(3).for_each(|three| each(&run[three[0]..three[2]]));
    if with_single_characters || starts.len() == 2 {
        starts.windows(2).for_each(|two| each(&run[two[0]..two[1]]));
    }
}

fn identifier(word: &str, each: &mut dyn FnMut(&str)) {
    let mut emit = |part: &str| each(text::head(&part.to_lowercase(), LONGEST_TERM));
    let mut parts = 0;
    for piece in word.split('_').filter(|piece| !piece.is_empty()) {
        let (mut start, mut previous) = (0, ' ');
        for (at, c) in piece.char_indices() {
            // `parseConfig`, and `HTTPServer` but not `URLs`.
            let ends_acronym = || {
                previous.is_uppercase()
                    && piece[at..].chars().skip(1).take_while(|c| c.is_lowercase()).take(2).count()
                        == 2
            };
            if c.is_uppercase() && (previous.is_lowercase() || ends_acronym()) {
                emit(&piece[start..at]);
                (start, parts) = (at, parts + 1);
            }
            previous = c;
        }
        emit(&piece[start..]);
        parts += 1;
    }
    if parts > 1 {
        emit(&word.replace('_', ""));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_thing_give_the_same_terms() {
        let terms = |query| Tokenizer::new().query_terms(query, 64);
        for (one, other) in [
            ("parseConfig", "parse_config"),
            ("HTTPServer", "http_server"),
            ("Café", "cafe"),
            ("we wrote the tests", "writing test"),
            ("ＡＢＣ", "abc"),
        ] {
            assert_eq!(terms(one), terms(other));
        }
        assert_eq!(terms("用户身份id"), ["用户", "户身", "身份", "id"]);
        assert_eq!(terms("to be"), ["to", "be"]);
    }
}
