//! Which requests may wait, and which of them goes next.

use std::collections::HashMap;

use crate::protocol::Purpose;

const LONGEST_LANE: usize = 256;
/// So that one block cannot fill a lane for the others.
const MOST_PER_OWNER: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    /// Somebody asked, and is waiting.
    Interactive,
    Background,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub purpose: Purpose,
    pub entity: String,
}

#[derive(Clone, Debug)]
pub struct Ticket {
    pub key: Key,
    /// The block that it is for. Owners take turns.
    pub owner: String,
    pub lane: Lane,
    pub generation: Option<u64>,
}

pub struct Queue<T> {
    waiting: Vec<(Ticket, T)>,
    /// The highest generation seen, by owner and key.
    marks: HashMap<String, HashMap<Key, u64>>,
    /// When each owner was last given a slot, counted in slots given.
    served: HashMap<String, u64>,
    given: u64,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { waiting: Vec::new(), marks: HashMap::new(), served: HashMap::new(), given: 0 }
    }
}

impl<T> Queue<T> {
    /// False if an equal or higher generation came before. With no generation, the mark is left alone.
    pub fn is_current(&mut self, ticket: &Ticket) -> bool {
        let Some(generation) = ticket.generation else { return true };
        let marks = self.marks.entry(ticket.owner.clone()).or_default();
        let is_newer = marks.get(&ticket.key).is_none_or(|mark| generation > *mark);
        if is_newer {
            marks.insert(ticket.key.clone(), generation);
        }
        is_newer
    }

    pub fn has_room_for(&self, ticket: &Ticket) -> bool {
        let in_lane = || self.waiting.iter().filter(|(other, _)| other.lane == ticket.lane);
        in_lane().count() < LONGEST_LANE
            && in_lane().filter(|(other, _)| other.owner == ticket.owner).count() < MOST_PER_OWNER
    }

    pub fn push(&mut self, ticket: Ticket, job: T) {
        self.waiting.push((ticket, job));
    }

    /// Short tasks before summaries; then the owner that was served longest ago; then the oldest.
    pub fn pop(&mut self, lane: Lane) -> Option<(Ticket, T)> {
        let in_lane =
            self.waiting.iter().enumerate().filter(|(_, (ticket, _))| ticket.lane == lane);
        let (next, _) = in_lane.min_by_key(|(_, (ticket, _))| {
            (ticket.key.purpose == Purpose::Scribe, self.served.get(&ticket.owner))
        })?;
        let (ticket, job) = self.waiting.remove(next);
        self.given += 1;
        self.served.insert(ticket.owner.clone(), self.given);
        let recent = self.given.saturating_sub(2 * LONGEST_LANE as u64);
        self.served.retain(|_, at| *at > recent);
        Some((ticket, job))
    }

    pub fn withdraw(&mut self, is_void: impl Fn(&Ticket) -> bool) -> Vec<(Ticket, T)> {
        self.waiting.extract_if(.., |(ticket, _)| is_void(ticket)).collect()
    }

    pub fn forget_generations(&mut self, owner: &str) {
        self.marks.remove(owner);
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticket(owner: &str, purpose: Purpose, generation: Option<u64>) -> Ticket {
        Ticket {
            key: Key { purpose, entity: owner.into() },
            owner: owner.into(),
            lane: Lane::Background,
            generation,
        }
    }

    #[test]
    fn owners_take_turns_and_summaries_go_last() {
        let mut queue = Queue::default();
        for (job, (owner, purpose)) in [
            ("c", Purpose::Scribe),
            ("a", Purpose::Title),
            ("a", Purpose::Narration),
            ("b", Purpose::Title),
        ]
        .into_iter()
        .enumerate()
        {
            queue.push(ticket(owner, purpose, None), job);
        }
        assert!(queue.pop(Lane::Interactive).is_none());
        let order: Vec<usize> =
            std::iter::from_fn(|| Some(queue.pop(Lane::Background)?.1)).collect();
        assert_eq!(order, [1, 3, 2, 0]);
    }

    #[test]
    fn one_owner_cannot_fill_the_queue() {
        let mut queue = Queue::default();
        while queue.has_room_for(&ticket("a", Purpose::Narration, None)) {
            queue.push(ticket("a", Purpose::Narration, None), ());
        }
        assert_eq!(queue.waiting(), MOST_PER_OWNER);
        assert!(queue.has_room_for(&ticket("b", Purpose::Title, None)));
    }
}
