//! Blocks read straight from disk: for when no sidecar runs, and for those that have ended.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::collisions::Editors;
use super::follower::{Follower, Scope};
use super::saved::Saved;
use super::tracker::{Signal, Tracker};
use crate::policy::Policy;
use crate::protocol::{Block, State};
use crate::providers::registry::Registration;
use crate::sources::{ENDED_KEPT, Search, Session, catalog};
use crate::store::{ROWS_KEPT_FOR, Store};
use crate::transcript::Location;
use crate::{clock, home};

#[derive(Clone, Copy, PartialEq)]
pub enum Listing {
    Live,
    /// Also the blocks that ended in the last week.
    WithEnded,
}

/// The blocks whose id is wanted, those that need the user first.
pub fn blocks(
    policy: &Policy,
    store: &Store,
    listing: Listing,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Block>> {
    let trackers = trackers(policy, store, listing, is_wanted)?;
    let views: Vec<Block> =
        trackers.iter().map(|tracker| tracker.view(clock::now(), policy)).collect();
    let mut editors = Editors::default();
    for view in &views {
        editors.update(None, view);
    }
    let mut blocks: Vec<Block> =
        views.into_iter().map(|view| editors.with_collisions(view)).collect();
    Block::sort_by_need(&mut blocks);
    Ok(blocks)
}

/// The transcript of a block that is live, or ended lately.
pub fn transcript_of(policy: &Policy, store: &Store, block: &str) -> Result<Option<Location>> {
    let found = trackers(policy, store, Listing::WithEnded, |id| id == block)?.pop();
    Ok(found.and_then(|tracker| tracker.spec().transcript.clone()))
}

/// What it takes to go on with a block's conversation.
pub struct PastSession {
    pub block: Block,
    /// The id that its CLI knows it by.
    pub session: String,
    /// The folder in which it began, which is where its CLI looks for it.
    pub folder: Option<PathBuf>,
    pub root: Option<PathBuf>,
}

/// The wanted blocks that hold a conversation. One may have stood open and unused for months.
pub fn past_sessions(
    policy: &Policy,
    store: &Store,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<PastSession>> {
    let trackers = trackers_within(ROWS_KEPT_FOR, policy, store, Listing::WithEnded, is_wanted)?;
    let past_of = |tracker: &Tracker| {
        let block = tracker.view(clock::now(), policy);
        let own = if tracker.spec().is_discovered() { None } else { tracker.session() };
        PastSession {
            session: own.unwrap_or(&block.id).to_owned(),
            folder: tracker.project_folder().or(block.cwd.as_deref()).map(Path::to_owned),
            root: tracker.spec().root.clone(),
            block,
        }
    };
    Ok(trackers.iter().map(past_of).filter(|past| past.block.last_activity.is_some()).collect())
}

fn trackers(
    policy: &Policy,
    store: &Store,
    listing: Listing,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Tracker>> {
    let stale_after = policy.settings.sweep.stale_after.0;
    let reach = if listing == Listing::WithEnded { ENDED_KEPT } else { stale_after };
    trackers_within(reach, policy, store, listing, is_wanted)
}

fn trackers_within(
    reach: Duration,
    policy: &Policy,
    store: &Store,
    listing: Listing,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Tracker>> {
    let settings = &policy.settings;
    let since = clock::now().checked_sub(reach).ok();
    let sessions = catalog::blocks(&Search { settings, store, since })?;

    let mut trackers = Vec::new();
    let mut taken_ids = HashSet::new();
    for session in &sessions {
        let spec = &session.spec;
        // A host's block is read even if it is not wanted, to learn which session it stands for.
        if (spec.is_discovered() && !is_wanted(&spec.id)) || !taken_ids.insert(spec.id.clone()) {
            continue;
        }
        let tracker = read(session, &sessions, policy, store)?;
        if spec.is_discovered() && tracker.project_folder().is_some_and(home::is_calls_folder) {
            continue;
        }
        taken_ids.extend(session_stood_for(&tracker, &sessions));
        if is_wanted(&spec.id) && (listing == Listing::WithEnded || tracker.state() != State::Ended)
        {
            trackers.push(tracker);
        }
    }
    Ok(trackers)
}

/// A session that a host shows is that host's block, and is not listed a second time. If it goes on
/// after its host has closed it, it is a block of its own again.
fn session_stood_for(tracker: &Tracker, sessions: &[Session]) -> Option<String> {
    if tracker.spec().is_discovered() {
        return None;
    }
    let id = tracker.session()?;
    let goes_on = || sessions.iter().any(|session| session.spec.id == id && session.is_running());
    if tracker.saved().life.is_closed && goes_on() { None } else { Some(id.to_owned()) }
}

fn read(session: &Session, all: &[Session], policy: &Policy, store: &Store) -> Result<Tracker> {
    let mut tracker = Tracker::resuming(Saved::load(session.spec.clone(), store, clock::now())?);
    let read = Follower::default().read(tracker.saved(), Scope::Everything, store, policy);
    tracker.absorb(read, policy);
    if let Some(registration) = registration_of(session, all) {
        tracker.signal(Signal::Registered(Box::new(registration)), clock::now());
    }
    tracker.settle(clock::now(), policy);
    Ok(tracker)
}

/// Only discovery reads the registries, so a host's block takes the entry of the session with its transcript.
fn registration_of(session: &Session, all: &[Session]) -> Option<Registration> {
    if session.registration.is_some() {
        return session.registration.clone();
    }
    if session.spec.is_discovered() {
        return None;
    }
    let own = session.spec.transcript.as_ref()?;
    let has_same_transcript = |other: &Session| {
        other.spec.transcript.as_ref().is_some_and(|theirs| theirs.has_same_name(own))
    };
    let twin = all.iter().find(|other| other.registration.is_some() && has_same_transcript(other));
    twin?.registration.clone()
}
