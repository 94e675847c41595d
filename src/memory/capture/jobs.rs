//! The life of a queued summary: whether it is tried, and what becomes of the model's reply.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::background::Background;
use super::batch::WrittenTurn;
use super::job::Job;
use super::vetting;
use crate::disk::Durability;
use crate::memory::Memory;
use crate::memory::files::record;
use crate::memory::files::redacted::RedactedDocument;
use crate::memory::files::summary::Summary;
use crate::memory::index::MemoryIndex;
use crate::policy::Policy;
use crate::protocol::{Generated, Outcome};
use crate::store::{QueuedJob, Store};

/// A job that has waited this long is dropped.
pub const JOBS_EXPIRE: Duration = Duration::from_secs(24 * 3600);
const MOST_ATTEMPTS: u32 = 4;
const FIRST_WAIT_AFTER_FAILURE: Duration = Duration::from_secs(10);
/// Each further failure makes the wait this many times as long.
const WAIT_GROWTH: u32 = 6;
const WAIT_WITHOUT_MODEL: Duration = Duration::from_secs(120);

/// One try at a turn's summary.
pub struct Attempt {
    pub job: Job,
    pub background: Background,
}

/// `None` unless the job is to be tried now. One that never can be is dropped.
pub fn begin(
    memory: &Memory,
    store: &Store,
    policy: &Policy,
    queued: &QueuedJob,
) -> Result<Option<Attempt>> {
    if let Ok(job) = serde_json::from_str::<Job>(&queued.job)
        && queued.attempts < MOST_ATTEMPTS
        && is_wanted(memory, store, policy, &queued.turn, &job)?
    {
        // The attempt is counted first, so that a job which crashes the sidecar is not tried for ever.
        store.put_off_job(queued, queued.attempts + 1, queued.due_at)?;
        let background = background_of(memory, store, policy, &queued.turn, &job);
        return Ok(Some(Attempt { job, background }));
    }
    drop_for_good(store, queued)?;
    Ok(None)
}

/// A summary is worth making without it, as when the index is locked.
fn background_of(
    memory: &Memory,
    store: &Store,
    policy: &Policy,
    turn: &str,
    job: &Job,
) -> Background {
    let gathered = awaiting_file(memory, store, turn, job).and_then(|file| match file {
        Some(file) => Background::gather(memory, policy, &file.path, job),
        None => Ok(Background::default()),
    });
    gathered.unwrap_or_else(|error| {
        tracing::warn!("turn {turn} is summarised without its background: {error:#}");
        Background::default()
    })
}

/// The settings and the file may both have changed since the job was queued.
pub fn is_wanted(
    memory: &Memory,
    store: &Store,
    policy: &Policy,
    turn: &str,
    job: &Job,
) -> Result<bool> {
    if policy.forgotten.contains(turn) || !job.is_allowed(policy) {
        return Ok(false);
    }
    Ok(awaiting_file(memory, store, turn, job)?.is_some())
}

/// Takes the text of every unwanted job out of the store. Returns the turns that still have a job.
pub fn drop_unwanted(memory: &Memory, store: &Store, policy: &Policy) -> Result<HashSet<String>> {
    let mut kept = HashSet::new();
    let turns = store.turns_with_jobs()?;
    for turn in &turns {
        let Some(stored) = store.job_of(turn)? else { continue };
        if let Ok(job) = serde_json::from_str::<Job>(&stored)
            && is_wanted(memory, store, policy, turn, &job)?
        {
            kept.insert(turn.clone());
        } else {
            store.drop_job(turn, Some(&stored))?;
        }
    }
    if kept.len() < turns.len() {
        store.purge_log()?;
    }
    Ok(kept)
}

/// Puts the reply into the turn's file, and then drops the job or puts it off.
/// `queued` is as [`begin`] was given it.
pub fn finish(
    memory: &Memory,
    store: &Store,
    policy: &Policy,
    queued: &QueuedJob,
    attempt: &Attempt,
    generated: &Generated,
    now: Timestamp,
) -> Result<Option<WrittenTurn>> {
    let job = &attempt.job;
    if !is_wanted(memory, store, policy, &queued.turn, job)? {
        drop_for_good(store, queued)?;
        return Ok(None);
    }
    let written = match &generated.text {
        Some(reply) => apply_reply(memory, store, policy, &queued.turn, attempt, reply)?,
        None => None,
    };
    let is_to_be_asked_anew = written.is_none() && attempt.background.is_withdrawn(policy);
    let outcome = if is_to_be_asked_anew { Outcome::Superseded } else { generated.outcome };
    match retry_after(outcome, queued.attempts) {
        Some(retry) if retry.wait.is_zero() => {
            store.put_off_job(queued, retry.attempts, queued.due_at)?;
        }
        Some(retry) => {
            let due_at = now.as_second() + retry.wait.as_secs().cast_signed();
            store.put_off_job(queued, retry.attempts, due_at)?;
        }
        None => store.drop_job(&queued.turn, Some(&queued.job))?,
    }
    Ok(written)
}

