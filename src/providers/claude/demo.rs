//! The sample sessions that `panewise demo` replays, written as Claude Code would write them.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::registry::SessionsFolder;
use crate::disk;
use crate::protocol::Decision;
use crate::providers::demo::{Demo, Stage};
use crate::providers::registry::Registry;

const TRANSCRIPTS_FOLDER: &str = "projects/demo";
/// Each line is a record less its time, or else has the type `registry` and stands for a change in
/// the live registry.
const SAMPLES: [&str; 6] = [
    include_str!("../../../examples/sessions/refunds.jsonl"),
    include_str!("../../../examples/sessions/export.jsonl"),
    include_str!("../../../examples/sessions/audit.jsonl"),
    include_str!("../../../examples/sessions/search.jsonl"),
    include_str!("../../../examples/sessions/deploy.jsonl"),
    include_str!("../../../examples/sessions/upgrade.jsonl"),
];

/// Which of them ends at a permission dialog, and the call that it asks leave for.
const WAITING_SAMPLE: usize = 0;
const WAITING_CALL: &str = "toolu_3f9c10";

pub struct SampleSessions;

impl Demo for SampleSessions {
    fn create_folders(&self, root: &Path) -> Result<()> {
        disk::create_private_dir(&root.join(TRANSCRIPTS_FOLDER))?;
        disk::create_private_dir(&SessionsFolder.folder(root))
    }

    fn step_count(&self) -> usize {
        SAMPLES.iter().map(|sample| sample.lines().count()).max().unwrap_or(0)
    }

    fn write_step(&self, stage: &Stage, step: usize, now: Timestamp) -> Result<()> {
        for (number, sample) in SAMPLES.iter().enumerate() {
            if let Some(line) = sample.lines().nth(step) {
                write_record(stage, number, serde_json::from_str(line)?, now)?;
            }
        }
        Ok(())
    }

    fn write_answer(&self, stage: &Stage, decision: &Decision, now: Timestamp) -> Result<()> {
        let is_allowed = matches!(decision, Decision::Allow);
        let reply = if is_allowed {
            "The migration has run."
        } else {
            "I have left the refunds table as it was."
        };
        let result =
            json!({"type": "tool_result", "tool_use_id": WAITING_CALL, "is_error": !is_allowed});
        let text = json!({"type": "text", "text": reply});
        let records = [
            json!({"type": "user", "message": {"content": [result]}}),
            json!({"type": "assistant", "message": {"content": [text], "stop_reason": "end_turn"}}),
            json!({"type": "registry", "status": "idle"}),
        ];
        for record in records {
            write_record(stage, WAITING_SAMPLE, record, now)?;
        }
        Ok(())
    }
}

fn write_record(stage: &Stage, sample: usize, mut record: Value, now: Timestamp) -> Result<()> {
    let session = session_of(SAMPLES[sample])?;
    if record["type"] != "registry" {
        let path = stage.root.join(TRANSCRIPTS_FOLDER).join(format!("{session}.jsonl"));
        return append(&path, record, now);
    }
    record["pid"] = stage.agent_pid.into();
    record["sessionId"] = session.into();
    let path = SessionsFolder.folder(&stage.root).join(format!("{sample}.json"));
    Ok(fs::write(path, record.to_string())?)
}

#[derive(Deserialize)]
struct FirstRecord {
    #[serde(rename = "sessionId")]
    session: String,
}

fn session_of(sample: &str) -> Result<String> {
    let line = sample.lines().next().unwrap_or_default();
    let first: FirstRecord =
        serde_json::from_str(line).context("a sample must start with its session")?;
    Ok(first.session)
}

fn append(path: &Path, mut record: Value, now: Timestamp) -> Result<()> {
    record["timestamp"] = now.to_string().into();
    let mut transcript = disk::open_private(path, OpenOptions::new().append(true))?;
    Ok(transcript.write_all(format!("{record}\n").as_bytes())?)
}
