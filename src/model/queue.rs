//! Which requests may wait, and which of them goes next.

use std::collections::HashMap;

use super::purposes::{self, Lane, Priority};
use crate::protocol::Purpose;

const LONGEST_LANE: usize = 256;
/// So that one block cannot fill a lane for the others.
const MOST_PER_OWNER: usize = 64;
/// An owner that got none of this many slots is forgotten, and counts as never served.
const SLOTS_REMEMBERED: u64 = 2 * LONGEST_LANE as u64;

/// What a request is about. A newer request replaces an older one with the same key.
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
    /// Orders the requests for one key: the higher is the newer.
    pub generation: Option<u64>,
}

impl Ticket {
    /// Background work never replaces what a client is waiting for.
    pub fn yields_to(&self, older: &Self) -> bool {
        self.key == older.key && self.lane == Lane::Background && older.lane == Lane::Interactive
    }
}

pub struct Request<T> {
    pub ticket: Ticket,
    pub job: T,
}

pub struct Queue<T> {
    /// The oldest comes first.
    waiting: Vec<Request<T>>,
    /// The highest generation seen, by owner and key.
    generations: HashMap<String, HashMap<Key, u64>>,
    /// The number of the last slot that each owner was given.
    last_slots: HashMap<String, u64>,
    slots_given: u64,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self {
            waiting: Vec::new(),
            generations: HashMap::new(),
            last_slots: HashMap::new(),
            slots_given: 0,
        }
    }
}

impl<T> Queue<T> {
    /// Notes the ticket's generation, and returns false if an equal or higher one came before.
    /// A ticket with no generation is always current.
    pub fn is_current(&mut self, ticket: &Ticket) -> bool {
        let Some(generation) = ticket.generation else { return true };
        let generations = self.generations.entry(ticket.owner.clone()).or_default();
        if generations.get(&ticket.key).is_some_and(|highest| *highest >= generation) {
            return false;
        }
        generations.insert(ticket.key.clone(), generation);
        true
    }

    pub fn has_room_for(&self, ticket: &Ticket) -> bool {
        let tickets = self.waiting.iter().map(|request| &request.ticket);
        let in_lane = tickets.filter(|other| other.lane == ticket.lane);
        let of_owner = in_lane.clone().filter(|other| other.owner == ticket.owner);
        in_lane.count() < LONGEST_LANE && of_owner.count() < MOST_PER_OWNER
    }

    pub fn push(&mut self, ticket: Ticket, job: T) {
        self.waiting.push(Request { ticket, job });
    }

    /// Short tasks before summaries; then the owner that was served longest ago; then the oldest.
    pub fn take_next(&mut self, lane: Lane) -> Option<Request<T>> {
        let tickets = self.tickets().enumerate();
        let in_lane = tickets.filter(|(_, ticket)| ticket.lane == lane);
        let (index, _) = in_lane.min_by_key(|(_, ticket)| self.rank(ticket))?;
        let request = self.waiting.remove(index);
        self.slots_given += 1;
        self.last_slots.insert(request.ticket.owner.clone(), self.slots_given);
        let forgotten_slots = self.slots_given.saturating_sub(SLOTS_REMEMBERED);
        self.last_slots.retain(|_, slot| *slot > forgotten_slots);
        Some(request)
    }

    fn rank(&self, ticket: &Ticket) -> Rank {
        Rank {
            priority: purposes::rules(ticket.key.purpose).priority,
            owners_last_slot: self.last_slots.get(&ticket.owner).copied(),
        }
    }

    pub fn tickets(&self) -> impl Iterator<Item = &Ticket> {
        self.waiting.iter().map(|request| &request.ticket)
    }

    pub fn take_matching(&mut self, matches: impl Fn(&Ticket) -> bool) -> Vec<Request<T>> {
        self.waiting.extract_if(.., |request| matches(&request.ticket)).collect()
    }

    pub fn forget_generations(&mut self, owner: &str) {
        self.generations.remove(owner);
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }
}

/// The lowest goes first. The fields are compared in their order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    priority: Priority,
    owners_last_slot: Option<u64>,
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
        queue.push(ticket("c", Purpose::Scribe, None), 0);
        queue.push(ticket("a", Purpose::Title, None), 1);
        queue.push(ticket("a", Purpose::Narration, None), 2);
        queue.push(ticket("b", Purpose::Title, None), 3);
        assert!(queue.take_next(Lane::Interactive).is_none());
        let mut order = Vec::new();
        while let Some(request) = queue.take_next(Lane::Background) {
            order.push(request.job);
        }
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
