//! Blocks read straight from disk: for when no sidecar runs, and for those that have ended.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::ENDED_KEPT;
use super::follow::{Follower, Scope};
use super::saved::{Saved, Spec};
use super::tracker::Tracker;
use crate::clock;
use crate::protocol::{Block, Collision, State};
use crate::providers::claude::registry::Registration;
use crate::settings::Settings;
use crate::sources::agentmux::stores::{self as agentmux, Stores};
use crate::sources::folders::discovery::{self, Survey};
use crate::sources::folders::holders::Holders;
use crate::store::Store;
use crate::transcript::Location;

/// The blocks whose id is `wanted`, in rank order. With `all`, also those that ended in the last week.
pub fn blocks(
    settings: &Settings,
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
    settings: &Settings,
    store: &Store,
    all: bool,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Tracker>> {
    let now = clock::now();
    let ago = |span: Duration| now.checked_sub(span).unwrap_or_default();
    let roots = discovery::roots(settings, &store.learned_roots()?);
    let mut survey = Survey::of_registries(&roots);
    for root in &roots {
        survey.scan(root, ago(if all { ENDED_KEPT } else { settings.sweep.stale_after.0 }));
    }
    let mut holders = Holders::default();
    holders.look(&roots);
    holders.add_to(&mut survey, &roots);
    let hosted = store
        .kept_blocks::<Saved>(ago(ENDED_KEPT))?
        .into_iter()
        .filter(|saved| !saved.closed || saved.spec.transcript.is_some())
        .map(|saved| saved.spec);
    let of_mux = agentmux::roots(settings)
        .into_iter()
        .flat_map(|root| Stores::under(&root).blocks().0)
        .map(Spec::of_mux_block);
    let mut trackers = Vec::new();
    let mut taken = HashSet::new();
    for spec in hosted.chain(of_mux) {
        taken.insert(spec.id.clone());
        let file = spec.transcript.as_ref().and_then(Location::file).and_then(Path::file_name);
        let registration = survey
            .sightings
            .values()
            .find(|found| file.is_some() && found.path.as_deref().and_then(Path::file_name) == file)
            .and_then(|found| found.registration.clone());
        let tracker = read(spec, registration, settings, store)?;
        let session = tracker.conversation().context.session.clone();
        // A session that goes on after its host has closed it is a block of its own again.
        taken.extend(session.filter(|session| {
            !tracker.saved.closed
                || !survey.sightings.get(session).is_some_and(|found| found.is_running())
        }));
        trackers.push(tracker);
    }
    for sighting in survey.sightings.into_values().filter(|found| {
        (found.stat.is_some() || found.is_running())
            && !taken.contains(&found.session)
            && wanted(&found.session)
    }) {
        trackers.push(read(Spec::of_sighting(&sighting), sighting.registration, settings, store)?);
    }
    trackers
        .retain(|tracker| wanted(&tracker.spec().id) && (all || tracker.state() != State::Ended));
    Ok(trackers)
}

fn read(
    spec: Spec,
    registration: Option<Registration>,
    settings: &Settings,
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

/// Hosts' transcripts, and those that changed at or after `since`; each with whether nothing writes to it any more.
pub fn transcripts_since(
    since: Timestamp,
    settings: &Settings,
    store: &Store,
) -> Result<Vec<(Spec, bool)>> {
    let mut found = Vec::new();
    for saved in store.hosted_blocks::<Saved>(since.max(Timestamp::UNIX_EPOCH))? {
        found.extend(
            saved.earlier.into_iter().map(|spec| (spec, true)).chain([(saved.spec, saved.closed)]),
        );
    }
    found.retain(|(spec, _)| {
        spec.transcript.as_ref().and_then(Location::file).is_some_and(Path::exists)
    });
    let hosted: HashSet<String> =
        found.iter().filter_map(|(spec, _)| Some(spec.transcript.as_ref()?.key())).collect();
    let roots = discovery::roots(settings, &store.learned_roots()?);
    let mut survey = Survey::of_registries(&roots);
    // A file's time can lag a little behind its last record's.
    roots.iter().for_each(|root| {
        survey.scan(root, since.checked_sub(Duration::from_secs(2)).unwrap_or(since))
    });
    for sighting in survey.sightings.values() {
        let (spec, Some(stat)) = (Spec::of_sighting(sighting), sighting.stat) else { continue };
        if hosted.is_empty()
            || !spec.transcript.as_ref().is_some_and(|location| hosted.contains(&location.key()))
        {
            let is_over = !sighting.is_running()
                && clock::elapsed(stat.modified, clock::now()) >= settings.sweep.stale_after.0;
            found.extend(sighting.older.iter().map(|path| {
                (Spec { transcript: Some(Location::File(path.clone())), ..spec.clone() }, true)
            }));
            found.push((spec, is_over));
        }
    }
    // A fork copies turns, which should be filed under the session that had them first.
    found.sort_by_cached_key(|(spec, _)| {
        spec.transcript
            .as_ref()
            .and_then(|location| location.file()?.metadata().ok()?.created().ok())
    });
    Ok(found)
}

/// Every agent's zones in AgentMux's stores.
pub fn mux_zones(settings: &Settings) -> Vec<Spec> {
    let agents =
        agentmux::roots(settings).into_iter().flat_map(|root| Stores::under(&root).agents().0);
    agents
        .flat_map(|(agent, zones)| {
            zones.into_iter().rev().map(move |zone| Spec::of_mux_zone(&agent, zone))
        })
        .collect()
}

pub fn sort(blocks: &mut [Block]) {
    blocks.sort_by(|a, b| a.rank().cmp(&b.rank()));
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
