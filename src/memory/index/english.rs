//! What search knows of English beyond its stemmer.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

pub const GRAMMAR_WORDS: &str = "\
    a about an and any are as at be been being but by can could did do does for from had has have \
    he her him his how i if in into is it its me my of on or our s she should so t than that the \
    their them then there these they this those to us was we were what when where which who whom \
    whose why will with would you your";

/// Words that frame a question, and are rarely in its answer.
const QUESTION_WORDS: &str = "\
    according after all also before both during ever kind kinds like likely many mention mentioned \
    much often other recently regarding said say some something tell thing things told";

/// Forms that no stemmer reaches. Each group is a base, and then its forms.
const IRREGULAR_FORMS: &str = "\
    begin began begun, break broke broken, bring brought, build built, buy bought, catch caught, \
    child children, choose chose chosen, come came, draw drew drawn, drive drove driven, \
    eat ate eaten, fall fell fallen, feel felt, find found, fly flew flown, \
    forget forgot forgotten, freeze froze frozen, get got gotten, give gave given, \
    go went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden, hold held, \
    index indices, keep kept, know knew known, lead led, lose lost, make made, mean meant, \
    meet met, pay paid, person people, rewrite rewrote rewritten, ride rode ridden, run ran, \
    say said, see saw seen, sell sold, send sent, show shown, sing sang sung, sleep slept, \
    speak spoke spoken, spend spent, stick stuck, take took taken, teach taught, tell told, \
    think thought, throw threw thrown, understand understood, wear wore worn, win won, \
    write wrote written";

static STOP_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| GRAMMAR_WORDS.split(' ').chain(QUESTION_WORDS.split(' ')).collect());

static BASE_FORMS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let mut bases = HashMap::new();
    for (base, forms) in IRREGULAR_FORMS.split(", ").filter_map(|group| group.split_once(' ')) {
        for form in forms.split(' ') {
            bases.insert(form, base);
        }
    }
    bases
});

/// Whether a lower-case word is too common to be worth searching for.
pub fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.contains(word)
}

/// "write" for "wrote". A regular word is left as it is.
pub fn base_form(word: &str) -> &str {
    BASE_FORMS.get(word).copied().unwrap_or(word)
}
