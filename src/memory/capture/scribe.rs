//! Which turns are summarised, what the model is shown of them, and what becomes of its answer.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::conversation::turn::Turn;
use crate::memory::files::document::Document;
use crate::memory::files::record;
use crate::memory::files::summary::Summary;
use crate::memory::{Memory, index};
use crate::protocol::Outcome;
use crate::settings::{Settings, When};
use crate::sources::Spec;
use crate::store::Store;

pub const JOBS_EXPIRE: Duration = Duration::from_secs(24 * 3600);
const ATTEMPTS: u32 = 4;
const SUBSTANTIAL_CHARS: usize = 500;
const SETTLING_WORDS: &[&str] = &[
    "always ",
    "never ",
    "from now on",
    "prefer",
    "instead",
    "decid",
    "let's use",
    "go with",
    "remember",
    "don't ",
    "do not ",
    "must ",
];

/// A turn that waits for its summary. Everything in it is redacted.
#[derive(Serialize, Deserialize)]
pub struct Job {
    /// Of the turn, when this was made of it.
    pub extent: u32,
    /// Says whose account pays.
    pub spec: Spec,
    pub source: String,
    pub cwd: Option<PathBuf>,
    pub request: String,
    pub calls: String,
    pub response: String,
}

/// Whether the developer's words state a wish or a decision. It knows English only; longer turns count anyway.
pub fn settles_something(words: &str) -> bool {
    let words = words.to_lowercase();
    SETTLING_WORDS.iter().any(|word| words.contains(word))
}

/// Whether a turn did real work or settled something.
pub fn is_worth_a_summary(turn: &Turn) -> bool {
    let (request, response) = (&turn.request, turn.response());
    let is_long = request.chars().count() + response.chars().count() >= SUBSTANTIAL_CHARS;
    turn.call_count > 0 || (!response.is_empty() && (is_long || settles_something(request)))
}

impl Job {
    pub fn of(turn: &Turn, spec: &Spec, source: &str) -> Self {
        let left_out = turn.call_count - turn.calls.len();
        let more = if left_out > 0 {
            format!("\n({left_out} more calls are not shown)")
        } else {
            String::new()
        };
        let ending = turn
            .ending
            .map(|ending| format!("\n\n(The turn's ending: {ending})"))
            .unwrap_or_default();
        Self {
            extent: turn.extent,
            spec: spec.clone(),
            source: source.to_owned(),
            cwd: turn.context.cwd.clone(),
            request: turn.request.clone(),
            calls: turn.calls.join("\n") + &more,
            response: turn.response() + &ending,
        }
    }

    /// Settings may have changed since it was queued.
    pub fn is_allowed(&self, settings: &crate::policy::Policy) -> bool {
        let is_excluded =
            self.cwd.iter().chain(&self.spec.cwd).any(|folder| settings.excludes(folder));
        settings.tasks.scribe != When::Off
            && settings.allows_model(&self.source)
            && !is_excluded
            && self.spec.cli.as_deref() != Some("")
    }

    pub fn material(&self) -> String {
        [self.request.as_str(), &self.calls, &self.response].join("\n")
    }
}

#[derive(Debug, PartialEq)]
pub enum Next {
    Done,
    Retry { attempts: u32, wait: Duration },
}

/// `attempts` were made before this one. A call that never ran is not one.
pub fn after(outcome: Outcome, attempts: u32) -> Next {
    let retry = |attempts, seconds| {
        if attempts < ATTEMPTS {
            Next::Retry { attempts, wait: Duration::from_secs(seconds) }
        } else {
            Next::Done
        }
    };
    match outcome {
        // A bad shape leaves exactly one more try.
        Outcome::Rejected => retry((attempts + 1).max(ATTEMPTS - 1), 0),
        Outcome::Failed | Outcome::Timeout => {
            retry(attempts + 1, 10 * 6_u64.pow(attempts.min(ATTEMPTS)))
        }
        Outcome::OverBudget | Outcome::Unavailable => retry(attempts, 120),
        Outcome::Superseded => retry(attempts, 0),
        _ => Next::Done,
    }
}

pub fn has_attempts_left(attempts: u32) -> bool {
    attempts < ATTEMPTS
}

/// The file of a turn, if a summary that is made of `job` may go into it.
pub fn awaiting_summary(
    memory: &Memory,
    store: &Store,
    turn: &str,
    job: &Job,
) -> Result<Option<(String, Document)>> {
    let path = store
        .ledger_entry(turn)?
        .filter(|entry| entry.extent == job.extent)
        .and_then(|entry| entry.path);
    let document = path.as_ref().and_then(|path| Document::unedited(&memory.bytes(path).ok()?));
    Ok(path.zip(document.filter(|document| document.get("summary") == Some("plain"))))
}

/// Returns the file's path and document, unless it was edited, forgotten or continued meanwhile.
pub fn apply(
    memory: &Memory,
    store: &Store,
    turn: &str,
    job: &Job,
    reply: &str,
) -> Result<Option<(String, Document)>> {
    let writer = memory.writer()?;
    let (Some((path, document)), Ok(summary)) =
        (awaiting_summary(memory, store, turn, job)?, Summary::repair(reply))
    else {
        return Ok(None);
    };
    let Some(document) =
        record::with_summary(&document, &summary, summary.unverified(&job.material()))
    else {
        return Ok(None);
    };
    writer.write(&path, &document.sealed())?;
    index::note_changes(memory, std::slice::from_ref(&path));
    Ok(Some((path, document)))
}
