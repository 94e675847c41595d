//! Puts together a session's turns, from memory and from its transcript, and summarises them.

use anyhow::Result;

use super::tail::{self, MOST_TURNS, Tail};
use super::wording::{self, InProgress, SUMMARY_CHARS};
use crate::memory::Memory;
use crate::memory::files::document::Document;
use crate::memory::index::{MemoryIndex, Scope, Snapshot};
use crate::memory::knowledge::dropped::Dropped;
use crate::memory::knowledge::{self, Gist, TurnFacts, TurnSource, Understood, facts};
use crate::policy::Policy;
use crate::redact::Redacted;
use crate::sources::reading;
use crate::store::Store;
use crate::transcript::Location;

pub struct SummaryRequest<'a> {
    pub project: &'a str,
    /// The session's id, in case its transcript does not give one.
    pub session: Option<&'a str>,
    pub transcript: Option<&'a Location>,
}

#[derive(Default)]
pub struct RunningSummary {
    /// `None` if the conversation has nothing in it yet.
    pub text: Option<Redacted>,
    /// The turns that it tells of, and those that were taken back, whose files may not say so yet.
    pub turn_ids: Vec<String>,
}

#[derive(Default)]
struct Recorded {
    /// Of the session, oldest first.
    turns: Vec<Gist>,
    /// Of the whole project, since another session may have reversed one of this one's.
    facts: Vec<TurnFacts>,
}

pub fn of_session(
    memory: &Memory,
    store: &Store,
    policy: &Policy,
    request: &SummaryRequest,
) -> Result<RunningSummary> {
    let tail = match reading::open_if_there(request.transcript)? {
        Some(transcript) => tail::read(&transcript, store, policy, request.project)?,
        None => Tail::default(),
    };
    let Recorded { mut turns, facts: mut stated } =
        match tail.session.as_deref().or(request.session) {
            Some(session) => recorded(memory, request.project, session)?,
            None => Recorded::default(),
        };
    // A turn's file goes before the transcript, since it may have a summary or the user's edits.
    for record in &tail.finished {
        if turns.iter().all(|listed| record.get("id") != Some(&listed.source.id)) {
            let Understood { gist, facts } = understand(record);
            turns.push(gist);
            stated.push(facts);
        }
    }
    let mut in_progress = None;
    if let Some(record) = &tail.in_progress {
        let Understood { gist, facts } = understand(record);
        turns.retain(|turn| turn.source.id != gist.source.id);
        turns.push(Gist { cut_short: None, ..gist });
        stated.push(facts);
        in_progress = Some(InProgress::of(record));
    }
    turns.retain(|turn| !tail.undone.contains(&turn.source.id));
    stated.retain(|turn| !tail.undone.contains(&turn.source.id));
    turns.sort_by_key(|turn| turn.source.created);
    if turns.is_empty() {
        return Ok(RunningSummary { text: None, turn_ids: tail.undone });
    }

    let mut turn_ids: Vec<String> = turns.iter().map(|turn| turn.source.id.clone()).collect();
    let dropped = Dropped::read(memory, request.project);
    let mut standing = facts::standing(facts::reckon(stated, |fact| dropped.holds(fact)));
    standing.retain(|fact| turn_ids.contains(&fact.source.id));
    let summary = wording::summary(&turns, &standing, in_progress.as_ref());
    turn_ids.extend(tail.undone);
    Ok(RunningSummary {
        text: Some(policy.redactor.redact(&summary).clip(SUMMARY_CHARS)),
        turn_ids,
    })
}

fn understand(record: &Document) -> Understood {
    let source = TurnSource {
        id: record.get("id").unwrap_or_default().to_owned(),
        created: record.get("created").and_then(|time| time.parse().ok()).unwrap_or_default(),
        ..TurnSource::default()
    };
    knowledge::understand(record, source)
}

/// It checks no other file first, so it is quick enough for a hook.
fn recorded(memory: &Memory, project: &str, session: &str) -> Result<Recorded> {
    let read = |index: &Snapshot| {
        let Some(knowledge) = index.knowledge(project)? else { return Ok(Recorded::default()) };
        Ok(Recorded {
            turns: knowledge.gists_of_session(session, None, MOST_TURNS)?,
            facts: knowledge.all_facts()?,
        })
    };
    let index = MemoryIndex::new(memory);
    let as_indexed = index.read(Scope::ProjectAsIndexed(project), read)?;
    if as_indexed.turns.iter().all(|turn| turn.source.is_unchanged(memory)) {
        return Ok(as_indexed);
    }
    index.read(Scope::Project(project), read)
}
