//! Puts hooks' events back in order. Each comes from a process of its own, over a connection of its own.

use std::num::NonZeroUsize;

use jiff::Timestamp;
use lru::LruCache;

/// An event is overtaken only by one that is sent at about the same time, so few need be remembered.
const SESSIONS_KEPT: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrival {
    InOrder,
    /// A later event of its session has been applied already.
    Overtaken,
}

pub struct HookOrder {
    newest_by_session: LruCache<String, Timestamp>,
}

impl HookOrder {
    pub fn new() -> Self {
        Self { newest_by_session: LruCache::sparse(SESSIONS_KEPT) }
    }

    pub fn note(&mut self, session: &str, happened_at: Timestamp, now: Timestamp) -> Arrival {
        // A time in the future was noted before the clock was set back, and proves nothing.
        let newest = self.newest_by_session.get(session).filter(|newest| **newest <= now);
        if newest.is_some_and(|newest| *newest > happened_at) {
            return Arrival::Overtaken;
        }
        self.newest_by_session.put(session.to_owned(), happened_at);
        Arrival::InOrder
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_is_overtaken_only_by_a_later_one_of_its_own_session() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let mut order = HookOrder::new();
        for (session, happened, now, expected) in [
            ("one", 20, 30, Arrival::InOrder),
            ("one", 10, 30, Arrival::Overtaken),
            ("other", 10, 30, Arrival::InOrder),
            ("one", 20, 30, Arrival::InOrder),
            // The clock has been set back.
            ("one", 5, 5, Arrival::InOrder),
        ] {
            assert_eq!(
                order.note(session, at(happened), at(now)),
                expected,
                "{session} at {happened}"
            );
        }
    }
}
