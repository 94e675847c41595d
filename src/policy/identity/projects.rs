//! Looks up and keeps the ids of projects.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::recognition::{self, Known, Recognised};
use super::shared::{Claim, Shared};
use super::sighting::{self, Sighting, Sightings};
use crate::home::{Home, PROJECTS_FOLDER};
use crate::policy::project;

/// How long git may walk a history while a hook or a block's state waits, and while nothing does.
const WHILE_AWAITED: Duration = Duration::from_millis(300);
const AT_LEISURE: Duration = Duration::from_secs(10);

/// It reads its files at each question, so it is never out of date. The default knows only places.
#[derive(Clone, Default)]
pub struct Projects {
    files: Option<Files>,
}

#[derive(Clone)]
struct Files {
    sightings: Sightings,
    shared: Shared,
}

/// Whether it may be noted that a folder was seen.
#[derive(Clone, Copy, PartialEq)]
pub enum Trace {
    Kept,
    None,
}

impl Projects {
    pub fn of(home: &Home) -> Self {
        let sightings = Sightings { folder: home.sightings() };
        Self { files: Some(Files { sightings, shared: Shared { memory: home.memory() } }) }
    }

    /// The id that a project goes by now, which is another if it has been merged.
    pub fn current_id(&self, id: &str) -> String {
        self.files.as_ref().map_or_else(|| id.to_owned(), |files| files.shared.current_id(id))
    }

    /// `place` is git's common directory, or a folder that is in no repository.
    pub fn id_at(&self, place: &Path, trace: Trace) -> String {
        let id = self.files.as_ref().and_then(|files| files.id_at(place, trace));
        self.current_id(&id.unwrap_or_else(|| project::id_by_place(place)))
    }

    /// A history may have been rewritten with no sign but its first commit.
    pub fn look_at_all_again(&self) -> Result<()> {
        self.files.as_ref().map_or(Ok(()), |files| files.review(|_| true))
    }

    /// Looks at the folders that have changed, and notes which projects have turned out to be one.
    /// Returns the id that each merged one has now.
    pub fn merge_kin(&self) -> Result<BTreeMap<String, String>> {
        let Some(files) = &self.files else { return Ok(BTreeMap::new()) };
        files.review(|seen| seen.root().is_none() || seen.is_outdated())?;
        let known = files.known();
        for claim in known.sightings.iter().filter_map(recognition::claim_of) {
            for other in known.kin_of(&claim.lineage) {
                files.merge(&claim.project, &other)?;
            }
        }
        let ids = files.shared.merged_ids().into_iter().map(|id| (self.current_id(&id), id));
        Ok(ids.filter(|(new, old)| new != old).map(|(new, old)| (old, new)).collect())
    }

    /// Says in the memory folder which repositories the projects that have memory are.
    pub fn publish(&self) -> Result<()> {
        let Some(files) = &self.files else { return Ok(()) };
        for claim in files.known().sightings.iter().filter_map(recognition::claim_of) {
            let claim = Claim { project: self.current_id(&claim.project), ..claim };
            if files.has_memory(&claim.project) {
                files.shared.add_claim(&claim)?;
            }
        }
        Ok(())
    }

    /// Two machines may have unrelated repositories at one path, and so under one id. Given the
    /// files that are about to arrive, this has `move_memory` take ours to a new id first.
    pub fn make_way_for<'a>(
        &self,
        synced_paths: impl Iterator<Item = &'a str>,
        arriving_paths: impl Iterator<Item = &'a str>,
        mut move_memory: impl FnMut(&str, &str) -> Result<()>,
    ) -> Result<()> {
        let Some(files) = &self.files else { return Ok(()) };
        let theirs: Vec<Claim> = arriving_paths.filter_map(Claim::in_path).collect();
        let mut shared = files.shared.claims();
        shared.extend(synced_paths.filter_map(Claim::in_path));
        let mut ours: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for (file, sighting) in files.sightings.all() {
            ours.entry(self.current_id(&sighting.project)).or_default().push((file, sighting));
        }
        for (id, sightings) in ours {
            let is_shared_already = theirs.iter().any(|it| it.project == id && shared.contains(it));
            let is_anothers = sightings.iter().all(|(_, sighting)| {
                let lineage = sighting.lineage.as_ref();
                lineage.is_some_and(|lineage| recognition::is_disproved(&id, lineage, &theirs))
            });
            if is_shared_already || !is_anothers {
                continue;
            }
            let new_id = recognition::unusual_id(&sightings[0].1);
            move_memory(&id, &new_id)?;
            files.shared.give_up_id(&id, &new_id)?;
            for (file, sighting) in sightings {
                sighting::write(&file, &Sighting { project: new_id.clone(), ..sighting })?;
            }
        }
        Ok(())
    }
}

