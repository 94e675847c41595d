//! `state.db`: what cannot be derived again. Each file here owns some of its tables.

mod blocks;
mod connect;
mod database;
mod expiry;
mod facts;
mod hidden;
mod hidden_marks;
mod jobs;
mod ledger;
mod scrub;
mod spend;

pub use blocks::OpenedBy;
pub use database::Store;

pub use expiry::ROWS_KEPT_FOR;
pub use hidden::{Announced, WAIT_FOR_HIDDEN_INPUT};
pub use jobs::{JobChange, QueuedJob};
pub use ledger::{
    Cursor, LedgerEntry, LedgerUpdate, MovedCursor, RecordedAliases, Reservation, WrittenTurn,
};