/// For a job whose text is not to stay anywhere.
fn drop_for_good(store: &Store, queued: &QueuedJob) -> Result<()> {
    store.drop_job(&queued.turn, Some(&queued.job))?;
    store.purge_log()
}

#[derive(Debug, PartialEq)]
struct Retry {
    /// How many attempts count as made.
    attempts: u32,
    /// With none, the job keeps its place in the queue.
    wait: Duration,
}

/// `None` if the job is over. A call that never ran is not an attempt.
fn retry_after(outcome: Outcome, earlier_attempts: u32) -> Option<Retry> {
    let retry = match outcome {
        // A reply of the wrong shape leaves one more try at most.
        Outcome::Rejected => {
            Retry { attempts: (earlier_attempts + 1).max(MOST_ATTEMPTS - 1), wait: Duration::ZERO }
        }
        Outcome::Failed | Outcome::Timeout => Retry {
            attempts: earlier_attempts + 1,
            wait: FIRST_WAIT_AFTER_FAILURE * WAIT_GROWTH.pow(earlier_attempts.min(MOST_ATTEMPTS)),
        },
        Outcome::Unavailable => Retry { attempts: earlier_attempts, wait: WAIT_WITHOUT_MODEL },
        // After these the Scribe pauses the whole queue.
        Outcome::OverBudget | Outcome::Superseded => {
            Retry { attempts: earlier_attempts, wait: Duration::ZERO }
        }
        _ => return None,
    };
    if retry.attempts < MOST_ATTEMPTS { Some(retry) } else { None }
}

/// `None` if the reply is of no use, or the turn was edited, forgotten or continued meanwhile.
fn apply_reply(
    memory: &Memory,
    store: &Store,
    policy: &Policy,
    turn: &str,
    Attempt { job, background }: &Attempt,
    reply: &str,
) -> Result<Option<WrittenTurn>> {
    let writer = memory.writer()?;
    if background.is_withdrawn(policy) {
        return Ok(None);
    }
    let Some(file) = awaiting_file(memory, store, turn, job)? else { return Ok(None) };
    let Ok(summary) = Summary::repair(reply, memory.redactor()) else { return Ok(None) };
    let Some(document) =
        vetting::summarised(&file.document, summary, job, background, memory.redactor())
    else {
        return Ok(None);
    };
    writer.save(&file.path, &document, Durability::Flushed)?;
    let written = WrittenTurn::new(memory, &file.path, &document);
    MemoryIndex::new(memory).note_changes(&[file.path]);
    Ok(Some(written))
}

struct TurnFile {
    path: String,
    document: RedactedDocument,
}

/// Whether the turn has a file that a summary made of `job` may go into.
pub(super) fn is_awaited(memory: &Memory, store: &Store, turn: &str, job: &Job) -> bool {
    matches!(awaiting_file(memory, store, turn, job), Ok(Some(_)))
}

fn awaiting_file(
    memory: &Memory,
    store: &Store,
    turn: &str,
    job: &Job,
) -> Result<Option<TurnFile>> {
    if let Some(entry) = store.ledger_entry(turn)?
        && entry.extent == job.extent
        && let Some(path) = entry.path
        && let Ok(bytes) = memory.bytes(&path)
        && let Some(document) = RedactedDocument::unedited(&bytes)
        && record::lacks_summary(&document)
    {
        return Ok(Some(TurnFile { path, document }));
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_call_that_ran_uses_up_an_attempt() {
        let retry =
            |attempts, seconds| Some(Retry { attempts, wait: Duration::from_secs(seconds) });
        for (outcome, earlier_attempts, expected) in [
            (Outcome::Accepted, 0, None),
            (Outcome::Gated, 0, None),
            (Outcome::Rejected, 0, retry(3, 0)),
            (Outcome::Rejected, 3, None),
            (Outcome::Failed, 0, retry(1, 10)),
            (Outcome::Timeout, 2, retry(3, 360)),
            (Outcome::Failed, 3, None),
            (Outcome::OverBudget, 3, retry(3, 0)),
            (Outcome::Unavailable, 0, retry(0, 120)),
            (Outcome::Superseded, 1, retry(1, 0)),
        ] {
            assert_eq!(retry_after(outcome, earlier_attempts), expected, "{outcome:?}");
        }
    }
}
