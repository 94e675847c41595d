//! Logs: redacted, as text or JSON, to a rotating file and, in the foreground, to stderr.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use anyhow::{Context, Result};
use tracing::Metadata;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::{Targets, dynamic_filter_fn};
use tracing_subscriber::prelude::*;

use crate::settings::{Level, Log, LogFormat};
use crate::{clock, disk, redact};

const ROTATE_AT: u64 = 5 << 20;
const OLD_FILES_KEPT: u32 = 2;

static IN_FORCE: RwLock<Option<(Targets, LogFormat)>> = RwLock::new(None);

pub fn start(settings: &Log, file: PathBuf, also_stderr: bool) -> Result<()> {
    apply(settings)?;
    let sink = Arc::new(Sink { file, also_stderr });
    let only = |format| dynamic_filter_fn(move |metadata, _| is_wanted(metadata, format));
    let layer = || {
        tracing_subscriber::fmt::layer()
            .with_ansi(false)
            .with_target(false)
            .with_writer(Arc::clone(&sink))
    };
    let text = layer().with_filter(only(LogFormat::Text));
    let json = layer().json().flatten_event(true).with_filter(only(LogFormat::Json));
    tracing_subscriber::registry()
        .with(text.and_then(json))
        .try_init()
        .context("cannot start logging")
}

pub fn apply(settings: &Log) -> Result<()> {
    let level = match settings.level {
        Level::Off => LevelFilter::OFF,
        Level::Error => LevelFilter::ERROR,
        Level::Warn => LevelFilter::WARN,
        Level::Info => LevelFilter::INFO,
        Level::Debug => LevelFilter::DEBUG,
        Level::Trace => LevelFilter::TRACE,
    };
    let targets = match std::env::var("PANEWISE_LOG") {
        Ok(wish) if !wish.is_empty() => {
            wish.parse().context("PANEWISE_LOG: expected a level such as `debug`")?
        }
        _ => Targets::new().with_default(level),
    };
    *IN_FORCE.write().unwrap_or_else(PoisonError::into_inner) = Some((targets, settings.format));
    Ok(())
}

fn is_wanted(metadata: &Metadata<'_>, format: LogFormat) -> bool {
    let in_force = IN_FORCE.read().unwrap_or_else(PoisonError::into_inner);
    // Spans outlive a change of settings, so both formats always keep them.
    metadata.is_span()
        || in_force.as_ref().is_some_and(|(targets, wanted)| {
            *wanted == format && targets.would_enable(metadata.target(), metadata.level())
        })
}

/// One warning from a process that is too short-lived to set logging up.
pub fn warn_once(file: &Path, format: LogFormat, message: &str) {
    let (now, message) = (clock::now(), redact::preview(message, 1000));
    let line = match format {
        LogFormat::Text => format!("{now}  WARN {message}\n"),
        LogFormat::Json => format!(
            "{}\n",
            serde_json::json!({"timestamp": now, "level": "WARN", "message": message})
        ),
    };
    let _ = append(file, &line);
}

/// The log and its older parts, newest first.
pub fn all_files(file: &Path) -> Vec<PathBuf> {
    let older = (1..=OLD_FILES_KEPT).map(|age| file.with_extension(format!("log.{age}")));
    std::iter::once(file.to_owned()).chain(older).collect()
}

/// Opens the file for each line, since hooks share it and `memory scrub` replaces it.
fn append(file: &Path, line: &str) -> Result<()> {
    let mut log = disk::open_private(file, OpenOptions::new().append(true))?;
    log.write_all(line.as_bytes())?;
    if log.metadata()?.len() > ROTATE_AT {
        for pair in all_files(file).windows(2).rev() {
            let _ = fs::rename(&pair[0], &pair[1]);
        }
    }
    Ok(())
}

struct Sink {
    file: PathBuf,
    also_stderr: bool,
}

impl Write for &Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = format!("{}\n", redact_line(String::from_utf8_lossy(bytes).trim_end()));
        // A log that cannot be written must not stop the work that it describes.
        let _ = append(&self.file, &line);
        if self.also_stderr {
            let _ = io::stderr().write_all(line.as_bytes());
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A JSON line is redacted string by string, so that it stays valid.
fn redact_line(line: &str) -> String {
    match serde_json::from_str(line) {
        Ok(value) => redact::json(value).to_string(),
        Err(_) => redact::redact(line).into_owned(),
    }
}
