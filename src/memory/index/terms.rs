//! Cuts text into search terms, the same way for the index and for a query.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::english;
use super::language::Language;
use crate::text;

/// Words that share this many first letters are taken to be related, like "photo" and "photograph".
pub const BEGINNING_LETTERS: usize = 4;
/// In characters. Nobody types more than this of a hash or a blob.
const LONGEST_TERM: usize = 64;
/// Bounds the cache of stems during a large import.
const MOST_CACHED_STEMS: usize = 50_000;

/// What a text is cut for. It matters only to scripts that are cut into pairs of characters.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// Each character is also a term, so that a query of one character finds it.
    Document,
    /// A character is a term only if it stands alone.
    Query,
}

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || is_combining_mark(character)
}

/// How a term is kept in the lists that ranking reads.
pub fn code_of(term: &str) -> u32 {
    let hash = text::quick_hash(term);
    (hash ^ (hash >> u32::BITS)) as u32
}

pub fn codes_to_blob(codes: &[u32]) -> Vec<u8> {
    codes.iter().flat_map(|code| code.to_le_bytes()).collect()
}

pub fn codes_from_blob(blob: &[u8]) -> Vec<u32> {
    let (codes, _incomplete) = blob.as_chunks();
    codes.iter().map(|bytes| u32::from_le_bytes(*bytes)).collect()
}

/// The first letters of a term, if it is an ASCII word that has enough of them.
pub fn beginning_of(term: &str) -> Option<&str> {
    if term.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        term.get(..BEGINNING_LETTERS)
    } else {
        None
    }
}

#[derive(Default)]
pub struct Tokenizer {
    terms: HashMap<Language, HashMap<String, String>>,
}

impl Tokenizer {
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives `emit` every term of a text, in order.
    pub fn each_term(&mut self, text: &str, language: Language, mut emit: impl FnMut(&str)) {
        cut_into_words(text, Purpose::Document, &mut |word| emit(self.term_of(word, language)));
    }

    /// The same, but it may leave out a term that starts with none of `initials`. That saves its stemming.
    pub fn each_term_starting(
        &mut self,
        text: &str,
        language: Language,
        initials: &[char],
        mut emit: impl FnMut(&str),
    ) {
        cut_into_words(text, Purpose::Document, &mut |word| {
            if !word.is_ascii()
                || word.starts_with(initials)
                || english::base_form(word).starts_with(initials)
            {
                emit(self.term_of(word, language));
            }
        });
    }

    /// The same as `each_term` without the terms of stop words, for a text that is taken to be in English.
    pub fn each_telling_term(&mut self, text: &str, mut emit: impl FnMut(&str)) {
        cut_into_words(text, Purpose::Query, &mut |word| {
            if !english::is_stop_word(word) {
                emit(self.term_of(word, Language::English));
            }
        });
    }

    fn term_of(&mut self, word: &str, language: Language) -> &str {
        let terms = self.terms.entry(language).or_default();
        if !terms.contains_key(word) {
            if terms.len() >= MOST_CACHED_STEMS {
                terms.clear();
            }
            terms.insert(word.to_owned(), language.term_of(word));
        }
        &terms[word]
    }
}

/// At most `limit` words of distinct terms, in order. Stop words count only if there is nothing else.
pub fn query_words(query: &str, limit: usize) -> Vec<String> {
    let mut words = Vec::new();
    cut_into_words(query, Purpose::Query, &mut |word| words.push(word.to_owned()));
    if !words.iter().all(|word| english::is_stop_word(word)) {
        words.retain(|word| !english::is_stop_word(word));
    }
    let mut seen = HashSet::new();
    words
        .into_iter()
        .filter(|word| seen.insert(Language::English.term_of(word)))
        .take(limit)
        .collect()
}

/// The words are in lower case and have no accents.
fn cut_into_words(text: &str, purpose: Purpose, emit: &mut dyn FnMut(&str)) {
    let is_separator =
        |character: char| !is_word_character(character) && !matches!(character, '_' | '.');
    for name in without_accents(text).split(is_separator) {
        let name = name.trim_matches('.');
        for part in name.split('.') {
            cut_by_script(part, purpose, emit);
        }
        // A whole file name, version or address says more than its parts.
        if name.contains('.') && name.is_ascii() {
            emit(text::head(&name.replace(['.', '_'], "").to_ascii_lowercase(), LONGEST_TERM));
        }
    }
}

/// Also gives the usual form of a full-width letter or a ligature.
fn without_accents(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let mut previous = ' ';
    let is_kept = |character: &char| {
        // Й is a letter of its own, and many Russian endings have it.
        let is_short_i = *character == '\u{306}' && matches!(previous, 'и' | 'И');
        previous = *character;
        is_short_i || !('\u{300}'..='\u{36F}').contains(character)
    };
    // The capital of ı is I, and keyboards without it type i.
    let dotted = |character| if character == 'ı' { 'i' } else { character };
    Cow::Owned(text.nfkd().filter(is_kept).map(dotted).nfc().collect())
}

/// Korean has spaces, but its particles stick to the words.
fn is_cut_into_pairs(character: char) -> bool {
    text::is_unspaced(character) || ('가'..='힣').contains(&character)
}

