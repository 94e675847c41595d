//! The events that follow from one block's change.

use std::collections::HashSet;

use crate::block::collisions;
use crate::protocol::{Block, Event, State};

/// `all` gives every block's latest view, this one's included.
pub fn events_for<'a, All>(before: Option<&Block>, block: &Block, all: All) -> Vec<Event>
where
    All: Iterator<Item = &'a Block> + Clone,
{
    let was_live = before.is_some_and(|before| before.state != State::Ended);
    if before == Some(block) || (block.state == State::Ended && !was_live) {
        return Vec::new();
    }
    let block = Box::new(with_collisions(block, all.clone()));
    let mut events = vec![Event::BlockUpdated { block: block.clone() }];

    // A collision shows on both blocks, and the other one has nothing of its own to report.
    let collided_before =
        before.map(|before| collisions::of(before, all.clone())).unwrap_or_default();
    if collided_before != block.collisions {
        let old_and_new = collided_before.iter().chain(&block.collisions);
        let affected: HashSet<&String> = old_and_new.map(|collision| &collision.block).collect();
        for other in all.clone().filter(|other| affected.contains(&other.id)) {
            events
                .push(Event::BlockUpdated { block: Box::new(with_collisions(other, all.clone())) });
        }
    }
    if block.state == State::Ended {
        events.push(Event::BlockEnded { block });
    }
    events
}

pub fn with_collisions<'a>(block: &Block, all: impl IntoIterator<Item = &'a Block>) -> Block {
    Block { collisions: collisions::of(block, all), ..block.clone() }
}
