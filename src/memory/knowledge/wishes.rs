//! Tells, with no model, which of the developer's sentences say how they want things done.

use super::decisions;
use super::prose::{self, has_any};
use super::typed::TypedWords;
use crate::conversation::titles;

/// These make a rule of a sentence wherever they stand.
const LASTING_PHRASES: &[&str] = &[
    " from now on",
    " going forward",
    " in future",
    " in the future,",
    " from here on",
    " i prefer ",
    " we prefer ",
    " i'd prefer ",
    " my preference",
    " as a rule",
    " ab jetzt",
    " ab sofort",
    " von nun an",
    " désormais",
    " dorénavant",
    " à partir de maintenant",
    " a partir de ahora",
    " de ahora en adelante",
    " de agora em diante",
    " d'ora in poi",
    " отныне",
    " впредь",
    "以后",
    "今后",
    "永远不要",
    "始终",
    "今後",
    "必ず",
    "앞으로",
    "항상",
];
/// These do at the start of a clause. Elsewhere they describe, as in "it always fails".
const LASTING_OPENINGS: &[&str] = &[
    "always ",
    "never ",
    "prefer ",
    "don't ever ",
    "do not ever ",
    "stop using ",
    "only ever ",
    "remember to ",
    "remember that ",
    "remember:",
    "keep in mind ",
    "we use ",
    "we only use ",
    "we don't use ",
    "we do not use ",
    "we no longer ",
    "whenever you ",
    "every time you ",
];
/// In other languages the verb may come first, so these count among a clause's first two words.
const LASTING_ADVERBS: &[&str] = &[
    "immer",
    "niemals",
    "toujours",
    "jamais",
    "siempre",
    "nunca",
    "sempre",
    "altijd",
    "nooit",
    "всегда",
    "никогда",
    "zawsze",
    "nigdy",
];
const WORDS_BEFORE_ADVERB: usize = 1;
/// These limit the task that they come with, unless the sentence says that it goes further.
const PROHIBITING_OPENINGS: &[&str] =
    &["don't ", "do not ", "i don't want ", "avoid ", "only use ", "no more "];
const DEMANDING_OPENINGS: &[&str] = &["must ", "make sure "];
const LIMITING_PHRASES: &[&str] = &[" instead of ", " rather than ", " must not "];
const WIDENING_PHRASES: &[&str] = &[
    " this repo",
    " this project",
    " this codebase",
    " again ",
    " anymore",
    " any more",
    " everywhere",
    " anywhere",
];
/// In a prohibition, "here" is the project. In an order, it is a place in the code.
const HERE: &[&str] = &[" here ", " here,"];
const NARROWING_PHRASES: &[&str] =
    &[" for now", " this time", " this task", " today", " this session", " this turn", " yet "];
/// They look like wishes, and are none.
const IDIOMS: &[&str] = &[
    "never mind",
    "don't know",
    "don't worry",
    "don't understand",
    "don't see",
    "don't think",
    "never got ",
    "never had ",
    "always get ",
    "always got ",
];
/// What may come before a clause's first telling word.
const LEAD_INS: &[&str] = &[
    "please",
    "and",
    "but",
    "also",
    "so",
    "ok",
    "okay",
    "no",
    "just",
    "actually",
    "we",
    "you",
    "should",
    "i",
    "want",
    "to",
    "note:",
    "important:",
    "rule:",
    "btw",
    "bitte",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// It holds until it is reversed.
    Lasting,
    /// It is about the work that was asked for with it.
    Task,
}

/// The sentences of one message that are wishes.
pub fn in_message(typed: &TypedWords) -> Vec<(&str, Reach)> {
    let mut wishes = Vec::new();
    let mut asks_for_work = false;
    for sentence in &typed.sentences {
        match reach_of(sentence) {
            Some(reach) => wishes.push((sentence.as_str(), reach)),
            None => asks_for_work |= titles::is_substantial(sentence),
        }
    }
    // A prohibition that comes with no task can only be meant as a rule.
    for (sentence, reach) in &mut wishes {
        let wording = prose::wording_of(sentence);
        let is_prohibition = clauses(&wording).next().is_some_and(prohibits) || is_choice(&wording);
        if !asks_for_work && is_prohibition && !has_any(&wording, NARROWING_PHRASES) {
            *reach = Reach::Lasting;
        }
    }
    wishes
}

pub fn is_rule(sentence: &str) -> bool {
    reach_of(sentence) == Some(Reach::Lasting)
}

/// Whether a message states a wish or a decision.
pub fn settles_something(message: &str) -> bool {
    let typed = TypedWords::of(message);
    let is_decision = |sentence: &String| decisions::is_developers(sentence);
    !in_message(&typed).is_empty() || typed.sentences.iter().any(is_decision)
}

/// Whether a sentence is a wish from its first word on, and so asks for no work.
pub fn is_only_a_wish(sentence: &str) -> bool {
    let wording = prose::wording_of(sentence);
    let first = clauses(&wording).find(|clause| !without_lead_ins(clause).trim().is_empty());
    is_choice(&wording)
        || first.is_some_and(|clause| {
            opens_as_rule(clause)
                || opens_as_limit(clause)
                || has_any(&format!(" {clause}"), LASTING_PHRASES)
        })
}

