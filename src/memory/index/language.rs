//! The languages whose words are stemmed, and how a text's is told.
//!
//! A word in Latin letters is stemmed in the language of its line, and a query's word in each that
//! the index holds. So a wrong guess may lose a word's other forms, but never the word itself.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use strum::{EnumCount, IntoEnumIterator};

use super::english;
use crate::text;

/// It stands between a stem and its language. It is in no word, and FTS5 takes it for a letter.
const LANGUAGE_MARK: char = '·';
/// Each word counts once. One sign may be a name or an abbreviation, as "os" and "José" are in English.
const FEWEST_SIGNS: usize = 2;
/// In letters. Turkish words that begin alike for this long mostly have one root.
const TURKISH_STEM: usize = 5;
const SHORTEST_TURKISH_ROOT: usize = 3;

/// Those that are written in Latin letters. Of two that fit a text equally well, the first is taken.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    strum::EnumCount,
    strum::EnumIter,
    strum::EnumString,
    strum::IntoStaticStr,
)]
pub enum Language {
    #[default]
    #[strum(serialize = "en")]
    English,
    #[strum(serialize = "es")]
    Spanish,
    #[strum(serialize = "pt")]
    Portuguese,
    #[strum(serialize = "fr")]
    French,
    #[strum(serialize = "de")]
    German,
    #[strum(serialize = "it")]
    Italian,
    #[strum(serialize = "nl")]
    Dutch,
    #[strum(serialize = "sv")]
    Swedish,
    #[strum(serialize = "tr")]
    Turkish,
}

enum Stemming {
    Snowball(Algorithm),
    /// For Turkish, whose stemmer goes by the harmony of vowels that have lost their accents here.
    Cutting,
}

struct Traits {
    stemming: Stemming,
    /// Its commonest words, with spaces between them.
    words: &'static str,
    letters: &'static [char],
    /// Those that the stemmer knows only in another form, mostly because words come without accents.
    endings: &'static [Ending],
}

struct Ending {
    written: &'static str,
    known: &'static str,
}

const fn ending(written: &'static str, known: &'static str) -> Ending {
    Ending { written, known }
}

const ENGLISH: Traits = Traits {
    stemming: Stemming::Snowball(Algorithm::English),
    words: english::GRAMMAR_WORDS,
    letters: &[],
    endings: &[],
};
const SPANISH: Traits = Traits {
    stemming: Stemming::Snowball(Algorithm::Spanish),
    words: "a al como con cuando de del el en es esta este la las lo los para pero por que se sin \
            su todas todos un una y ya",
    letters: &['ñ', '¿', '¡', 'ó', 'í'],
    endings: &[ending("cion", "ción"), ending("logia", "logía")],
};
const PORTUGUESE: Traits = Traits {
    stemming: Stemming::Snowball(Algorithm::Portuguese),
    words: "a ao as com da das de do dos em esta este foi mas na nas nos o os para por que se sem \
            todas todos um uma é",
    letters: &['ã', 'õ', 'ç'],
    endings: &[ending("cao", "ção"), ending("coes", "ção"), ending("oes", "ao")],
};
const FRENCH: Traits = Traits {
    stemming: Stemming::Snowball(Algorithm::French),
    words: "a au aux avec ce dans de des du elle en est et il je la le les mais ne nous on pas \
            pour que qui sont sur tous un une vous à",
    letters: &['é', 'è', 'ê', 'ç', 'œ'],
    endings: &[ending("ee", "ée"), ending("ees", "ées")],
};
const GERMAN: Traits = Traits {
    stemming: Stemming::Snowball(Algorithm::German),
    words: "alle an auch auf aus bei beim bitte das dem den der des die ein eine einen habe ich im \
            in ist mit nach nicht noch sind und von was werden wir wird wurde zu zum zur",
    letters: &['ß', 'ä', 'ö', 'ü'],
    endings: &[ending("eln", "el")],
};
const ITALIAN: Traits = Traits {
    stemming: Stemming::Snowball(Algorithm::Italian),
    words: "a alla che con da degli dei del della delle di gli ho i il in la le nel nella questo \
            sono tutti un una è",
    letters: &['ò', 'ù', 'ì', 'à'],
    endings: &[ending("ita", "ità")],
};
const DUTCH: Traits = Traits {
    stemming: Stemming::Snowball(Algorithm::Dutch),
    words: "aan bij dat de deze die een en heb het ik in is met naar niet ook op van voor wordt zijn",
    letters: &[],
    endings: &[],
};
const SWEDISH: Traits = Traits {
    stemming: Stemming::Snowball(Algorithm::Swedish),
    words: "alla att av den det en ett för har i inte jag med och som till är",
    letters: &['å', 'ä', 'ö'],
    endings: &[],
};
const TURKISH: Traits = Traits {
    stemming: Stemming::Cutting,
    words: "ama bir bu gibi ile için lütfen sonra tüm ve",
    letters: &['ğ', 'ş', 'ı', 'İ', 'ö', 'ü', 'ç'],
    endings: &[],
};

