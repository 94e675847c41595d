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

// It is here and not in Cargo.toml, where it would also bind the released example.
#![warn(clippy::fn_params_excessive_bools)]

#[path = "../actors/mod.rs"]
mod actors;
mod api;
mod block;
mod cli;
mod client;
mod clock;

mod config;
mod conversation;
mod disk;
mod fault;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzzing;
mod home;
mod hook;
mod hosts;
mod logging;
mod machines;
mod mcp;
mod memory;
mod model;
mod pane_names;
mod platform;
mod policy;
mod program;
pub mod protocol;
mod providers;
mod redact;
mod settings;
mod setup;
mod sources;
mod store;
mod text;
mod transcript;

pub use cli::main;
pub use client::{Client, ClientError, Events};
