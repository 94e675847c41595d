//! Gathers the facts that one turn states, from its plain record and from its summary.

use super::decisions;
use super::facts::{Fact, FactKind, TurnFacts};
use super::prose::{self, Line, Shape};
use super::source::TurnSource;
use super::typed::TypedWords;
use super::unverified::marked;
use super::wishes::{self, Reach};
use crate::memory::files::document::Document;
use crate::memory::files::plain::{PlainRecord, Remark, RemarkKind};
use crate::memory::files::record;
use crate::memory::files::sections::{DECISIONS, PREFERENCES, REPLACES_FIELD, SummaryText};
use crate::text;

const FACT_CHARS: usize = 320;
const ABOUT_CHARS: usize = 120;
const MOST_FACTS_OF_TURN: usize = 12;
/// "No" and "stop" refuse a call, and correct nothing.
const FEWEST_CORRECTION_WORDS: usize = 2;
const CONSENTS: &[&str] = &["yes", "ok", "okay", "sure", "proceed", "continue", "approve"];
const LONGEST_CONSENT_WORDS: usize = 4;
/// A heading of a plan that is no longer, such as "Proposed approach", says nothing of this one.
const LONGEST_LABEL_WORDS: usize = 2;
const BACKGROUND_HEADINGS: &[&str] =
    &["context", "background", "problem", "motivation", "current state"];

/// A turn's file, taken apart once for all that is drawn from it.
pub struct ReadTurn<'a> {
    pub document: &'a Document,
    pub source: TurnSource,
    pub record: PlainRecord,
    pub summary: SummaryText<'a>,
    pub request: TypedWords,
    pub response: Vec<Line>,
}

impl<'a> ReadTurn<'a> {
    pub fn new(document: &'a Document, source: TurnSource) -> Self {
        let record = PlainRecord::of(document);
        Self {
            document,
            source,
            summary: SummaryText::of(document),
            request: TypedWords::of(&record.own_words),
            response: prose::lines(&record.response),
            record,
        }
    }

    pub fn has_summary(&self) -> bool {
        self.document.get("summary") == Some("model")
    }

    /// For the model's words.
    pub fn marked(&self, words: &str) -> String {
        marked(words, self.document.list("unverified"))
    }

    pub fn facts(&self) -> TurnFacts {
        let mut gathering = Gathering { turn: self, facts: Vec::new() };
        for remark in &self.record.remarks {
            gathering.add_remark(remark);
        }
        gathering.add_preferences();
        gathering.add_decisions();
        let mut facts = gathering.facts;
        facts.truncate(MOST_FACTS_OF_TURN);
        let mut reverses = self.document.list(REPLACES_FIELD).to_vec();
        reverses.extend(facts.iter().filter_map(Fact::question_handle));
        let provider = record::governing_table(self.document).map(str::to_owned);
        TurnFacts { source: self.source.clone(), provider, facts, reverses }
    }
}

struct Gathering<'a> {
    turn: &'a ReadTurn<'a>,
    facts: Vec<Fact>,
}

