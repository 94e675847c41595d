//! Bytes to [`Event`]s: framing lines, the one reader, and the guard for hidden turns.
//!
//! It names no CLI. Each [`Format`] and its decoder come from `providers`.

mod bytes;
mod call;
pub mod database;
mod decoding;
mod event;
pub mod format;
mod head;
pub mod hidden;
pub mod json;
pub mod lines;
mod location;
mod packed;
mod passages;
mod reader;
mod rewinds;
pub mod shell;
mod shorten;
pub mod subagent_files;

pub use bytes::{AppendOnlyLog, DocumentReader, Transcript, Unreadable, is_missing};
pub use call::{CallFact, CallNews, CallStatus, RemarkKind, ToolCall};
pub use event::{
    BackgroundShell, Context, Event, Finality, Kind, Prompt, Request, SubagentNews, Usage,
};
pub use format::Format;
pub use head::{Head, ProviderShown};
pub use location::{Location, Stat};
pub use reader::{Progress, Reader, Start};
