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
use crate::memory::files::sections::{DECISIONS, PREFERENCES, REPLACES_FIELD, SummaryText};
use crate::text;

const FACT_CHARS: usize = 320;
const ABOUT_CHARS: usize = 120;
const MOST_FACTS_OF_TURN: usize = 12;
/// "No" and "stop" refuse a call, and correct nothing.
const FEWEST_CORRECTION_WORDS: usize = 2;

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
        let provider = self.document.get("provider").map(str::to_owned);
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
        let is_rule = wishes::has_rule(&typed) || self.summary_quotes(&typed);
        let kind = match remark.kind {
            RemarkKind::Answer if !words.is_empty() => FactKind::Answer,
            RemarkKind::Refusal if is_rule => FactKind::Preference,
            RemarkKind::Refusal if text::word_count(&words) >= FEWEST_CORRECTION_WORDS => {
                FactKind::Correction
            }
            _ => return,
        };
        let mut fact = self.quote(kind, &words);
        if kind == FactKind::Answer {
            fact.id = Fact::id_of(&format!("{} {words}", remark.about));
        }
        if !remark.about.is_empty() {
            fact.about = Some(text::one_line(&remark.about, ABOUT_CHARS));
        }
        self.add(fact);
    }

    fn summary_quotes(&self, typed: &TypedWords) -> bool {
        let quotations = prose::items(self.turn.summary.under(PREFERENCES));
        quotations.iter().any(|quotation| !typed.quoted_by(quotation).is_empty())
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

/// Its first line that is more than a heading such as "Plan".
fn subject_of_plan(plan: &str) -> Option<String> {
    let lines = prose::lines(plan);
    let is_telling = |line: &&Line| {
        line.shape != Shape::Inset
            && (line.shape != Shape::Heading || text::word_count(&line.text) > 1)
    };
    Some(prose::without_bold(&lines.iter().find(is_telling)?.text))
}
