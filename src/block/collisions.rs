//! Finds the files that several live blocks have edited lately.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::protocol::{Block, Collision, State};

/// A block lists this many of its collisions. All of them would take memory by the square of a crowd.
pub const MOST_LISTED: usize = 20;

/// The live blocks that are editing each file. Worktrees have different paths, so blocks in two of
/// them never collide.
#[derive(Default)]
pub struct Editors {
    by_file: HashMap<PathBuf, BTreeSet<String>>,
}

impl Editors {
    /// Takes in a block's change. Returns the files that it has taken up or left.
    pub fn update<'a>(&mut self, before: Option<&'a Block>, block: &'a Block) -> Vec<&'a Path> {
        let old_files = before.map(files_of).unwrap_or_default();
        let new_files = files_of(block);
        for &file in old_files.difference(&new_files) {
            let Some(editors) = self.by_file.get_mut(file) else { continue };
            editors.remove(&block.id);
            if editors.is_empty() {
                self.by_file.remove(file);
            }
        }
        for &file in new_files.difference(&old_files) {
            self.by_file.entry(file.to_owned()).or_default().insert(block.id.clone());
        }
        old_files.symmetric_difference(&new_files).copied().collect()
    }

    /// The ids of the blocks that are editing a file, in order.
    pub fn of(&self, file: &Path) -> impl ExactSizeIterator<Item = &String> + use<'_> {
        self.by_file.get(file).map(BTreeSet::iter).unwrap_or_default()
    }

    /// Whether so many are editing a file that none of them can list all the others.
    pub fn is_crowded(&self, file: &Path) -> bool {
        self.of(file).len() > MOST_LISTED + 1
    }

    /// Fills in a block's collisions. Its latest change must have been taken in.
    pub fn with_collisions(&self, block: Block) -> Block {
        let mut collision_count = 0;
        let mut first: Vec<(&String, &Path)> = Vec::new();
        for file in files_of(&block) {
            collision_count += self.of(file).len().saturating_sub(1);
            let others = self.of(file).filter(|id| **id != block.id);
            first.extend(others.take(MOST_LISTED).map(|id| (id, file)));
        }
        // The sort is stable, so each block's files stay in order.
        first.sort_by_key(|(id, _)| *id);
        first.truncate(MOST_LISTED);
        let collisions = first
            .into_iter()
            .map(|(id, file)| Collision { block: id.clone(), path: file.to_owned() })
            .collect();
        Block { collisions, collision_count, ..block }
    }
}

fn files_of(block: &Block) -> BTreeSet<&Path> {
    if block.state == State::Ended {
        return BTreeSet::new();
    }
    block.editing.iter().map(PathBuf::as_path).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn editing(id: &str, files: &[&str]) -> Block {
        let editing = files.iter().map(PathBuf::from).collect();
        Block { id: id.into(), state: State::Working, editing, ..Block::default() }
    }

    fn listed(block: &Block) -> Vec<String> {
        let describe = |found: &Collision| format!("{} {}", found.block, found.path.display());
        block.collisions.iter().map(describe).collect()
    }

    #[test]
    fn collisions_follow_the_files_that_live_blocks_share() {
        let mut editors = Editors::default();
        let own = editing("a", &["y", "x", "z"]);
        let both = editing("b", &["y", "x"]);
        let one = editing("c", &["x", "w"]);
        for block in [&one, &own, &both] {
            editors.update(None, block);
        }
        let found = editors.with_collisions(own.clone());
        assert_eq!(listed(&found), ["b x", "b y", "c x"]);
        assert_eq!(found.collision_count, 3);

        assert_eq!(editors.update(Some(&both), &editing("b", &["y"])), [Path::new("x")]);
        let ended = Block { state: State::Ended, ..one.clone() };
        editors.update(Some(&one), &ended);
        assert_eq!(listed(&editors.with_collisions(own)), ["b y"]);
        assert_eq!(editors.with_collisions(ended).collision_count, 0);
        assert!(!editors.by_file.contains_key(Path::new("w")));
    }

    #[test]
    fn a_crowd_is_counted_in_full_and_listed_in_part() {
        let mut editors = Editors::default();
        for number in 0..100 {
            editors.update(None, &editing(&format!("b{number:02}"), &["x", "y"]));
        }
        let found = editors.with_collisions(editing("b00", &["x", "y"]));
        assert_eq!(found.collision_count, 198);
        assert_eq!(found.collisions.len(), MOST_LISTED);
        assert_eq!(listed(&found)[..3], ["b01 x", "b01 y", "b02 x"]);
    }
}
