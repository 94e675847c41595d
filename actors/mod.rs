//! The actors: state, messages and timers. What they decide is in the layers below.
//!
//! No actor knows another's type. Each is handed recipients for the [`messages`] that it sends.

pub mod activity_sweep;
pub mod admission;
pub mod answers;
mod block_rows;
pub mod block_watcher;
pub mod blocks;
pub mod embedder;
pub mod file_events;
pub mod health;
pub mod history_memo;
pub mod hook_order;
pub mod index_keeper;
pub mod lanes;
pub mod machines;
pub mod messages;
pub mod project_keeper;
pub mod publisher;
pub mod reinjection_registry;
mod restart;
pub mod scribe;
pub mod services;
pub mod subagent_naming;
pub mod supervisor;
pub mod tasks;
mod waiters;
