//! Finds the files that two live blocks have both edited lately.

use crate::protocol::{Block, Collision, State};

/// Worktrees have different paths, so blocks in two of them never collide.
pub fn of<'a>(block: &Block, blocks: impl IntoIterator<Item = &'a Block>) -> Vec<Collision> {
    let mut collisions = Vec::new();
    if block.editing.is_empty() || block.state == State::Ended {
        return collisions;
    }
    for other in blocks {
        if other.id == block.id || other.state == State::Ended {
            continue;
        }
        for path in other.editing.iter().filter(|path| block.editing.contains(path)) {
            collisions.push(Collision { block: other.id.clone(), path: path.clone() });
        }
    }
    collisions
        .sort_by(|one, other| one.block.cmp(&other.block).then_with(|| one.path.cmp(&other.path)));
    collisions
}
