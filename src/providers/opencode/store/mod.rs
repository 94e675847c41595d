//! OpenCode's databases: `<root>/opencode.db`, and `opencode-<channel>.db` for other release channels.
//!
//! They hold credentials too. Only the tables of sessions, messages and parts are ever read.

mod database;
mod log;
mod rows;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use self::database::Database;
use crate::providers::names::{SessionName, SessionNames};
use crate::providers::sessions::{SessionListing, SessionStore, StoredSession};
use crate::transcript::database::{log_of, name_without_log};
use crate::transcript::{Location, Transcript};
use crate::{clock, disk};

/// A change to a database is taken to be of the sessions that were updated this lately.
const RECENT: Duration = Duration::from_secs(60);
/// A session's title until OpenCode has made one.
const UNTITLED: &str = "New session - ";

pub struct Databases;

impl SessionStore for Databases {
    fn list(&self, root: &Path, since: Timestamp, running: &HashSet<String>) -> SessionListing {
        let mut listing = SessionListing::default();
        for path in databases_in(root) {
            match sessions_in(&path, since, running) {
                Ok(sessions) => listing.sessions.extend(sessions),
                Err(error) => listing.problems.push(format!("{error:#}")),
            }
        }
        listing
    }

    /// The sweep reports a database that cannot be read.
    fn sessions_at(&self, path: &Path) -> Vec<StoredSession> {
        let database = path.with_file_name(name_without_log(disk::name_of(path)));
        let since = clock::now().checked_sub(RECENT).unwrap_or_default();
        sessions_in(&database, since, &HashSet::new()).unwrap_or_default()
    }

    fn root_of<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        if is_database_name(name_without_log(disk::name_of(path))) { path.parent() } else { None }
    }

    fn leads_to_sessions(&self, folder: &Path) -> bool {
        folder.as_os_str().is_empty()
    }

    fn is_transcript_name(&self, _: &str) -> bool {
        false
    }

    fn open_database(&self, location: &Location) -> Option<Result<Transcript>> {
        match location {
            Location::Database { path, conversation } if is_database_name(disk::name_of(path)) => {
                Some(log::open(path, conversation))
            }
            _ => None,
        }
    }
}

impl SessionNames for Databases {
    fn file(&self, _: &Path, database: &Path) -> PathBuf {
        log_of(database)
    }

    /// Nothing shows whether the user chose it.
    fn name_of(&self, root: &Path, session: &str) -> Option<SessionName> {
        let row = Database::open(locate(root, session)?.path()).ok()?.session(session).ok()??;
        let text = row.title.filter(|title| !title.starts_with(UNTITLED))?;
        Some(SessionName { text, is_custom: false })
    }
}

/// Most users have one database, which then need not be opened.
pub fn locate(root: &Path, session: &str) -> Option<Location> {
    let mut databases = databases_in(root);
    if databases.len() > 1 {
        databases.retain(|path| {
            let row = Database::open(path).and_then(|database| database.session(session));
            row.is_ok_and(|row| row.is_some())
        });
    }
    Some(Location::Database { path: databases.pop()?, conversation: session.to_owned() })
}

fn is_database_name(name: &str) -> bool {
    let channel =
        name.strip_prefix(super::terminal::NAME).and_then(|rest| rest.strip_suffix(".db"));
    channel.is_some_and(|channel| channel.is_empty() || channel.starts_with('-'))
}

fn databases_in(root: &Path) -> Vec<PathBuf> {
    let paths = disk::entries(root).map(|entry| entry.path());
    paths.filter(|path| is_database_name(disk::name_of(path))).collect()
}

fn sessions_in(
    path: &Path,
    since: Timestamp,
    running: &HashSet<String>,
) -> Result<Vec<StoredSession>> {
    let listed = Database::open(path).and_then(|database| database.list(path, since, running));
    listed.with_context(|| format!("cannot read {}", path.display()))
}
