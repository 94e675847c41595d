//! Bytes to [`Event`]s: finding transcripts, framing their lines, and one decoder for each format.

pub mod agentmux;
pub mod backtrack;
mod claude;
mod codex;
pub mod discovery;
mod event;
mod format;
mod gemini;
pub mod hidden;
pub mod holders;
mod json;
mod lines;
mod parts;
pub mod provider;
mod qwen;
mod reader;
pub mod side;
mod source;
mod tools;

pub use claude::registry::{Activity, Registration};
pub use event::{Context, Event, Finality, Kind, Prompt, SubagentNews, ToolCall};
pub use format::Format;
pub use json::parse_leniently;
pub use reader::{Head, Reader, Start};
pub use source::{Location, Stat, Transcript, Unreadable, is_missing};
