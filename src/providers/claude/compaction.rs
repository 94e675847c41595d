//! Tells how far the conversation went that has just been compacted.
//!
//! The hook that follows a compaction runs before the transcript says so, and therefore before it
//! shows a rewind that came first. The log of the compaction's own model call is there by then.

use std::path::Path;

use jiff::Timestamp;

use crate::providers::provider::Compacted;
use crate::transcript::json::{self, Fields};
use crate::transcript::subagent_files;

const LOG: &str = "subagents/model-calls/calls.jsonl.record";

pub fn latest(transcript: &Path) -> Option<Compacted> {
    let mut latest = None;
    subagent_files::last_records(&transcript.with_extension("").join(LOG), |line| {
        latest = compacted_in(line).or(latest.take());
    });
    latest
}

fn compacted_in(line: &str) -> Option<Compacted> {
    let record: Fields = json::object(line)?;
    let call: Fields = record.get("attachment").object();
    if call.get("source").word() != "compact" {
        return None;
    }
    let at: Timestamp = record.get("timestamp").time()?;
    // A run with an agent's id is the request for the summary.
    let runs = call.get("sent").get("from").get("runs").items();
    let of_session = runs.iter().rfind(|run| !run.get("agentId").exists())?;
    Some(Compacted { at, last_record: of_session.get("last").string()? })
}
