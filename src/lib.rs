//! A sidecar for terminal servers: what each coding agent is doing, and a memory of what it did.
//!
//! The library is for hosts that talk to a running sidecar: see [`Client`] and [`protocol`].
//!
//! ```no_run
//! let mut sidecar = panewise::Client::connect()?;
//! for block in sidecar.blocks()? {
//!     println!("{} {}", block.state, block.title.unwrap_or(block.id));
//! }
//! # Ok::<(), panewise::ClientError>(())
//! ```

#[path = "../actors/mod.rs"]
mod actors;
mod api;
mod cli;
mod clock;
mod conversation;
mod fault;
mod files;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzzing;
mod home;
mod hosts;
mod logging;
mod memory;
mod model;
mod platform;
mod project;
pub mod protocol;
mod redact;
mod settings;
mod store;
mod text;
mod transcript;

pub use api::client::{Client, ClientError, Events};
pub use cli::main;
