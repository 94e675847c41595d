//! The keys of the index's rows.
//!
//! A document is a turn or a note. Its key holds its owner, its conversation and its position in
//! that conversation, from the high bits down. So an owner's documents are one range of row ids,
//! which FTS5 can seek, and a match shows its conversation and its neighbours without a join.

use std::ops::Range;

use rusqlite::ToSql;
use rusqlite::types::{FromSql, FromSqlResult, ToSqlOutput, ValueRef};

pub const POSITION_BITS: u32 = 20;
const CONVERSATION_BITS: u32 = 24;
/// Shifting a document's key right by this many bits leaves its owner's key.
pub const OWNER_SHIFT: u32 = CONVERSATION_BITS + POSITION_BITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OwnerKey(i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConversationKey(i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DocumentKey(i64);

/// Both ends are part of it.
#[derive(Clone, Copy)]
pub struct KeyRange {
    pub first: DocumentKey,
    pub last: DocumentKey,
}

impl KeyRange {
    pub const ALL: Self = Self { first: DocumentKey(0), last: DocumentKey(i64::MAX) };

    /// The keys that hold `prefix` above their lowest `free_bits`.
    fn with_prefix(prefix: i64, free_bits: u32) -> Self {
        Self {
            first: DocumentKey(prefix << free_bits),
            last: DocumentKey(((prefix + 1) << free_bits) - 1),
        }
    }
}

impl OwnerKey {
    pub(super) fn documents(self) -> KeyRange {
        KeyRange::with_prefix(self.0, OWNER_SHIFT)
    }
}

impl ConversationKey {
    pub(super) fn documents(self) -> KeyRange {
        KeyRange::with_prefix(self.0, POSITION_BITS)
    }

    pub(super) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl DocumentKey {
    pub fn conversation(self) -> ConversationKey {
        ConversationKey(self.0 >> POSITION_BITS)
    }

    pub(super) fn owner(self) -> OwnerKey {
        OwnerKey(self.0 >> OWNER_SHIFT)
    }

    /// The keys of the conversations that its owner had before its own.
    pub fn earlier_conversations(self) -> Range<ConversationKey> {
        self.owner().documents().first.conversation()..self.conversation()
    }

    /// Whether one of the two directly follows the other.
    pub fn is_next_to(self, other: Self) -> bool {
        self.0.abs_diff(other.0) == 1
    }

    pub(super) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

macro_rules! stored_as_integer {
    ($($key:ident),*) => {$(
        impl ToSql for $key {
            fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
                self.0.to_sql()
            }
        }

        impl FromSql for $key {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_i64().map(Self)
            }
        }
    )*};
}
stored_as_integer!(OwnerKey, ConversationKey, DocumentKey);