fn reach_of(sentence: &str) -> Option<Reach> {
    let wording = prose::wording_of(sentence);
    if prose::is_question(sentence) || sentence.ends_with(':') || has_any(&wording, IDIOMS) {
        return None;
    }
    let is_rule = has_any(&wording, LASTING_PHRASES) || clauses(&wording).any(opens_as_rule);
    let is_limit = has_any(&wording, LIMITING_PHRASES)
        || is_choice(&wording)
        || clauses(&wording).any(opens_as_limit);
    if !is_rule && !is_limit {
        return None;
    }
    let is_prohibited_here = has_any(&wording, HERE) && clauses(&wording).any(prohibits);
    let goes_further = is_rule || is_prohibited_here || has_any(&wording, WIDENING_PHRASES);
    if goes_further && !has_any(&wording, NARROWING_PHRASES) {
        Some(Reach::Lasting)
    } else {
        Some(Reach::Task)
    }
}

fn clauses(wording: &str) -> impl Iterator<Item = &str> {
    let parts = wording.split([',', ';', '—']).flat_map(|part| part.split(" - "));
    let parts = parts.flat_map(|part| part.split(" and ")).flat_map(|part| part.split(" but "));
    parts.map(str::trim_start)
}

fn opens_as_rule(clause: &str) -> bool {
    let mut first_words = without_lead_ins(clause).split(' ').take(WORDS_BEFORE_ADVERB + 1);
    (opens_with(clause, LASTING_OPENINGS) && !describes(clause))
        || first_words.any(|word| LASTING_ADVERBS.contains(&word))
}

/// As "always times out" does. The verb of an order has no "s".
fn describes(clause: &str) -> bool {
    let mut words = without_lead_ins(clause).split(' ');
    matches!(words.next(), Some("always" | "never"))
        && words.next().is_some_and(|verb| {
            verb.ends_with('s') && !verb.ends_with("ss") && !verb.ends_with("us")
        })
}

fn opens_as_limit(clause: &str) -> bool {
    prohibits(clause) || opens_with(clause, DEMANDING_OPENINGS)
}

/// "Stop adding comments" does, and "stop the server" does not.
fn prohibits(clause: &str) -> bool {
    let stopped =
        without_lead_ins(clause).strip_prefix("stop ").and_then(|rest| rest.split(' ').next());
    opens_with(clause, PROHIBITING_OPENINGS) || stopped.is_some_and(|word| word.ends_with("ing"))
}

/// As in "use tabs, not spaces".
fn is_choice(wording: &str) -> bool {
    without_lead_ins(wording.trim_start()).starts_with("use ") && wording.contains(", not ")
}

fn opens_with(mut clause: &str, openings: &[&str]) -> bool {
    loop {
        if openings.iter().any(|opening| clause.starts_with(opening)) {
            return true;
        }
        // "I always" and "I don't" tell of the developer, and ask for nothing.
        match clause.split_once(' ') {
            Some(("i", rest)) if !rest.starts_with("want ") => return false,
            Some((word, rest)) if LEAD_INS.contains(&word) => clause = rest,
            _ => return false,
        }
    }
}

fn without_lead_ins(mut clause: &str) -> &str {
    loop {
        let (word, rest) = clause.split_once(' ').unwrap_or((clause, ""));
        if !LEAD_INS.contains(&word) {
            return clause;
        }
        clause = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::Reach::{Lasting, Task};
    use super::*;

    #[test]
    fn a_rule_is_told_from_a_limit_on_one_task_and_from_a_description() {
        for (message, expected) in [
            ("Good. Always use integer cents. Go on", Some(Lasting)),
            ("never use npm here, we always use pnpm", Some(Lasting)),
            ("Add a login page, and please never log tokens", Some(Lasting)),
            ("I want you to always run the linter", Some(Lasting)),
            ("From now on write short commits", Some(Lasting)),
            ("Don't use mocks in tests.", Some(Lasting)),
            ("Add the export. Don't use pandas in this repo.", Some(Lasting)),
            ("Verwende immer pnpm", Some(Lasting)),
            ("以后都用 pnpm。", Some(Lasting)),
            ("Use tabs, not spaces.", Some(Lasting)),
            ("I don't want comments on every line.", Some(Lasting)),
            ("Stop adding comments", Some(Lasting)),
            ("Add the export. Don't use pandas here.", Some(Lasting)),
            ("Always pass a timeout", Some(Lasting)),
            ("Make sure it compiles", Some(Task)),
            ("Show a spinner here instead of the text", Some(Task)),
            ("stop", None),
            ("Stop the dev server", None),
            ("It never passes on CI, always times out.", None),
            ("Reply with the word ok. Do not use any tools.", Some(Task)),
            ("Show a spinner instead of the text", Some(Task)),
            ("Never push for now", Some(Task)),
            ("The build always fails on main", None),
            ("I never touched that file", None),
            ("Never mind, go on", None),
            ("Should we always retry?", None),
            ("The guide says \"always panic\" and `never rest`", None),
            ("error: you must always pass a name", None),
        ] {
            let reach = in_message(&TypedWords::of(message)).first().map(|(_, reach)| *reach);
            assert_eq!(reach, expected, "{message}");
        }
    }
}
