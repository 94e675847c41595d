//! Tells a reply that is about the material from one in which the model talks: to refuse, to answer,
//! or to fill the line. It goes by grammar, and by what the reply shares with the material.
//!
//! Each test takes lower-case text.

use super::words::{self, Material, Shared, is_among, starts_like};
use crate::conversation::titles;
use crate::text;

const PLACEHOLDERS: &[&str] = &[
    "none",
    "none yet",
    "no title",
    "no title yet",
    "n/a",
    "null",
    "unknown",
    "title",
    "text",
    "your text",
    "tbd",
    "no suggestion",
    "nothing",
    "redacted",
    "无标题",
    "無題",
    "sin título",
    "sans titre",
    "ohne titel",
    "без названия",
];
/// How the words start that are about the request, and would fit any material.
const VAGUE_STEMS: &str =
    "sess sesi conversa coding context kontext goal informa insuf unclear untitled";
const SHORTEST_TELLING_WORD_CHARS: usize = 3;
/// How a clause starts that refuses, whatever else it says.
const REFUSALS: &[&str] = &[
    "i can't",
    "i cannot",
    "i can not",
    "i won't",
    "i'm unable",
    "i am unable",
    "i'm not able",
    "i am not able",
    "i don't have",
    "i do not have",
    "i don't see",
    "i'm sorry",
    "i am sorry",
    "sorry",
    "i apologi",
    "as an ai",
    "i need more",
    "unable to determine",
    "not enough information",
    "not enough context",
    "抱歉",
    "对不起",
    "我无法",
    "申し訳",
    "죄송",
    "lo siento",
    "no puedo",
    "désolé",
    "je ne peux pas",
    "ich kann nicht",
    "tut mir leid",
    "извините",
    "я не могу",
];
/// "I" and "not". A reply that names nothing of the material, and has the one or starts a clause with
/// the other, is about the model.
const FIRST_PERSON: &str = "ich ik jag jeg je я saya tôi";
const NEGATIONS: &str = "unable cannot no non não nicht nie не nu nem δεν لا";
/// The endings with which Japanese, Korean and Thai address somebody. A title has none.
const POLITE_ENDINGS: &[&str] =
    &["ません", "ます", "です", "ください", "니다", "세요", "ครับ", "ค่ะ"];
/// An apology is short, and a list of tasks seldom starts with so short an item.
const LONGEST_ASIDE_CHARS: usize = 16;
const LONGEST_ASIDE_WORDS: usize = 2;
const LONGEST_YES_CHARS: usize = 3;

pub fn is_placeholder(answer: &str) -> bool {
    let bare = words::without_punctuation(answer);
    bare.is_empty() || PLACEHOLDERS.contains(&bare)
}

/// Half of its words are about the request, and no other is about the material.
pub fn is_vague(name: &str, material: &Material) -> bool {
    let telling = name.split(|letter| !text::is_word_character(letter));
    let telling = telling.filter(|word| word.chars().count() >= SHORTEST_TELLING_WORD_CHARS);
    let (vague, others): (Vec<&str>, Vec<&str>) =
        telling.partition(|word| starts_like(word, VAGUE_STEMS));
    !vague.is_empty() && vague.len() >= others.len() && !material.holds(&others.join(" "))
}

pub fn is_refusal(answer: &str, material: &Material) -> bool {
    let bare = words::without_punctuation(answer);
    if REFUSALS.iter().any(|refusal| bare.starts_with(refusal)) {
        return true;
    }
    let is_about_the_model = |clause: &str| {
        clause.starts_with('我')
            || words::words(clause).any(|word| is_among(word, FIRST_PERSON))
            || clause.split_once(' ').is_some_and(|(first, _)| is_among(first, NEGATIONS))
            || REFUSALS.iter().any(|refusal| clause.starts_with(refusal))
    };
    material.shared_with(answer) < Shared::Subject && words::clauses(answer).any(is_about_the_model)
}

/// Whether the model says what it will do, or has done.
pub fn is_promise(answer: &str) -> bool {
    let openings = ["i'll ", "i will ", "i'd be ", "i've ", "i'm ", "let me ", "shall i "];
    words::clauses(answer).any(|clause| openings.iter().any(|opening| clause.starts_with(opening)))
}

/// Whether what should be a name is a sentence that is said to somebody.
pub fn is_addressed(name: &str, material: &Material) -> bool {
    let exclaims = name.ends_with(['!', '！'])
        || name
            .split_once(['!', '！'])
            .is_some_and(|(opening, _)| is_aside(opening, name, material));
    exclaims
        || is_promise(name)
        || ["i ", "you ", "please ", "here is ", "here's "]
            .iter()
            .any(|start| name.starts_with(start))
        || POLITE_ENDINGS.iter().any(|ending| words::without_punctuation(name).ends_with(ending))
        || name
            .split_once([',', '，', '،'])
            .is_some_and(|(opening, _)| is_aside(opening, name, material))
}

/// Such as "Yes" or "I am sorry", in any language. The less a name shares, the less it takes.
fn is_aside(opening: &str, name: &str, material: &Material) -> bool {
    let chars = opening.chars().count();
    if titles::is_filler(opening) {
        return true;
    }
    if chars > LONGEST_ASIDE_CHARS || material.holds(opening) {
        return false;
    }
    match material.shared_with(name) {
        Shared::Nothing => true,
        Shared::SmallWords => text::word_count(opening) <= LONGEST_ASIDE_WORDS,
        Shared::Subject => chars <= LONGEST_YES_CHARS,
    }
}
