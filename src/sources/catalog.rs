//! The one catalog of sessions: what every source has, put together.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::source::{Found, Search, Session, Standing};
use super::spec::Spec;
use crate::settings::Settings;
use crate::transcript::Location;
use crate::{clock, providers};

/// A file's time can lag this far behind its last record's.
pub const FILE_TIME_LAG: Duration = Duration::from_secs(2);

/// The sessions that are blocks now, or were lately, in the order of the list of sources.
pub fn blocks(search: &Search) -> Result<Vec<Session>> {
    let mut sessions = Vec::new();
    for source in super::ALL {
        sessions.extend(source.blocks(search)?.sessions);
    }
    Ok(sessions)
}

/// Every transcript, in the order of the list of sources.
pub fn transcripts(search: &Search) -> Result<Found> {
    let mut all = Found::default();
    for source in super::ALL {
        let found = source.transcripts(search)?;
        all.sessions.extend(found.sessions);
        all.problems.extend(found.problems);
    }
    Ok(all)
}

pub struct ToRecord {
    pub spec: Spec,
    /// Nothing writes to the transcript any more, so its last turn is over too.
    pub is_over: bool,
}

pub struct Recordable {
    /// Each is there once, and the oldest is first.
    pub transcripts: Vec<ToRecord>,
    /// What could not be listed.
    pub problems: Vec<String>,
}

/// The transcripts whose turns are to be recorded.
pub fn to_record(search: &Search, now: Timestamp) -> Result<Recordable> {
    let since = search.since.map(|since| since.checked_sub(FILE_TIME_LAG).unwrap_or(since));
    let Found { mut sessions, problems } = transcripts(&Search { since, ..*search })?;

    let of_hosts = sessions.iter().filter(|session| !session.spec.is_discovered());
    let hosted: HashSet<String> = of_hosts.filter_map(transcript_key).collect();
    if !hosted.is_empty() {
        sessions.retain(|session| {
            !session.spec.is_discovered()
                || transcript_key(session).is_none_or(|key| !hosted.contains(&key))
        });
    }

    // A fork copies turns, which should be filed under the session that had them first. Sessions
    // that cannot be dated come newest first, so they are turned round, and go last.
    sessions.reverse();
    sessions.sort_by_cached_key(|session| (session.modified.is_none(), created_at(session)));
    let stale_after = search.settings.sweep.stale_after.0;
    let to_record = |session: Session| ToRecord {
        is_over: is_over(&session, stale_after, now),
        spec: session.spec,
    };
    Ok(Recordable { transcripts: sessions.into_iter().map(to_record).collect(), problems })
}

fn transcript_key(session: &Session) -> Option<String> {
    session.spec.transcript.as_ref().map(Location::key)
}

fn created_at(session: &Session) -> Option<std::time::SystemTime> {
    session.spec.transcript.as_ref()?.file()?.metadata().ok()?.created().ok()
}

fn is_over(session: &Session, stale_after: Duration, now: Timestamp) -> bool {
    if session.standing != Standing::Current {
        return true;
    }
    // Only its host can say that a host's block is over.
    let is_stale = session.modified.is_some_and(|at| clock::elapsed(at, now) >= stale_after);
    session.spec.is_discovered() && !session.is_running() && is_stale
}

/// The roots that the settings name and that are not there. If no root of any kind is there, the
/// first CLI's stands for them all, so that a new user is told once.
pub fn missing_roots(settings: &Settings, learned: &[super::folders::Root]) -> Vec<String> {
    let tables = super::tables();
    let any_exists = learned.iter().any(|root| root.path.is_dir())
        || tables.iter().flat_map(|table| table.roots(settings)).any(|root| root.is_dir());
    let mut problems = Vec::new();
    for (position, table) in tables.iter().take(providers::ALL.len()).enumerate() {
        let is_named = settings.source(table.name).roots.is_some();
        let stands_for_all = position == 0 && !any_exists;
        if !is_named && !stands_for_all {
            continue;
        }
        for root in table.roots(settings).iter().filter(|root| !root.is_dir()) {
            problems.push(format!(
                "{} does not exist; start the agent once, or correct sources.{}.roots",
                root.display(),
                table.name
            ));
        }
    }
    problems
}
