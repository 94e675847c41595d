//! What agents' hooks run. Whatever is wrong, a hook exits 0 within a second and prints only a delivery.
//!
//! It starts no async runtime, and works without the sidecar.

mod arguments;
mod delivery;
mod event;
pub mod last_session;
mod log;
mod losses;
mod running;
mod seat;
mod waiting;

pub use running::run;
