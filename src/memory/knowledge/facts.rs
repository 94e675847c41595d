//! What the developer wants and what was decided, and which of that still holds.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::source::TurnSource;
use super::typed::letters_of;
use crate::text;

const ID_DIGITS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FactKind {
    /// A rule, in the developer's words.
    Preference,
    /// What they said in refusing a call. It may have been meant for that call alone.
    Correction,
    /// Their answer to a question of the agent's.
    Answer,
    Decision,
}

impl FactKind {
    pub fn is_wish(self) -> bool {
        matches!(self, Self::Preference | Self::Correction)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fact {
    /// It is made of the words, so a fact that is stated again has the same.
    pub id: String,
    pub kind: FactKind,
    pub text: String,
    /// The text is the developer's own, letter for letter.
    pub is_quote: bool,
    /// The call that was refused, or the question that was answered.
    pub about: Option<String>,
    pub source: TurnSource,
}

impl Fact {
    pub(super) fn id_of(words: &str) -> String {
        text::hash(letters_of(words), ID_DIGITS)
    }

    /// On one line. Only what the developer typed is in quotation marks.
    pub fn worded(&self) -> String {
        let text = if self.is_quote { format!("“{}”", self.text) } else { self.text.clone() };
        match (&self.about, self.kind) {
            (Some(question), FactKind::Answer) => {
                format!("{question} The developer answered {text}")
            }
            (Some(call), _) => format!("{text}, on refusing {call}"),
            (None, FactKind::Decision) if self.is_quote => format!("The developer said {text}"),
            (None, _) => text,
        }
    }

    /// The names by which a later turn may reverse it.
    pub fn handles(&self) -> impl Iterator<Item = String> {
        [self.id.clone()].into_iter().chain(self.question_handle())
    }

    /// An answer is reversed by another answer to the same question.
    pub(super) fn question_handle(&self) -> Option<String> {
        if self.kind == FactKind::Answer { self.about.as_deref().map(Self::id_of) } else { None }
    }

    /// `turn` has named one of its handles. That is void if it is earlier, or states the fact itself.
    pub fn is_reversed_by(&self, turn: &TurnFacts) -> bool {
        turn.source.created > self.source.created && turn.facts.iter().all(|own| own.id != self.id)
    }
}

/// What one turn adds to the facts, and takes from them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TurnFacts {
    pub source: TurnSource,
    /// The `[sources.NAME]` table that governs the turn, which is most often its CLI's.
    pub provider: Option<String>,
    pub facts: Vec<Fact>,
    /// Handles of earlier facts.
    pub reverses: Vec<String>,
}

impl TurnFacts {
    pub fn is_empty(&self) -> bool {
        self.facts.is_empty() && self.reverses.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum FactState {
    Standing,
    Reversed { by_turn: String },
    Dropped,
}

/// Each fact of a project once, as it was last stated, and what has become of it. The newest is first.
pub fn reckon(
    mut turns: Vec<TurnFacts>,
    is_dropped: impl Fn(&Fact) -> bool,
) -> Vec<(Fact, FactState)> {
    turns.sort_by_key(|turn| Reverse(turn.source.created));
    let mut reversers: HashMap<&str, &TurnFacts> = HashMap::new();
    let mut listed_ids = HashSet::new();
    let mut reckoned = Vec::new();
    for turn in &turns {
        for fact in turn.facts.iter().filter(|fact| listed_ids.insert(&fact.id)) {
            let mut naming = fact.handles().filter_map(|handle| reversers.get(handle.as_str()));
            let state = match naming.find(|later| fact.is_reversed_by(later)) {
                _ if is_dropped(fact) => FactState::Dropped,
                Some(later) => FactState::Reversed { by_turn: later.source.id.clone() },
                None => FactState::Standing,
            };
            reckoned.push((fact.clone(), state));
        }
        reversers.extend(turn.reverses.iter().map(|handle| (handle.as_str(), turn)));
    }
    reckoned
}

pub fn standing(reckoned: Vec<(Fact, FactState)>) -> Vec<Fact> {
    let holding = reckoned.into_iter().filter(|(_, state)| *state == FactState::Standing);
    holding.map(|(fact, _)| fact).collect()
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    /// In `script`, each word is a turn: `a` states the fact a, and `b-a` states b and reverses a.
    fn states(script: &str) -> String {
        let mut turns = Vec::new();
        for (number, word) in (0..).zip(script.split(' ')) {
            let created = Timestamp::from_second(number).unwrap();
            let source = TurnSource { id: number.to_string(), created, ..TurnSource::default() };
            let (stated, reversed) = word.split_once('-').unwrap_or((word, ""));
            let fact = Fact {
                id: stated.into(),
                kind: FactKind::Decision,
                text: stated.into(),
                is_quote: false,
                about: None,
                source: source.clone(),
            };
            turns.push(TurnFacts {
                source,
                provider: None,
                facts: vec![fact],
                reverses: vec![reversed.into()],
            });
        }
        let reckoned = reckon(turns, |fact| fact.id == "x" && fact.source.id == "1");
        let describe = |(fact, state): &(Fact, FactState)| match state {
            FactState::Standing => fact.id.clone(),
            FactState::Reversed { by_turn } => format!("({} by {by_turn})", fact.id),
            FactState::Dropped => format!("({})", fact.id),
        };
        reckoned.iter().map(describe).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_newest_word_on_a_fact_holds() {
        for (script, expected) in [
            ("a b-a", "b (a by 1)"),
            ("b-a a", "a b"),
            ("a b-a a-b", "a (b by 2)"),
            ("a a-a", "a"),
            ("a a b-a c-b", "c (b by 3) (a by 2)"),
            ("x x", "(x)"),
            ("x x x", "x"),
        ] {
            assert_eq!(states(script), expected, "{script}");
        }
    }
}
