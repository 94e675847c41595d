//! What the model is shown of earlier turns, so that it can make sense of the one that it summarises.
//!
//! It is read from memory just before the call and never stored, so it holds nothing that was
//! forgotten or scrubbed while the job waited.

use std::collections::HashMap;

use anyhow::Result;

use super::job::Job;
use crate::memory::Memory;
use crate::memory::Owner;
use crate::memory::files::document::Document;
use crate::memory::files::plain::PlainRecord;
use crate::memory::index::terms::Tokenizer;
use crate::memory::index::{self, MemoryIndex, Scope, Snapshot};
use crate::memory::knowledge::dropped::Dropped;
use crate::memory::knowledge::{
    Fact, Gist, TurnFacts, TurnSource, Understood, Words, facts, strand,
};
use crate::policy::Policy;
use crate::redact::Redacted;
use crate::text;

const MOST_EARLIER_TURNS: usize = 20;
const MOST_STANDING_ITEMS: usize = 5;
const STANDING_ITEM_CHARS: usize = 200;
const REQUEST_CHARS: usize = 160;
/// The end of a response has the proposal or the question that the next request answers.
const RESPONSE_START_CHARS: usize = 60;
const RESPONSE_END_CHARS: usize = 340;

/// Each text may be empty.
#[derive(Default)]
pub struct Background {
    /// The first request, the goal so far, and what is open.
    pub session: Redacted,
    /// The facts that the turn may touch, each after its id.
    pub standing: Redacted,
    pub previous: Redacted,
    pub(super) fact_ids: Vec<String>,
    /// The turns that all of this comes from.
    pub(super) turn_ids: Vec<String>,
}

#[derive(Default)]
struct Earlier {
    first: Option<Gist>,
    /// Oldest first.
    latest: Vec<Gist>,
    facts: Vec<TurnFacts>,
}

impl Background {
    /// For the turn whose file is at `path`.
    pub(super) fn gather(memory: &Memory, policy: &Policy, path: &str, job: &Job) -> Result<Self> {
        let Some(turn) = index::read_turn(memory, path) else { return Ok(Self::default()) };
        let owner = Owner::of_path(path);
        let mut earlier = MemoryIndex::new(memory)
            .read(Scope::ProjectAsIndexed(owner.name()), |index| {
                Earlier::read(index, owner.name(), &turn.gist)
            })?;
        earlier.facts.retain(|stated| {
            stated.source.created < turn.gist.source.created
                && policy.may_remind_model_of(stated.provider.as_deref(), &job.table)
        });
        let is_there = |source: &TurnSource| {
            !policy.forgotten.contains(&source.id) && source.is_unchanged(memory)
        };
        earlier.latest.retain(|gist| is_there(&gist.source));
        earlier.first.take_if(|gist| !is_there(&gist.source));
        let dropped = Dropped::read(memory, owner.name());
        let standing = facts::standing(facts::reckon(earlier.facts, |fact| dropped.holds(fact)));
        let mut touched = touched_by(&turn, &job.shown_text(), standing);
        touched.retain(|fact| is_there(&fact.source));

        let mut background = Self::default();
        background.add_session(memory, earlier.first.as_ref(), &earlier.latest);
        background.add_standing(memory, &touched);
        if let Some(previous) = earlier.latest.last() {
            background.add_previous(memory, previous)?;
        }
        background.turn_ids.sort_unstable();
        background.turn_ids.dedup();
        Ok(background)
    }

    /// Whether it holds words of a turn that has been forgotten since.
    pub fn is_withdrawn(&self, policy: &Policy) -> bool {
        self.turn_ids.iter().any(|id| policy.forgotten.contains(id))
    }

