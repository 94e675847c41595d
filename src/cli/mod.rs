//! The command line. `arguments.rs` defines it, and each command, or family of them, has a file.

mod acting;
mod arguments;
mod block_text;
mod blocks;
mod board;
mod bridge;
mod call;
mod config;
mod delivery;
mod demo;
mod dispatch;
mod doctor;
mod embed;
mod history;
mod import;
mod inspect;
mod json_flag;
mod jump;
mod knowledge;
mod logs;
mod memory;
mod output;
mod project_flag;
mod recall;
mod reopen;
mod resolve;
mod restore;
mod scratch;
mod service;
mod setup;

mod status;
mod sync;
#[cfg(test)]
mod tests;

pub use dispatch::main;
