//! Decides which project a folder is, the first time that it is seen where it is.

use std::collections::BTreeSet;

use super::lineage::{Kinship, Lineage};
use super::shared::Claim;
use super::sighting::Sighting;
use crate::policy::project;

/// All that is known of the projects so far.
pub struct Known {
    pub sightings: Vec<Sighting>,
    /// Those in the memory folder.
    pub claims: Vec<Claim>,
}

#[derive(Debug, PartialEq)]
pub enum Recognised {
    /// It was renamed or moved, or was put back where it was.
    Again {
        project: String,
    },
    CloneOf {
        project: String,
    },
    New {
        project: String,
    },
}

impl Known {
    /// `has_memory` says whether anything is filed under an id.
    pub fn recognise(&self, seen: &Sighting, has_memory: impl Fn(&str) -> bool) -> Recognised {
        if let Some(earlier) = self.before_move(seen).or_else(|| self.before_replacement(seen)) {
            return Recognised::Again { project: earlier.project.clone() };
        }
        let usual_id = project::id_by_place(&seen.place);
        let is_free = !self.is_anothers(&usual_id, seen);
        // What version 0.1 filed under it must stay in view until the two are merged.
        if is_free && has_memory(&usual_id) {
            return Recognised::New { project: usual_id };
        }
        if let Some(folder) = self.before_repository(seen).filter(|it| has_memory(&it.project)) {
            return Recognised::Again { project: folder.project.clone() };
        }
        if let Some(lineage) = &seen.lineage
            && let Some(project) = self.kin_of(lineage).pop_first()
        {
            return Recognised::CloneOf { project };
        }
        Recognised::New { project: if is_free { usual_id } else { unusual_id(seen) } }
    }

    /// The projects of which this is a clone.
    pub fn kin_of(&self, lineage: &Lineage) -> BTreeSet<String> {
        let claims = self.every_claim();
        let is_kin = |other: &Lineage| match lineage.kinship(other) {
            Kinship::Certain => true,
            Kinship::Likely => !is_ambiguous(lineage, &claims) && !is_ambiguous(other, &claims),
            Kinship::Unknown | Kinship::Unrelated => false,
        };
        let kin = claims.iter().filter(|claim| is_kin(&claim.lineage));
        kin.map(|claim| claim.project.clone()).collect()
    }

    fn every_claim(&self) -> Vec<Claim> {
        self.sightings.iter().filter_map(claim_of).chain(self.claims.iter().cloned()).collect()
    }

    fn before_move(&self, seen: &Sighting) -> Option<&Sighting> {
        self.sightings.iter().find(|earlier| {
            let is_same_node = seen.node.is_some() && earlier.node == seen.node;
            let is_exact_copy = seen.made_at.is_some()
                && seen.root().is_some()
                && (earlier.made_at, earlier.root()) == (seen.made_at, seen.root());
            // A copy whose original is still there may be the start of something else.
            (is_same_node || is_exact_copy) && !earlier.is_in_place()
        })
    }

    /// A backup was restored, a container was made again, or it was cloned afresh.
    fn before_replacement(&self, seen: &Sighting) -> Option<&Sighting> {
        let has_moved_away = |earlier: &Sighting| {
            let is_it = |other: &Sighting| other.node.is_some() && other.node == earlier.node;
            self.sightings.iter().any(|other| other.place != earlier.place && is_it(other))
        };
        self.sightings.iter().filter(|earlier| earlier.place == seen.place).find(|earlier| {
            match (&earlier.lineage, &seen.lineage) {
                (Some(was), Some(is)) if was.root.is_some() || was.origin().is_some() => {
                    matches!(was.kinship(is), Kinship::Certain | Kinship::Likely)
                }
                _ => !has_moved_away(earlier),
            }
        })
    }

    /// The plain folder in which this, its first repository, has been made.
    fn before_repository(&self, seen: &Sighting) -> Option<&Sighting> {
        let checkout = project::known_as(&seen.place);
        if checkout == seen.place || self.sightings.iter().any(|other| other.place == seen.place) {
            return None;
        }
        self.sightings.iter().find(|earlier| earlier.place == checkout && earlier.is_in_place())
    }

    fn is_anothers(&self, id: &str, seen: &Sighting) -> bool {
        self.sightings.iter().any(|other| other.project == id)
            || seen.lineage.as_ref().is_some_and(|lineage| is_disproved(id, lineage, &self.claims))
    }
}

pub fn claim_of(sighting: &Sighting) -> Option<Claim> {
    Some(Claim { project: sighting.project.clone(), lineage: sighting.lineage.clone()? })
}

/// Whether `claims` show that the project `id` is some other repository.
pub fn is_disproved(id: &str, lineage: &Lineage, claims: &[Claim]) -> bool {
    let mut on_id = claims.iter().filter(|claim| claim.project == id).peekable();
    on_id.peek().is_some()
        && on_id.all(|claim| claim.lineage.kinship(lineage) == Kinship::Unrelated)
}

/// Every process that sees the folder comes to the same one.
pub fn unusual_id(seen: &Sighting) -> String {
    let distinction = match (seen.node, &seen.lineage) {
        (Some(node), _) => format!("{node:?}"),
        (None, lineage) => format!("{lineage:?}"),
    };
    project::id_by_place_and(&seen.place, &distinction)
}

/// With no origin of its own, it may be a clone of either of two that are known to differ.
fn is_ambiguous(lineage: &Lineage, claims: &[Claim]) -> bool {
    let likely = claims.iter().filter(|claim| claim.lineage.kinship(lineage) == Kinship::Likely);
    likely.filter_map(|claim| claim.lineage.origin()).collect::<BTreeSet<_>>().len() > 1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::identity::lineage::tests::lineage;

    #[test]
    fn a_repository_with_no_origin_does_not_link_two_that_differ() {
        let claim =
            |project: &str, words| Claim { project: project.into(), lineage: lineage(words) };
        let mut known = Known {
            sightings: Vec::new(),
            claims: vec![claim("bare", "/a/site - r"), claim("one", "/b/x hub:one/site r")],
        };
        let kin = |known: &Known, words| Vec::from_iter(known.kin_of(&lineage(words)));
        assert_eq!(kin(&known, "/a/site - r"), ["bare", "one"]);
        known.claims.push(claim("two", "/c/y hub:two/site r"));
        assert!(kin(&known, "/a/site - r").is_empty());
        assert_eq!(kin(&known, "/b/x hub:one/site r"), ["one"]);
    }
}
