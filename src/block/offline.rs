//! Blocks read straight from disk: for when no sidecar runs, and for those that have ended.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::follow::{Follower, Scope};
use super::saved::Saved;
use super::tracker::Tracker;
use crate::clock;
use crate::protocol::{Block, Collision, State};
use crate::providers::registry::Registration;
use crate::settings::Settings;
use crate::sources::{ENDED_KEPT, Spec};
use crate::sources::{Search, catalog};
use crate::store::Store;
use crate::transcript::Location;

/// The blocks whose id is `wanted`, in rank order. With `all`, also those that ended in the last week.
pub fn blocks(
    settings: &crate::policy::Policy,
    store: &Store,
    all: bool,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Block>> {
    let mut blocks: Vec<Block> = trackers(settings, store, all, wanted)?
        .iter()
        .map(|tracker| tracker.block(clock::now(), settings))
        .collect();
    let collisions: Vec<_> =
        blocks.iter().map(|block| collisions_of(block, blocks.iter())).collect();
    blocks.iter_mut().zip(collisions).for_each(|(block, collisions)| block.collisions = collisions);
    sort(&mut blocks);
    Ok(blocks)
}

pub fn trackers(
    settings: &crate::policy::Policy,
    store: &Store,
    all: bool,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Tracker>> {
    let now = clock::now();
    let ago = |span: Duration| now.checked_sub(span).unwrap_or_default();
    let since = Some(ago(if all { ENDED_KEPT } else { settings.sweep.stale_after.0 }));
    let sessions = catalog::blocks(&Search { settings, store, since })?;
    let mut trackers = Vec::new();
    let mut taken = HashSet::new();
    for session in &sessions {
        let spec = &session.spec;
        if (spec.is_discovered() && !wanted(&spec.id)) || !taken.insert(spec.id.clone()) {
            continue;
        }
        let registration = session.registration.clone().or_else(|| {
            let own = spec.transcript.as_ref()?;
            sessions
                .iter()
                .filter(|other| {
                    other.spec.transcript.as_ref().is_some_and(|theirs| theirs.has_same_name(own))
                })
                .find_map(|other| other.registration.clone())
        });
        let tracker = read(spec.clone(), registration, settings, store)?;
        let shown = tracker.conversation().context.session.clone();
        taken.extend(shown.filter(|shown| {
            !spec.is_discovered()
                && (!tracker.saved.closed
                    || !sessions.iter().any(|other| other.spec.id == *shown && other.is_running()))
        }));
        trackers.push(tracker);
    }
    trackers
        .retain(|tracker| wanted(&tracker.spec().id) && (all || tracker.state() != State::Ended));
    Ok(trackers)
}

/// The transcript of a block that is live, or ended lately.
pub fn transcript_of(
    policy: &crate::policy::Policy,
    store: &Store,
    block: &str,
) -> Result<Option<Location>> {
    Ok(trackers(policy, store, true, |id| id == block)?
        .pop()
        .and_then(|tracker| tracker.saved.spec.transcript))
}

fn read(
    spec: Spec,
    registration: Option<Registration>,
    settings: &crate::policy::Policy,
    store: &Store,
) -> Result<Tracker> {
    let mut tracker = Tracker::load(spec, store)?;
    tracker.absorb(Tracker::fetch(
        &tracker.saved,
        &mut Follower::default(),
        Scope::Everything,
        store,
        settings,
    ));
    if let Some(registration) = registration {
        tracker.register(registration, clock::now());
    }
    tracker.settle(clock::now(), settings);
    Ok(tracker)
}

pub fn sort(blocks: &mut [Block]) {
    Block::sort_by_need(blocks);
}

/// The files that `block` and another live block have both edited lately. Worktrees have different paths.
pub fn collisions_of<'a>(block: &Block, blocks: impl Iterator<Item = &'a Block>) -> Vec<Collision> {
    if block.editing.is_empty() || block.state == State::Ended {
        return Vec::new();
    }
    let mut collisions = Vec::new();
    for other in blocks.filter(|other| other.id != block.id && other.state != State::Ended) {
        let shared = other.editing.iter().filter(|path| block.editing.contains(path));
        collisions
            .extend(shared.map(|path| Collision { block: other.id.clone(), path: path.clone() }));
    }
    collisions.sort_by(|a, b| (&a.block, &a.path).cmp(&(&b.block, &b.path)));
    collisions
}

/// The one id that is `query`, else that starts with it.
pub fn pick<'a>(query: &str, ids: impl Iterator<Item = &'a str>) -> Result<Option<&'a str>> {
    let mut matching: Vec<&str> =
        ids.filter(|id| !query.is_empty() && id.starts_with(query)).collect();
    matching.sort_unstable();
    match matching[..] {
        [first, second, ..] if first != query => {
            anyhow::bail!("`{query}` could be {first} or {second}; give more of the id")
        }
        _ => Ok(matching.first().copied()),
    }
}
