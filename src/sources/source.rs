//! What a source of sessions has to offer.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::spec::{Origin, Spec};
use super::table::SourceTable;
use crate::providers::registry::Registration;
use crate::settings::Settings;
use crate::store::Store;
use crate::transcript::hidden::HostMessages;
use crate::transcript::{Location, Transcript};

/// How long an ended block is still listed by `ls --all`.
pub const ENDED_KEPT: Duration = Duration::from_secs(7 * 86_400);

/// Somewhere that sessions can be found. It only ever reads.
///
/// An error means that panewise's own store failed. What a source cannot read of its own files goes
/// into [`Found::problems`], and the rest is still listed.
pub trait Source: Sync {
    /// The origin in the specs that it makes.
    fn origin(&self) -> Origin;

    /// The sessions that are blocks now, or were lately.
    fn blocks(&self, search: &Search) -> Result<Found>;

    /// Every transcript, also those that no block has any more. A conversation's current transcript
    /// comes before its earlier ones.
    fn transcripts(&self, search: &Search) -> Result<Found>;

    /// A line for `doctor` about each of its roots: what is there, or what is wrong.
    fn check(&self, _search: &Search) -> Vec<Result<String>> {
        Vec::new()
    }

    /// Its own `[sources.NAME]` table, if it has one.
    fn own_table(&self) -> Option<SourceTable> {
        None
    }

    /// The table that governs its blocks of `provider`, if that is not the provider's own.
    fn governing_table(&self, _provider: &str) -> Option<&'static str> {
        None
    }

    /// Opens a [`Location::Database`]. `None` if the database is not one of its own.
    fn open_database(&self, _location: &Location) -> Option<Result<Transcript>> {
        None
    }

    /// For a program that keeps its own list of blocks: what the sidecar polls to follow that list.
    fn mirror(&self) -> Option<Box<dyn Mirror>> {
        None
    }

    /// How to know what its program writes into transcripts in the user's place.
    fn host_messages(&self) -> HostMessages {
        HostMessages::default()
    }

    /// The project that its program runs this process for, or the session with this id.
    fn project_of_this_process(
        &self,
        _settings: &Settings,
        _session: Option<&str>,
    ) -> Option<String> {
        None
    }

    /// The roots with which its program runs this CLI, and which setup has to cover too.
    fn roots_of_provider(&self, _provider: &str, _settings: &Settings) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Files in a session's folder through which its program gives agents memory by itself.
    fn startup_files(&self) -> &'static [&'static str] {
        &[]
    }
}

pub struct Search<'a> {
    pub settings: &'a Settings,
    pub store: &'a Store,
    /// Leaves out what has not changed since then. A source that cannot date its transcripts lists
    /// them only when this is `None`.
    pub since: Option<Timestamp>,
}

#[derive(Default)]
pub struct Found {
    pub sessions: Vec<Session>,
    /// What could not be read, in words for the user.
    pub problems: Vec<String>,
}

#[derive(Clone)]
pub struct Session {
    pub spec: Spec,
    pub standing: Standing,
    /// When its transcript last changed, if the source can tell.
    pub modified: Option<Timestamp>,
    pub registration: Option<Registration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    /// The conversation goes on in this transcript, if it goes on at all.
    Current,
    /// Its host has closed it, or the user has archived it.
    Closed,
    /// The conversation has moved on to another transcript.
    Superseded,
}

impl Session {
    pub fn new(spec: Spec, standing: Standing) -> Self {
        Self { spec, standing, modified: None, registration: None }
    }

    pub fn is_running(&self) -> bool {
        self.registration.as_ref().is_some_and(|registration| registration.alive)
    }
}

/// Follows another program's list of blocks.
pub trait Mirror: Send {
    /// Looks for the program's stores again. The next [`Self::poll`] then reports in any case.
    fn find_stores(&mut self, settings: &Settings);

    /// The program's blocks, if its stores have changed since the last poll.
    fn poll(&mut self) -> Option<Mirrored>;

    /// Whether there are any stores, and so any need to poll often.
    fn has_stores(&self) -> bool;
}

pub struct Mirrored {
    pub origin: Origin,
    pub blocks: Vec<Spec>,
    /// With any of these, a block that is missing from `blocks` may still be open.
    pub problems: Vec<String>,
}