/// Cuts each run of one kind of script in the way that suits it.
fn cut_by_script(mut rest: &str, purpose: Purpose, emit: &mut dyn FnMut(&str)) {
    while let Some(first) = rest.chars().next() {
        let in_pairs = is_cut_into_pairs(first);
        let end_offset = rest.find(|character| is_cut_into_pairs(character) != in_pairs);
        let (run, after) = rest.split_at(end_offset.unwrap_or(rest.len()));
        if in_pairs {
            cut_into_pairs(run, purpose, emit);
        } else {
            cut_identifier(run, emit);
        }
        rest = after;
    }
}

/// Where no space shows where a word ends, each two characters in a row stand in for a word.
fn cut_into_pairs(run: &str, purpose: Purpose, emit: &mut dyn FnMut(&str)) {
    let mut boundaries: Vec<usize> = run.char_indices().map(|(offset, _)| offset).collect();
    let stands_alone = boundaries.len() == 1;
    boundaries.push(run.len());
    for pair in boundaries.windows(3) {
        emit(&run[pair[0]..pair[2]]);
    }
    if purpose == Purpose::Document || stands_alone {
        for single in boundaries.windows(2) {
            emit(&run[single[0]..single[1]]);
        }
    }
}

/// Gives the parts of `parse_config` or `parseConfig`, and then the whole as one word.
fn cut_identifier(identifier: &str, emit: &mut dyn FnMut(&str)) {
    let mut emit_lower_case = |part: &str| emit(text::head(&part.to_lowercase(), LONGEST_TERM));
    let mut part_count = 0;
    for mut rest in identifier.split('_') {
        while !rest.is_empty() {
            let (part, after) = rest.split_at(camel_case_part_length(rest));
            emit_lower_case(part);
            part_count += 1;
            rest = after;
        }
    }
    if part_count > 1 {
        emit_lower_case(&identifier.replace('_', ""));
    }
}

/// The length in bytes of `parse` in `parseConfig`, of `HTTP` in `HTTPServer`, and of all of `URLs`.
fn camel_case_part_length(word: &str) -> usize {
    let mut previous = ' ';
    for (offset, character) in word.char_indices() {
        if character.is_uppercase() {
            let ends_acronym = previous.is_uppercase() && starts_with_word(&word[offset..]);
            if previous.is_lowercase() || ends_acronym {
                return offset;
            }
        }
        previous = character;
    }
    word.len()
}

/// Whether two small letters follow the first character. One alone may be an acronym's plural.
fn starts_with_word(text: &str) -> bool {
    let mut following = text.chars().skip(1);
    following.next().is_some_and(char::is_lowercase)
        && following.next().is_some_and(char::is_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms_in(language: Language, query: &str) -> Vec<String> {
        query_words(query, 64).iter().map(|word| language.term_of(word)).collect()
    }

    fn terms(query: &str) -> Vec<String> {
        terms_in(Language::English, query)
    }

    #[test]
    fn forms_of_a_word_give_the_same_term_with_or_without_accents() {
        for (language, one, other) in [
            ("es", "migración pago corregir", "migraciones pagos corregidos"),
            ("es", "migracion version", "migración versiones"),
            ("pt", "migração pagamento versão", "migrações pagamentos versões"),
            ("fr", "paiement corriger requête", "paiements corrigées requetes"),
            ("de", "Zahlung Schlüssel Größe", "Zahlungen Schlüsseln Grössen"),
            ("it", "migrazione pagamento", "migrazioni pagamenti"),
            ("nl", "betaling bestand", "betalingen bestanden"),
            ("sv", "betalning fil", "betalningarna filer"),
            ("tr", "ödeme test dosya bağlantı", "ödemeleri testleri dosyasını BAĞLANTILARI"),
            ("en", "миграция платежи новый", "миграцию платежей новыми"),
            ("de", "πληρωμή", "πληρωμών"),
            ("en", "ملف", "الملفات"),
        ] {
            let language = language.parse().unwrap();
            assert_eq!(terms_in(language, one), terms_in(language, other));
        }
    }

    #[test]
    fn no_stemmer_fails_on_any_short_word_of_its_script() {
        for (language, letters) in [
            ("en", "αεηιοσςμνωτaκ"),
            ("en", "аейиовстьяaн"),
            ("en", "التهنيمكو\u{64E}a\u{640}"),
            ("tr", "aeıinlrmsd"),
        ] {
            let language: Language = language.parse().unwrap();
            let mut words = vec![String::new()];
            for _ in 0..4 {
                let longer = |word: &String| {
                    Vec::from_iter(letters.chars().map(|last| format!("{word}{last}")))
                };
                words = words.iter().flat_map(longer).collect();
                for word in &words {
                    assert!(!language.term_of(word).is_empty(), "{word}");
                }
            }
        }
    }

    #[test]
    fn spellings_of_one_thing_give_the_same_terms() {
        for (one, other) in [
            ("parseConfig", "parse_config"),
            ("HTTPServer", "http_server"),
            ("Café", "cafe"),
            ("we wrote the tests", "writing test"),
            ("ＡＢＣ", "abc"),
        ] {
            assert_eq!(terms(one), terms(other));
        }
    }

    #[test]
    fn queries_are_cut_into_these_terms() {
        for (query, expected) in [
            ("用户身份id", "用户 户身 身份 id"),
            ("猫", "猫"),
            ("to be", "to be"),
            ("to be fast", "fast"),
            ("URLs", "url"),
            ("getHTTPPort", "get http port gethttpport"),
            ("main.rs.", "main rs mainr"),
            ("test tests", "test"),
        ] {
            assert_eq!(terms(query).join(" "), expected);
        }
    }
}
