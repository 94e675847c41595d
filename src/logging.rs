//! Logs: redacted, as text or JSON, to a rotating file and, in the foreground, to stderr.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use anyhow::{Context, Result};
use tracing::level_filters::LevelFilter;
use tracing::{Metadata, Subscriber};
use tracing_subscriber::filter::{FilterExt, Targets, filter_fn};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Registry, fmt, reload};

use crate::redact::Redactor;
use crate::settings::{Level, Log, LogFormat};
use crate::{clock, disk};

const LARGEST_FILE: u64 = 5 << 20;
const OLD_FILES_KEPT: u32 = 2;
const WARNING_CHARS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Destination {
    File,
    FileAndStderr,
}

/// Changes the settings of the running log.
#[derive(Clone)]
pub struct LogHandle {
    /// Which events are written in each format. The format that is not in use gets none.
    text_events: reload::Handle<Targets, Registry>,
    json_events: reload::Handle<Targets, Registry>,
    sink: Arc<Sink>,
}

/// Makes this the process's log. It can be done only once.
pub fn start(
    settings: &Log,
    redactor: Redactor,
    file: PathBuf,
    destination: Destination,
) -> Result<LogHandle> {
    let logger = Logger::new(file, destination);
    logger.handle.apply(settings, redactor)?;
    logger.subscriber.try_init().context("cannot start logging")?;
    Ok(logger.handle)
}

/// A log that is not installed, and writes nothing until its handle is given settings.
struct Logger {
    subscriber: Box<dyn Subscriber + Send + Sync>,
    handle: LogHandle,
}

impl Logger {
    fn new(file: PathBuf, destination: Destination) -> Self {
        let sink = Arc::new(Sink { file, destination, redactor: RwLock::default() });
        let (text_filter, text_events) = reload::Layer::new(Targets::new());
        let (json_filter, json_events) = reload::Layer::new(Targets::new());
        // Spans outlive a change of settings, so both formats always keep them.
        let spans = || filter_fn(|metadata: &Metadata<'_>| metadata.is_span());
        let layer = || fmt::layer().with_ansi(false).with_target(false).with_writer(sink.clone());
        let text = layer().with_filter(text_filter.or(spans()));
        let json = layer().json().flatten_event(true).with_filter(json_filter.or(spans()));
        Self {
            subscriber: Box::new(tracing_subscriber::registry().with(text.and_then(json))),
            handle: LogHandle { text_events, json_events, sink },
        }
    }
}

impl LogHandle {
    pub fn apply(&self, settings: &Log, redactor: Redactor) -> Result<()> {
        *self.sink.redactor.write().unwrap_or_else(PoisonError::into_inner) = redactor;
        let wanted = wanted_events(settings.level)?;
        match settings.format {
            LogFormat::Text => {
                self.text_events.reload(wanted)?;
                self.json_events.reload(Targets::new())?;
            }
            LogFormat::Json => {
                self.json_events.reload(wanted)?;
                self.text_events.reload(Targets::new())?;
            }
        }
        Ok(())
    }
}

/// `PANEWISE_LOG` overrides the level in the settings.
fn wanted_events(level: Level) -> Result<Targets> {
    if let Ok(directives) = std::env::var("PANEWISE_LOG")
        && !directives.is_empty()
    {
        return directives.parse().context("PANEWISE_LOG: expected a level such as `debug`");
    }
    let filter = match level {
        Level::Off => LevelFilter::OFF,
        Level::Error => LevelFilter::ERROR,
        Level::Warn => LevelFilter::WARN,
        Level::Info => LevelFilter::INFO,
        Level::Debug => LevelFilter::DEBUG,
        Level::Trace => LevelFilter::TRACE,
    };
    Ok(Targets::new().with_default(filter))
}

/// One warning from a process that is too short-lived to set logging up.
pub fn warn_once(file: &Path, format: LogFormat, redactor: &Redactor, message: &str) {
    let now = clock::now();
    let message = redactor.preview(message, WARNING_CHARS);
    let line = match format {
        LogFormat::Text => format!("{now}  WARN {message}"),
        LogFormat::Json => {
            serde_json::json!({"timestamp": now, "level": "WARN", "message": message}).to_string()
        }
    };
    let _ = append(file, &format!("{line}\n"));
}

/// The log and its older parts, newest first.
pub fn all_files(file: &Path) -> Vec<PathBuf> {
    let mut files = vec![file.to_owned()];
    for age in 1..=OLD_FILES_KEPT {
        files.push(file.with_extension(format!("log.{age}")));
    }
    files
}

/// Opens the file for each line, since hooks share it and `memory scrub` replaces it.
fn append(file: &Path, line: &str) -> Result<()> {
    let mut log = disk::open_private(file, OpenOptions::new().append(true))?;
    log.write_all(line.as_bytes())?;
    if log.metadata()?.len() > LARGEST_FILE {
        rotate(file);
    }
    Ok(())
}

fn rotate(file: &Path) {
    let files = all_files(file);
    for age in (1..files.len()).rev() {
        let _ = fs::rename(&files[age - 1], &files[age]);
    }
}

/// Takes whole formatted lines, and redacts them before they go anywhere.
struct Sink {
    file: PathBuf,
    destination: Destination,
    redactor: RwLock<Redactor>,
}

impl Sink {
    /// A JSON line is redacted string by string, so that it stays valid.
    fn redact_line(&self, line: &str) -> String {
        let redactor = self.redactor.read().unwrap_or_else(PoisonError::into_inner);
        let redacted = match serde_json::from_str(line) {
            Ok(value) => redactor.json_text(value),
            Err(_) => redactor.redact(line),
        };
        format!("{redacted}\n")
    }
}

impl Write for &Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = self.redact_line(String::from_utf8_lossy(bytes).trim_end());
        // A log that cannot be written must not stop the work that it describes.
        let _ = append(&self.file, &line);
        if self.destination == Destination::FileAndStderr {
            let _ = io::stderr().write_all(line.as_bytes());
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redact::scrubbed::ScrubList;

    #[test]
    fn a_reload_changes_the_level_the_format_and_the_redactor_inside_an_open_span() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("panewise.log");
        let Logger { subscriber, handle } = Logger::new(file.clone(), Destination::File);
        let _default = subscriber.set_default();
        let log_two_levels = || {
            tracing::info!("info on plums");
            tracing::debug!("debug on plums");
        };

        let text = Log { level: Level::Info, format: LogFormat::Text };
        handle.apply(&text, Redactor::default()).unwrap();
        let _span = tracing::info_span!("block", id = "b1").entered();
        log_two_levels();
        let json = Log { level: Level::Debug, format: LogFormat::Json };
        let patterns = vec![regex::bytes::Regex::new("plums").unwrap()];
        handle.apply(&json, Redactor::new(patterns, ScrubList::default())).unwrap();
        log_two_levels();

        let content = fs::read_to_string(file).unwrap();
        let lines: Vec<&str> = content.lines().collect();
        assert_eq!(lines.len(), 3, "{content}");
        assert!(lines[0].ends_with(r#"INFO block{id="b1"}: info on plums"#), "{content}");
        let last: serde_json::Value = serde_json::from_str(lines[2]).unwrap();
        assert_eq!(last["message"], "debug on <redacted>");
        assert_eq!(last["span"]["id"], "b1");
    }
}
