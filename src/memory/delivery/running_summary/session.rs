//! Puts together a session's turns, from memory and from its transcript, and summarises them.

use anyhow::Result;

use super::tail::{self, MOST_TURNS, Tail};
use super::wording::{self, SUMMARY_CHARS};
use crate::memory::Memory;
use crate::memory::files::document::Document;
use crate::memory::index::MemoryIndex;
use crate::memory::search::browse;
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
    /// The ids of the turns that were taken back. Their files may not say so yet.
    pub rewound: Vec<String>,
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
    let mut turns = match tail.session.as_deref().or(request.session) {
        Some(session) => recorded_turns(memory, request.project, session)?,
        None => Vec::new(),
    };
    if let Some(in_progress) = &tail.in_progress {
        turns.retain(|turn| id_of(turn) != id_of(in_progress));
    }
    // A turn's file goes before the transcript, since it may have a summary or the user's edits.
    for turn in tail.finished {
        let is_listed = turns.iter().any(|listed| id_of(listed) == id_of(&turn));
        if !is_listed {
            turns.push(turn);
        }
    }
    turns.retain(|turn| !tail.undone.iter().any(|id| id == id_of(turn)));
    turns.sort_by(|left, right| left.get("created").cmp(&right.get("created")));
    if turns.is_empty() && tail.in_progress.is_none() {
        return Ok(RunningSummary { text: None, rewound: tail.undone });
    }
    let summary = wording::summary(&turns, tail.in_progress.as_ref());
    let text = policy.redactor.redact(&summary).clip(SUMMARY_CHARS);
    Ok(RunningSummary { text: Some(text), rewound: tail.undone })
}

/// The first turn, which holds the goal, and the newest ones.
fn recorded_turns(memory: &Memory, project: &str, session: &str) -> Result<Vec<Document>> {
    let mut entries = browse::turns_in(&MemoryIndex::new(memory), project, session)?;
    // The index also gives the sessions whose ids only begin with this one.
    entries.retain(|entry| entry.session.as_deref() == Some(session) && !entry.rewound);
    if entries.len() > MOST_TURNS {
        entries.drain(1..entries.len() - MOST_TURNS);
    }
    let mut turns = Vec::new();
    for entry in &entries {
        if let Ok(content) = memory.text(entry.relative_path()) {
            turns.push(Document::parse(&memory.redactor().redact(&content)));
        }
    }
    Ok(turns)
}

fn id_of(turn: &Document) -> &str {
    turn.get("id").unwrap_or_default()
}
