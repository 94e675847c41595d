//! Remembers the latest ids, so that history which a CLI writes a second time is decoded only once.

use std::collections::HashSet;

use crate::text;

/// This is just under the size at which a hash table would double.
const IDS_PER_GENERATION: usize = 1792;

/// It knows at least the latest generation of ids, and at most two, so its size is bounded.
#[derive(Default)]
pub struct RecentIds {
    newer: HashSet<u64>,
    older: HashSet<u64>,
}

impl RecentIds {
    /// Remembers `id`, and returns whether it is new.
    pub fn insert(&mut self, id: &str) -> bool {
        if self.newer.len() >= IDS_PER_GENERATION {
            self.older = std::mem::take(&mut self.newer);
        }
        let hash = text::quick_hash(id);
        if self.older.contains(&hash) {
            return false;
        }
        self.newer.insert(hash)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_known_for_one_generation_and_forgotten_after_two() {
        let mut ids = RecentIds::default();
        assert!(ids.insert("first"));
        for number in 0..IDS_PER_GENERATION {
            assert!(ids.insert(&format!("early {number}")));
        }
        assert!(!ids.insert("first"));
        for number in 0..IDS_PER_GENERATION {
            assert!(ids.insert(&format!("late {number}")));
        }
        assert!(ids.insert("first"));
    }
}
