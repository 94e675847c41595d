//! The sample sessions that `panewise demo` replays, written as Claude Code would write them.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::registry::SessionsFolder;
use crate::disk;
use crate::providers::demo::Demo;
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

pub struct SampleSessions;

impl Demo for SampleSessions {
    fn create_folders(&self, root: &Path) -> Result<()> {
        disk::create_private_dir(&root.join(TRANSCRIPTS_FOLDER))?;
        disk::create_private_dir(&SessionsFolder.folder(root))
    }

    fn step_count(&self) -> usize {
        SAMPLES.iter().map(|sample| sample.lines().count()).max().unwrap_or(0)
    }

    fn write_step(&self, root: &Path, step: usize, now: Timestamp) -> Result<()> {
        for (number, sample) in SAMPLES.iter().enumerate() {
            let Some(line) = sample.lines().nth(step) else { continue };
            let record: Value = serde_json::from_str(line)?;
            let session = session_of(sample)?;
            if record["type"] == "registry" {
                let path = SessionsFolder.folder(root).join(format!("{number}.json"));
                register(&path, record, &session)?;
            } else {
                let path = root.join(TRANSCRIPTS_FOLDER).join(format!("{session}.jsonl"));
                append(&path, record, now)?;
            }
        }
        Ok(())
    }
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

/// This process stands in for every agent, so they all count as running.
fn register(path: &Path, mut registration: Value, session: &str) -> Result<()> {
    registration["pid"] = std::process::id().into();
    registration["sessionId"] = session.into();
    Ok(fs::write(path, registration.to_string())?)
}

fn append(path: &Path, mut record: Value, now: Timestamp) -> Result<()> {
    record["timestamp"] = now.to_string().into();
    let mut transcript = disk::open_private(path, OpenOptions::new().append(true))?;
    Ok(transcript.write_all(format!("{record}\n").as_bytes())?)
}
