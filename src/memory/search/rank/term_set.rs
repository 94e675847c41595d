//! A set of a query's terms, each of which is known by its number.

/// The terms and their beginnings must fit in the 64 bits of a set.
pub const MOST_QUERY_TERMS: usize = 32;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct TermSet(u64);

impl TermSet {
    pub fn only(term: usize) -> Self {
        Self(1 << term)
    }

    /// The terms whose numbers are below `count`.
    pub fn first(count: usize) -> Self {
        Self((1 << count) - 1)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn contains(self, term: usize) -> bool {
        self.0 & (1 << term) != 0
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The sum of `weight` over its terms.
    pub fn sum(self, weight: impl Fn(usize) -> f64) -> f64 {
        let mut sum = 0.0;
        let mut rest = self;
        while !rest.is_empty() {
            let lowest = rest.0.trailing_zeros() as usize;
            sum += weight(lowest);
            rest = rest.without(Self::only(lowest));
        }
        sum
    }
}
