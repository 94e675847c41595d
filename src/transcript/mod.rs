//! Bytes to [`Event`]s: finding transcripts, framing their lines, and one decoder for each format.

pub mod bytes;
pub mod event;
pub mod format;
pub mod hidden;
pub mod json;
pub mod lines;
pub mod parts;
pub mod reader;
pub mod subagent_files;
pub mod tools;

pub use bytes::{Location, Stat, Transcript, Unreadable, is_missing};
pub use event::{Context, Event, Finality, Kind, Prompt, SubagentNews, ToolCall};
pub use format::Format;
pub use json::parse_leniently;
pub use reader::{Head, Reader, Start};
