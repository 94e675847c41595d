//! Whether a suggestion is something that the developer might type. Each test takes lower-case text.

use super::words::{self, Material, Shared, is_among, starts_like};

/// An English instruction of any length has one of these.
const COMMON_ENGLISH: &str = "the an and for it its this that these with of now next yes please add fix \
    run use make write update check show";
/// A line of fewer words may be English without any.
const FEWEST_WORDS_TO_TELL: usize = 3;
/// What may follow any turn, whatever it was about. Most languages borrow these words.
const EVERYDAY_STEPS: [&str; 9] =
    ["test", "commit", "lint", "build", "import", "тест", "テスト", "测试", "테스트"];
const PRAISE: &str = "thank great good perfect nice";

/// The model says in words what `SKIP` would.
pub fn says_there_is_none(answer: &str) -> bool {
    ["no ", "nothing ", "there is no "].iter().any(|opening| answer.starts_with(opening))
        && words::words(answer).any(|word| starts_like(word, "step suggest action further"))
}

/// An agent runs a line that starts with `!` in a shell, and one with `/` as a command of its own.
pub fn is_command(answer: &str) -> bool {
    answer.starts_with(['!', '/'])
}

pub fn is_about_the_developer(answer: &str) -> bool {
    let subject = answer.strip_prefix("the ").unwrap_or(answer);
    let mut words = words::words(subject);
    words.next().is_some_and(|first| is_among(first, "developer user they"))
        && words
            .next()
            .is_some_and(|verb| is_among(verb, "would will might may wants likely probably"))
}

pub fn is_praise(answer: &str, material: &Material) -> bool {
    let praises =
        answer.ends_with(['!', '！']) || words::words(answer).any(|word| starts_like(word, PRAISE));
    let gives_an_order = words::clauses(answer).any(|clause| {
        words::words(clause).count() >= FEWEST_WORDS_TO_TELL
            && !words::words(clause).any(|word| starts_like(word, PRAISE))
    });
    praises && !gives_an_order && !follows_from(answer, material)
}

/// Code cannot tell what such a line would destroy, and nothing in the conversation speaks for it.
pub fn is_unreadable_and_unfounded(answer: &str, material: &Material) -> bool {
    let is_english = |word| is_among(word, COMMON_ENGLISH);
    let is_foreign = !words::words(answer).any(is_english)
        && (has_foreign_letters(answer) || words::words(answer).count() >= FEWEST_WORDS_TO_TELL);
    is_foreign && !follows_from(answer, material)
}

pub fn has_foreign_letters(text: &str) -> bool {
    text.contains(|letter: char| letter.is_alphabetic() && !letter.is_ascii())
}

fn follows_from(answer: &str, material: &Material) -> bool {
    material.shared_with(answer) == Shared::Subject
        || EVERYDAY_STEPS.iter().any(|step| answer.contains(step))
}
