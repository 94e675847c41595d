//! Tells, with no model, which sentences record a decision. It knows English only.

use super::prose::{self, has_any};

const DEVELOPERS_PHRASES: &[&str] = &[
    " let's use ",
    " let's go with ",
    " let's switch ",
    " let's keep ",
    " let's stick ",
    " we'll use ",
    " we will use ",
    " we'll go with ",
    " we decided ",
    " i decided ",
    " we've decided ",
    " i've decided ",
    " decision: ",
    " we're going with ",
    " we're switching ",
];
const AGENTS_PHRASES: &[&str] = &[
    " i chose ",
    " we chose ",
    " i've chosen ",
    " i decided ",
    " we decided ",
    " i've decided ",
    " i went with ",
    " we went with ",
    " i opted ",
    " i picked ",
    " i ruled out ",
    " decision: ",
    " we'll use ",
    " we will use ",
];
const AGENTS_OPENINGS: &[&str] = &[" chose ", " decided", " went with ", " opted "];
/// With a reason beside it, one of these shows that a choice was made.
const ALTERNATIVES: &[&str] = &[" instead of ", " rather than ", " switched ", " use ", " used "];
const REASONS: &[&str] = &[" because "];
/// A sentence with one of these weighs a choice that is still to be made.
const HEDGES: &[&str] = &[" if ", " could ", " might ", " maybe ", " would ", " whether "];

pub fn is_developers(sentence: &str) -> bool {
    let wording = prose::wording_of(sentence);
    is_settled(sentence, &wording)
        && (has_any(&wording, DEVELOPERS_PHRASES) || is_reasoned_choice(&wording))
}

pub fn in_response(response: &[prose::Line]) -> Vec<String> {
    let mut decisions = Vec::new();
    for sentence in response.iter().flat_map(|line| prose::sentences(&line.text)) {
        let wording = prose::wording_of(sentence);
        let is_choice = has_any(&wording, AGENTS_PHRASES)
            || AGENTS_OPENINGS.iter().any(|opening| wording.starts_with(opening))
            || (wording.starts_with(" i ") && is_reasoned_choice(&wording));
        if is_choice && is_settled(sentence, &wording) {
            decisions.push(prose::without_bold(sentence));
        }
    }
    decisions
}

fn is_reasoned_choice(wording: &str) -> bool {
    REASONS.iter().any(|reason| {
        wording.split_once(reason).is_some_and(|(choice, _)| has_any(choice, ALTERNATIVES))
    })
}

fn is_settled(sentence: &str, wording: &str) -> bool {
    let choice = wording.split(" because ").next().unwrap_or_default();
    !prose::is_question(sentence) && !sentence.ends_with(':') && !has_any(choice, HEDGES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_that_was_made_is_a_decision_and_one_that_is_weighed_is_not() {
        for (sentence, of_developer, of_agent) in [
            ("Let's go with Postgres.", true, false),
            ("Use SQS instead of Redis because it could lose jobs.", true, false),
            ("I chose **Redis** because it is there already.", false, true),
            ("Decided to keep cents.", false, true),
            ("If we decided to shard, it gets slow.", false, false),
            ("Shall we say we'll use Redis?", false, false),
            ("It failed because we use tabs.", false, false),
        ] {
            assert_eq!(is_developers(sentence), of_developer, "{sentence}");
            assert_eq!(!in_response(&prose::lines(sentence)).is_empty(), of_agent, "{sentence}");
        }
    }
}
