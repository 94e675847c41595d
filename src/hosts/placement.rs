//! Decides which pane shows a block.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::connection::Pane;
use crate::disk;
use crate::platform::Process;
use crate::protocol::Block;
use crate::protocol::Place;

/// The panes of every server that listed them in one update.
#[derive(Default)]
pub struct ListedPanes {
    by_server: BTreeMap<PathBuf, Vec<Pane>>,
    by_pid: BTreeMap<u32, Place>,
}

/// How good a block's claim to a pane is. The earlier fields count for more.
#[derive(PartialEq, PartialOrd)]
struct Claim {
    is_for_a_person: bool,
    has_process: bool,
    /// An agent that another agent has started is not what the pane shows.
    nearness: Reverse<usize>,
    active_at: Timestamp,
    id: String,
}

impl ListedPane<'_> {
    pub fn place(self) -> Place {
        Place { server: self.server.to_owned(), pane: self.pane.id.clone() }
    }
}

#[derive(Clone, Copy)]
pub struct ListedPane<'a> {
    pub server: &'a Path,
    pub pane: &'a Pane,
}

impl ListedPanes {
    pub fn add(&mut self, server: &Path, panes: Vec<Pane>) {
        for pane in &panes {
            if let Some(pid) = pane.pid {
                self.by_pid.insert(pid, Place { server: server.to_owned(), pane: pane.id.clone() });
            }
        }
        self.by_server.insert(server.to_owned(), panes);
    }

    pub fn iter(&self) -> impl Iterator<Item = ListedPane<'_>> {
        let servers = self.by_server.iter();
        servers
            .flat_map(|(server, panes)| panes.iter().map(move |pane| ListedPane { server, pane }))
    }

    /// Where each of these blocks is. A pane shows one conversation, so it goes to the best claim.
    pub fn place_all(&self, blocks: &[&Block]) -> Vec<Option<Place>> {
        let mut best: HashMap<Place, (Claim, usize)> = HashMap::new();
        for (position, block) in blocks.iter().enumerate() {
            let Some((place, claim)) = self.claim_of(block) else { continue };
            if best.get(&place).is_none_or(|(other, _)| claim > *other) {
                best.insert(place, (claim, position));
            }
        }
        let mut places = vec![None; blocks.len()];
        for (place, (_, position)) in best {
            places[position] = Some(place);
        }
        places
    }

    fn claim_of(&self, block: &Block) -> Option<(Place, Claim)> {
        let mut place = block.place();
        let mut lineage = Vec::new();
        if let Some(pid) = block.pid
            && !self.by_server.is_empty()
        {
            // After Ctrl-Z the pane shows a shell.
            if !Process::find(pid).is_some_and(Process::is_stopped) {
                lineage = Process::lineage_on_terminals(pid);
            }
            place = self.place_agent(&lineage, place.as_ref());
        }
        let claim = Claim {
            is_for_a_person: !block.headless,
            has_process: block.pid.is_some(),
            nearness: Reverse(lineage.len()),
            active_at: block.last_activity.unwrap_or(block.state_since),
            id: block.id.clone(),
        };
        Some((place?, claim))
    }

    pub fn find(&self, place: &Place) -> Option<ListedPane<'_>> {
        // A hook may have reported the server by a path with a symlink in it.
        let (server, panes) = self.by_server.get_key_value(&disk::canonical(&place.server))?;
        let pane = panes.iter().find(|pane| pane.id == place.pane)?;
        Some(ListedPane { server, pane })
    }

    /// Where an agent is, given its process and that one's ancestors, nearest first.
    ///
    /// Its pane is the one whose process it descends from. Having the focus, or being in the same
    /// folder, is no evidence. Failing that, its `current` place stands unless a list disproves it.
    fn place_agent(&self, lineage: &[u32], current: Option<&Place>) -> Option<Place> {
        if let Some(place) = lineage.iter().find_map(|pid| self.by_pid.get(pid)) {
            return Some(place.clone());
        }
        let current = current?;
        if self.disproves(current) { None } else { Some(current.clone()) }
    }

    /// Whether an agent that descends from no listed pane cannot be at `place`.
    fn disproves(&self, place: &Place) -> bool {
        match self.find(place) {
            Some(listed) => listed.pane.pid.is_some(),
            None => self.by_server.contains_key(&disk::canonical(&place.server)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pane(id: &str, pid: Option<u32>) -> Pane {
        Pane { id: id.into(), pid, ..Pane::default() }
    }

    /// Reads `server:pane`, where empty text is no place.
    fn place(text: &str) -> Option<Place> {
        let (server, pane) = text.split_once(':')?;
        Some(Place { server: Path::new("/absent").join(server), pane: pane.into() })
    }

    #[test]
    fn an_agent_is_placed_by_its_ancestors_or_stays_where_nothing_disproves_it() {
        let mut listed = ListedPanes::default();
        listed.add(Path::new("/absent/outer"), vec![pane("a", Some(10)), pane("b", Some(20))]);
        listed.add(Path::new("/absent/inner"), vec![pane("a", Some(30))]);
        listed.add(Path::new("/absent/no-pids"), vec![pane("a", None)]);

        let cases: [(&str, &[u32], &str, &str); 11] = [
            ("it is the pane's own process", &[10], "", "outer:a"),
            ("it descends from the pane's process", &[99, 98, 20], "", "outer:b"),
            ("the nearest ancestor counts", &[99, 30, 10], "", "inner:a"),
            ("ancestry corrects a reported pane", &[99, 20], "outer:a", "outer:b"),
            ("ancestry corrects a silent server", &[99, 20], "silent:a", "outer:b"),
            ("nothing is known", &[99], "", ""),
            ("the pane runs something else", &[99], "outer:a", ""),
            ("the pane has closed", &[99], "outer:gone", ""),
            ("its server listed nothing", &[99], "silent:a", "silent:a"),
            ("its host tells no pids", &[99], "no-pids:a", "no-pids:a"),
            ("a pane without a pid has closed", &[99], "no-pids:gone", ""),
        ];
        for (case, lineage, current, expected) in cases {
            assert_eq!(
                listed.place_agent(lineage, place(current).as_ref()),
                place(expected),
                "{case}"
            );
        }
    }

    #[test]
    fn a_pane_is_found_through_a_link_to_its_server() {
        let folder = tempfile::tempdir().unwrap();
        let server = disk::canonical(folder.path()).join("server");
        let link = folder.path().join("link");
        std::fs::write(&server, "").unwrap();
        std::os::unix::fs::symlink(&server, &link).unwrap();
        let mut listed = ListedPanes::default();
        listed.add(&server, vec![pane("a", Some(10))]);

        let found = listed.find(&Place { server: link, pane: "a".into() }).unwrap();
        assert_eq!(found.server, server);
    }
}