    fn add_session(&mut self, memory: &Memory, first: Option<&Gist>, latest: &[Gist]) {
        let mut lines = Vec::new();
        let previous_id = latest.last().map(|previous| &previous.source.id);
        if let Some(first) = first.filter(|first| Some(&first.source.id) != previous_id) {
            lines.push(format!("First request: {}", text::clip(&first.request, REQUEST_CHARS)));
            self.turn_ids.push(first.source.id.clone());
        }
        if let Some((turn, goal)) =
            latest.iter().rev().find_map(|turn| Some((turn, turn.goal.as_ref()?)))
        {
            lines.push(format!("Goal: {goal}"));
            self.turn_ids.push(turn.source.id.clone());
        }
        for point in strand::whole_session(latest).map(|strand| strand.open).unwrap_or_default() {
            lines.push(format!("Open: {}", point.text));
            self.turn_ids.push(point.turn);
        }
        self.session = memory.redactor().redact(&lines.join("\n"));
    }

    fn add_standing(&mut self, memory: &Memory, touched: &[Fact]) {
        let mut lines = Vec::new();
        for fact in touched {
            lines.push(format!("{}: {}", fact.id, text::clip(&fact.worded(), STANDING_ITEM_CHARS)));
            self.fact_ids.push(fact.id.clone());
            self.turn_ids.push(fact.source.id.clone());
        }
        self.standing = memory.redactor().redact(&lines.join("\n"));
    }

    fn add_previous(&mut self, memory: &Memory, previous: &Gist) -> Result<()> {
        let content = memory.redactor().redact(&memory.text(&previous.source.path)?);
        let response =
            text::one_line(&PlainRecord::of(&Document::parse(&content)).response, content.len());
        let request = text::clip(&previous.request, REQUEST_CHARS);
        let response = text::clip_middle(&response, RESPONSE_START_CHARS, RESPONSE_END_CHARS);
        self.previous =
            memory.redactor().redact(&format!("Developer: {request}\nAgent: {response}"));
        self.turn_ids.push(previous.source.id.clone());
        Ok(())
    }
}

impl Earlier {
    fn read(index: &Snapshot, project: &str, turn: &Gist) -> Result<Self> {
        let Some(knowledge) = index.knowledge(project)? else { return Ok(Self::default()) };
        let mut earlier = Self { facts: knowledge.all_facts()?, ..Self::default() };
        if let Some(session) = &turn.session {
            let created = turn.source.created;
            earlier.latest =
                knowledge.gists_of_session(session, Some(created), MOST_EARLIER_TURNS)?;
            earlier.first =
                knowledge.first_gist_of(session)?.filter(|first| first.source.created < created);
        }
        Ok(earlier)
    }
}

/// Those that share the rarest words with the turn. `standing` is newest first.
fn touched_by(turn: &Understood, shown: &str, standing: Vec<Fact>) -> Vec<Fact> {
    let mut tokenizer = Tokenizer::new();
    let own_words = Words::of(shown, &mut tokenizer);
    let words: Vec<Words> =
        standing.iter().map(|fact| Words::of(&fact.worded(), &mut tokenizer)).collect();
    let mut facts_with_word: HashMap<&String, f64> = HashMap::new();
    for word in words.iter().flat_map(|words| words.shared_with(&own_words)) {
        *facts_with_word.entry(word).or_default() += 1.0;
    }
    let likeness = |words: &Words| {
        words.shared_with(&own_words).fold(0.0, |sum, word| sum + 1.0 / facts_with_word[word])
    };
    let mut scored: Vec<(f64, Fact)> = words.iter().map(likeness).zip(standing).collect();
    // "Use yarn from now on" shares no word with the rule that it reverses, so the newest fill in.
    let settles_something = !turn.facts.facts.is_empty() || !turn.gist.limits.is_empty();
    scored.retain(|(likeness, _)| settles_something || *likeness > 0.0);
    scored.sort_by(|(left, _), (right, _)| right.total_cmp(left));
    scored.into_iter().take(MOST_STANDING_ITEMS).map(|(_, fact)| fact).collect()
}
