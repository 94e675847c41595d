//! Following one conversation: reading it, its process, its waits, its state, and the view of it.
//!
//! [`Tracker`] holds all that is known of a block, and does no I/O. [`Follower`] does its reading.

mod annotations;
mod asking;
mod background;
pub mod collisions;
pub mod decision;
mod follower;
pub mod given_name;
pub mod history;
mod late_load;
pub mod listing;
mod liveness;
pub mod look_back;
pub mod offline;
#[cfg(test)]
mod properties;
mod saved;
mod secrecy;
mod shown;
mod state;
#[cfg(test)]
mod state_tests;
mod titling;
mod tracker;
mod view;
mod vitals;
mod waits;
pub mod wording;

pub use asking::Channel;
pub use follower::{Follower, ReadResult, Scope};
pub use saved::{Loaded, Saved};
pub use secrecy::Secrecy;
pub use tracker::{Edit, HookReport, Signal, Tracker};
pub use waits::{Wait, WaitChange};