impl Files {
    fn id_at(&self, place: &Path, trace: Trace) -> Option<String> {
        if !place.is_dir() {
            let in_repository =
                place.ancestors().find_map(|folder| self.sightings.at(&folder.join(".git")));
            return Some(in_repository.or_else(|| self.sightings.at(place))?.project);
        }
        let earlier = self.sightings.at(place);
        let seen = match &earlier {
            Some(earlier) if earlier.is_in_place() && !earlier.is_outdated() => {
                return Some(earlier.project.clone());
            }
            Some(earlier) if earlier.is_in_place() => self.look_again(earlier, WHILE_AWAITED),
            _ => self.recognise(Sighting::look(place, None, WHILE_AWAITED)),
        };
        if trace == Trace::Kept
            && let Err(error) = self.keep(&seen, earlier)
        {
            tracing::debug!("a project would not be known after a move: {error:#}");
        }
        Some(seen.project)
    }

    fn keep(&self, seen: &Sighting, earlier: Option<Sighting>) -> Result<()> {
        match earlier {
            Some(earlier) if !earlier.is_in_place() && earlier.project != seen.project => {
                self.sightings.set_aside(&earlier)?;
            }
            // Later clones of a template must not be taken for what was once made of it.
            Some(Sighting { lineage: Some(was), .. }) if was.origin() != seen.origin() => {
                self.shared.withdraw(&was);
            }
            _ => {}
        }
        sighting::write(&self.sightings.file_for(&seen.place), seen)
    }

    fn recognise(&self, seen: Sighting) -> Sighting {
        let mut known = self.known();
        // Another process may have noted this very folder a moment ago.
        known.sightings.retain(|other| other.place != seen.place || !other.is_in_place());
        match known.recognise(&seen, |id| self.has_memory(id)) {
            Recognised::CloneOf { project } => Sighting { project, has_joined: true, ..seen },
            Recognised::Again { project } | Recognised::New { project } => {
                Sighting { project, ..seen }
            }
        }
    }

    fn look_again(&self, earlier: &Sighting, patience: Duration) -> Sighting {
        // With no node to go by, another repository may have taken the place.
        let known_root = earlier.node.and(earlier.root().cloned());
        let seen = Sighting::look(&earlier.place, known_root, patience);
        // A clone of a template becomes a project of its own by being given another origin.
        if earlier.has_joined && earlier.origin() != seen.origin() {
            return self.recognise(seen);
        }
        if earlier.node.is_none()
            && earlier.root().zip(seen.root()).is_some_and(|(was, is)| was != is)
        {
            return Sighting { project: recognition::unusual_id(&seen), ..seen };
        }
        Sighting { project: earlier.project.clone(), has_joined: earlier.has_joined, ..seen }
    }

    fn review(&self, is_due: impl Fn(&Sighting) -> bool) -> Result<()> {
        for (file, earlier) in self.sightings.all() {
            if !earlier.is_in_place() {
                if !self.has_memory(&self.shared.current_id(&earlier.project)) {
                    // Another process may have been quicker.
                    let _ = std::fs::remove_file(file);
                }
            } else if earlier.lineage.is_some() && is_due(&earlier) {
                let seen = self.look_again(&earlier, AT_LEISURE);
                if seen != earlier {
                    self.keep(&seen, Some(earlier))?;
                }
            }
        }
        Ok(())
    }

    /// One that has no memory gives way. Otherwise the lesser id stays, so that machines agree.
    fn merge(&self, one: &str, other: &str) -> Result<()> {
        let mut ids = [one, other].map(|id| self.shared.current_id(id));
        ids.sort_by_key(|id| (!self.has_memory(id), id.clone()));
        let [staying, giving_way] = ids;
        if staying == giving_way || !self.has_memory(&staying) {
            return Ok(());
        }
        self.shared.add_merger(&giving_way, &staying)
    }

    fn known(&self) -> Known {
        let sightings = self.sightings.all().into_iter().map(|(_, sighting)| sighting).collect();
        Known { sightings, claims: self.shared.claims() }
    }

    fn has_memory(&self, id: &str) -> bool {
        self.shared.memory.join(PROJECTS_FOLDER).join(id).is_dir()
    }
}
