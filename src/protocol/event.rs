use serde::{Deserialize, Serialize};

use super::{Block, DeliveredItem, Outcome, Purpose, Tokens};

/// What subscribers are told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
#[non_exhaustive]
pub enum Event {
    #[serde(rename = "block.updated")]
    #[non_exhaustive]
    BlockUpdated { block: Box<Block> },
    #[serde(rename = "block.ended")]
    #[non_exhaustive]
    BlockEnded { block: Box<Block> },
    #[serde(rename = "narration")]
    #[non_exhaustive]
    Narration { block: String, event: String, text: String },
    #[serde(rename = "note")]
    #[non_exhaustive]
    Note { block: String, text: String },
    #[serde(rename = "call.finished")]
    #[non_exhaustive]
    CallFinished {
        purpose: Purpose,
        entity: String,
        outcome: Outcome,
        tokens: Option<Tokens>,
        queue_ms: u64,
        run_ms: u64,
    },
    /// A turn's file was written: first with `summary` "plain", and perhaps later with "model".
    #[serde(rename = "memory.written")]
    #[non_exhaustive]
    MemoryWritten {
        block: String,
        id: String,
        agent: String,
        path: std::path::PathBuf,
        title: String,
        summary: String,
    },
    /// A session's hooks have printed its memory. `tokens` is an estimate.
    #[serde(rename = "memory.delivered")]
    #[non_exhaustive]
    MemoryDelivered {
        session: String,
        agent: String,
        source: String,
        parts: usize,
        tokens: u64,
        items: Vec<DeliveredItem>,
    },
    /// The subscriber fell behind and missed events. It must list the blocks again.
    #[serde(rename = "lagged")]
    #[non_exhaustive]
    Lagged { missed: u64 },
    /// An event from a later version.
    #[serde(other)]
    Unknown,
}