static LANGUAGES_BY_WORD: LazyLock<HashMap<&str, Vec<Language>>> = LazyLock::new(|| {
    let mut languages: HashMap<&str, Vec<Language>> = HashMap::new();
    for language in Language::iter() {
        for word in language.traits().words.split(' ') {
            languages.entry(word).or_default().push(language);
        }
    }
    languages
});

impl Language {
    fn traits(self) -> &'static Traits {
        match self {
            Self::English => &ENGLISH,
            Self::Spanish => &SPANISH,
            Self::Portuguese => &PORTUGUESE,
            Self::French => &FRENCH,
            Self::German => &GERMAN,
            Self::Italian => &ITALIAN,
            Self::Dutch => &DUTCH,
            Self::Swedish => &SWEDISH,
            Self::Turkish => &TURKISH,
        }
    }

    /// The one of whose common words and letters the lines have the most. `None` if they have too few.
    pub fn of<'a>(lines: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let mut signs = [0_usize; Self::COUNT];
        let mut counted = HashSet::new();
        for word in lines.into_iter().flat_map(str::split_whitespace) {
            let word = word.trim_end_matches([',', '.', '!', '?']);
            if let Some(languages) = LANGUAGES_BY_WORD.get(&*in_lower_case(word))
                && counted.insert(word)
            {
                for language in languages {
                    signs[*language as usize] += 1;
                }
            } else if !word.is_ascii() && counted.insert(word) {
                for language in Self::iter() {
                    let letters = language.traits().letters.iter();
                    signs[language as usize] +=
                        letters.filter(|letter| word.contains(**letter)).count();
                }
            }
        }
        let most = signs.into_iter().max().filter(|most| *most >= FEWEST_SIGNS)?;
        Self::iter().find(|language| signs[*language as usize] == most)
    }

    pub fn code(self) -> &'static str {
        self.into()
    }

    /// The term of a word in lower case and without accents. Another script has its own language.
    pub fn term_of(self, word: &str) -> String {
        if let Some(algorithm) = word.chars().next().and_then(algorithm_of_script) {
            let stem = Stemmer::create(algorithm).stem(word);
            // A short word may be all ending.
            return if stem.is_empty() { word.to_owned() } else { stem.into_owned() };
        }
        if self == Self::English || !word.chars().all(is_latin_letter) {
            return Stemmer::create(Algorithm::English).stem(english::base_form(word)).into_owned();
        }
        let Traits { stemming, endings, .. } = self.traits();
        let known = endings.iter().find_map(|ending| {
            word.strip_suffix(ending.written).map(|start| format!("{start}{}", ending.known))
        });
        let stem = match stemming {
            Stemming::Snowball(algorithm) => {
                Stemmer::create(*algorithm).stem(known.as_deref().unwrap_or(word))
            }
            Stemming::Cutting => turkish_stem(word).into(),
        };
        // Without the mark, French "server" would be the same term as English "serve".
        format!("{stem}{LANGUAGE_MARK}{}", self.code())
    }
}

/// The start of the word, up to any mark of the plural.
fn turkish_stem(word: &str) -> &str {
    let plurals = word.match_indices("ler").chain(word.match_indices("lar"));
    let end =
        plurals.map(|(offset, _)| offset).filter(|offset| *offset >= SHORTEST_TURKISH_ROOT).min();
    text::head(&word[..end.unwrap_or(word.len())], TURKISH_STEM)
}

fn in_lower_case(word: &str) -> Cow<'_, str> {
    if word.starts_with(char::is_uppercase) { word.to_lowercase().into() } else { word.into() }
}

fn is_latin_letter(character: char) -> bool {
    character.is_alphabetic() && character < '\u{250}'
}

/// Russian's stemmer also takes off many endings of the other languages in its script.
fn algorithm_of_script(letter: char) -> Option<Algorithm> {
    match letter {
        '\u{370}'..='\u{3FF}' => Some(Algorithm::Greek),
        '\u{400}'..='\u{4FF}' => Some(Algorithm::Russian),
        '\u{620}'..='\u{64A}' => Some(Algorithm::Arabic),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_in_the_language_of_its_small_words_and_its_letters() {
        for (line, expected) in [
            ("Let the old workers die in peace", Some("en")),
            ("Fixed os timers", None),
            ("Upload the résumé", None),
            ("ls -la && import os.path", None),
            ("Corrige las migraciones de los pagos", Some("es")),
            ("Corrija as migrações dos pagamentos", Some("pt")),
            ("Corrige les migrations de paiements", Some("fr")),
            ("Die Zahlungen sind kaputt", Some("de")),
            ("Correggi le migrazioni dei pagamenti", Some("it")),
            ("Herstel de betalingen van gisteren", Some("nl")),
            ("Laga alla betalningar och tester", Some("sv")),
            ("Ödemeleri düzeltmiş", Some("tr")),
        ] {
            assert_eq!(Language::of([line]).map(Language::code), expected, "{line}");
        }
    }
}