impl Gathering<'_> {
    fn add_remark(&mut self, remark: &Remark) {
        let typed = TypedWords::of(&remark.words);
        let words = typed.joined();
        match remark.kind {
            RemarkKind::Answer if words.is_empty() || is_consent(&words) => {}
            RemarkKind::Answer => {
                let id = Fact::id_of(&format!("{} {words}", remark.about));
                self.add(Fact { id, ..self.remark(FactKind::Answer, &words, remark) });
            }
            RemarkKind::Refusal => {
                let rules = self.rules_in(&typed);
                for rule in &rules {
                    self.add(self.remark(FactKind::Preference, rule, remark));
                }
                if rules.is_empty() && text::word_count(&words) >= FEWEST_CORRECTION_WORDS {
                    self.add(self.remark(FactKind::Correction, &words, remark));
                }
            }
        }
    }

    /// Each can be reversed by itself. It has the sentences up to the next rule, which may explain it.
    fn rules_in(&self, typed: &TypedWords) -> Vec<String> {
        let quotations = prose::items(self.turn.summary.under(PREFERENCES));
        let is_rule = |sentence: &String| {
            wishes::is_rule(sentence)
                || quotations.iter().any(|quoted| typed.quoted_by(quoted).first() == Some(sentence))
        };
        let mut starts: Vec<usize> =
            (0..typed.sentences.len()).filter(|place| is_rule(&typed.sentences[*place])).collect();
        // What leads up to the first rule belongs to it.
        if let Some(first) = starts.first_mut() {
            *first = 0;
        }
        starts.push(typed.sentences.len());
        starts.windows(2).map(|bounds| typed.sentences[bounds[0]..bounds[1]].join(" ")).collect()
    }

    fn remark(&self, kind: FactKind, words: &str, remark: &Remark) -> Fact {
        let about =
            Some(text::one_line(&remark.about, ABOUT_CHARS)).filter(|about| !about.is_empty());
        Fact { about, ..self.quote(kind, words) }
    }

    /// The model only picks among the sentences, since an old or an edited summary was never checked.
    fn add_preferences(&mut self) {
        let request = &self.turn.request;
        for (sentence, reach) in wishes::in_message(request) {
            if reach == Reach::Lasting {
                self.add(self.quote(FactKind::Preference, sentence));
            }
        }
        for quotation in prose::items(self.turn.summary.under(PREFERENCES)) {
            for sentence in request.quoted_by(&quotation) {
                self.add(self.quote(FactKind::Preference, sentence));
            }
        }
    }

    fn add_decisions(&mut self) {
        let turn = self.turn;
        let summarised = prose::items(turn.summary.under(DECISIONS));
        for decision in &summarised {
            let text = text::one_line(&turn.marked(decision), FACT_CHARS);
            self.add(Fact { text, ..self.decision(decision) });
        }
        if let Some(plan) = turn.record.plan.as_deref().and_then(subject_of_plan) {
            self.add(self.decision(&format!("The developer approved a plan: {plan}")));
        }
        if !summarised.is_empty() {
            return;
        }
        for sentence in &turn.request.sentences {
            if decisions::is_developers(sentence) {
                self.add(self.quote(FactKind::Decision, sentence));
            }
        }
        for sentence in decisions::in_response(&turn.response) {
            self.add(self.decision(&format!("The agent said: {sentence}")));
        }
    }

    fn quote(&self, kind: FactKind, words: &str) -> Fact {
        Fact { kind, is_quote: true, ..self.decision(words) }
    }

    fn decision(&self, words: &str) -> Fact {
        Fact {
            id: Fact::id_of(words),
            kind: FactKind::Decision,
            text: text::one_line(words, FACT_CHARS),
            is_quote: false,
            about: None,
            source: self.turn.source.clone(),
        }
    }

    fn add(&mut self, fact: Fact) {
        if self.facts.iter().all(|known| known.id != fact.id) {
            self.facts.push(fact);
        }
    }
}

/// "Yes, run it" was for that moment. As a standing fact it would read as leave to do so again.
fn is_consent(answer: &str) -> bool {
    let first_word = answer.split(|character: char| !character.is_alphanumeric()).next();
    text::word_count(answer) <= LONGEST_CONSENT_WORDS
        && first_word.is_some_and(|word| CONSENTS.contains(&word.to_lowercase().as_str()))
}

/// Its title, or else its first line that says what will be done.
fn subject_of_plan(plan: &str) -> Option<String> {
    let mut is_in_background = false;
    for line in prose::lines(plan) {
        if line.shape == Shape::Heading {
            is_in_background = BACKGROUND_HEADINGS.contains(&line.text.to_lowercase().as_str());
        }
        let is_label =
            line.shape == Shape::Heading && text::word_count(&line.text) <= LONGEST_LABEL_WORDS;
        if !is_in_background && !is_label && line.shape != Shape::Inset {
            return Some(prose::without_bold(&line.text));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_is_known_by_what_it_will_do() {
        for (plan, subject) in [
            ("# Add partial refunds\n\n## Context\nSupport is annoyed.", "Add partial refunds"),
            (
                "# Plan\n\n## Context\nSupport is annoyed.\n\n## Proposed approach\n1. Add **rows**",
                "Add rows",
            ),
            ("```\ncode\n```\nAdd rows", "Add rows"),
        ] {
            assert_eq!(subject_of_plan(plan).as_deref(), Some(subject));
        }
    }

    #[test]
    fn a_short_yes_is_no_decision() {
        for (answer, expected) in [
            ("Yes (Recommended)", true),
            ("yes, run it", true),
            ("Yes, but only on the staging database", false),
            ("Redis", false),
        ] {
            assert_eq!(is_consent(answer), expected, "{answer}");
        }
    }
}
