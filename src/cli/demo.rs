//! `demo`: the sample sessions, replayed through a real sidecar in a scratch home.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Json, blocks, board, output, scratch};
use crate::client::Client;
use crate::home::Home;
use crate::settings::Model;
use crate::{clock, disk};

const PACE: Duration = Duration::from_millis(500);
/// Claude Code's records, less their times. A `registry` line stands for a change in its live registry.
const SAMPLES: [&str; 6] = [
    include_str!("../../examples/sessions/refunds.jsonl"),
    include_str!("../../examples/sessions/export.jsonl"),
    include_str!("../../examples/sessions/audit.jsonl"),
    include_str!("../../examples/sessions/search.jsonl"),
    include_str!("../../examples/sessions/deploy.jsonl"),
    include_str!("../../examples/sessions/upgrade.jsonl"),
];

pub fn demo(format: Json) -> Result<()> {
    scratch::with_sidecar(Model { enabled: false, ..Model::default() }, |home, root| {
        show(home, root, format)
    })
}

fn show(home: &Home, root: &Path, format: Json) -> Result<()> {
    let mut client = Client::connect_to(home.socket())?;
    if board::is_possible() && !format.json {
        let (closed, is_closed) = mpsc::channel::<()>();
        return std::thread::scope(|scope| {
            scope.spawn(move || {
                replay(root, &mut client, || {
                    is_closed.recv_timeout(PACE) == Err(RecvTimeoutError::Timeout)
                })
            });
            let shown = board::board(home, false);
            drop(closed);
            shown
        });
    }
    replay(root, &mut client, || true)?;
    blocks::print_list(&client.blocks()?, format)?;
    output::hint("\nThese are samples. `panewise start` does the same for your own agents.");
    Ok(())
}

/// Writes the samples' lines in turn, as if their agents ran side by side, for as long as `pause` says to go on.
fn replay(root: &Path, client: &mut Client, pause: impl Fn() -> bool) -> Result<()> {
    let mut samples: Vec<_> = SAMPLES.iter().map(|sample| (sample.lines(), json!({}))).collect();
    for _ in 0..SAMPLES.iter().map(|sample| sample.lines().count()).max().unwrap_or(0) {
        for (number, (lines, first)) in samples.iter_mut().enumerate() {
            let Some(mut record) = lines.next().map(serde_json::from_str::<Value>).transpose()?
            else {
                continue;
            };
            if first["sessionId"].is_null() {
                *first = record.clone();
            }
            let session =
                first["sessionId"].as_str().context("a sample starts with its session")?;
            if record["type"] == "registry" {
                (record["pid"], record["sessionId"]) = (std::process::id().into(), session.into());
                std::fs::write(root.join(format!("sessions/{number}.json")), record.to_string())?;
            } else {
                record["timestamp"] = json!(clock::now());
                let mut transcript = disk::open_private(
                    &root.join(format!("projects/demo/{session}.jsonl")),
                    OpenOptions::new().append(true),
                )?;
                transcript.write_all(format!("{record}\n").as_bytes())?;
            }
        }
        client.call::<Value>("sync", ())?;
        if !pause() {
            break;
        }
    }
    Ok(())
}
