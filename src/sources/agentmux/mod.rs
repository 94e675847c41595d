//! AgentMux, a terminal server that keeps its agents' output in SQLite. Its stores are only read.

mod authors;
mod caller;
mod frames;
mod mirror;
mod objects;
mod panes;
mod stores;
mod zone;

use std::path::PathBuf;

use anyhow::{Result, anyhow};
pub use panes::{PANE_VARIABLE, own_pane};
pub use stores::{panes_beside_own, table};

use self::mirror::StoreMirror;
use self::stores::{Stores, TABLE};
use crate::settings::Settings;
use crate::sources::source::{Found, Mirror, Search, Session, Source, Standing};
use crate::sources::spec::Origin;
use crate::sources::table::SourceTable;
use crate::transcript::hidden::HostMessages;
use crate::transcript::{Location, Transcript};
use crate::{disk, home};

pub struct AgentMux;

impl Source for AgentMux {
    fn origin(&self) -> Origin {
        panes::origin()
    }

    fn blocks(&self, search: &Search) -> Result<Found> {
        let mut found = Found::default();
        for stores in Stores::of_all_roots(search.settings) {
            let blocks = stores.blocks(&mut found.problems);
            found
                .sessions
                .extend(blocks.into_iter().map(|spec| Session::new(spec, Standing::Current)));
        }
        Ok(found)
    }

    fn transcripts(&self, search: &Search) -> Result<Found> {
        let mut found = Found::default();
        if search.since.is_none() {
            for stores in Stores::of_all_roots(search.settings) {
                found.sessions.extend(stores.zones(&mut found.problems));
            }
        }
        Ok(found)
    }

    fn check(&self, search: &Search) -> Vec<Result<String>> {
        let mut checks = Vec::new();
        for root in stores::table().roots(search.settings).iter().filter(|root| root.is_dir()) {
            let mut problems = Vec::new();
            let count = Stores::under(root).blocks(&mut problems).len();
            checks.push(match problems.pop() {
                Some(problem) => Err(anyhow!(problem)),
                None => Ok(format!("{count} blocks of AgentMux in {}", home::shown(root))),
            });
        }
        checks
    }

    fn own_table(&self) -> Option<SourceTable> {
        Some(stores::table())
    }

    /// Its table allows model calls, so it covers only the panes whose vendor those calls go to.
    fn governing_table(&self, provider: &str) -> Option<&'static str> {
        if provider == panes::NATIVE_PROVIDER { Some(TABLE) } else { None }
    }

    fn open_database(&self, location: &Location) -> Option<Result<Transcript>> {
        match location {
            Location::Database { path, conversation } if path.ends_with(stores::FILE_STORE) => {
                Some(zone::open(path, conversation))
            }
            _ => None,
        }
    }

    fn mirror(&self) -> Option<Box<dyn Mirror>> {
        Some(Box::<StoreMirror>::default())
    }

    fn host_messages(&self) -> HostMessages {
        authors::host_messages()
    }

    fn project_of_this_process(
        &self,
        settings: &Settings,
        session: Option<&str>,
    ) -> Option<String> {
        caller::own_project(settings, session)
    }

    /// It gives the CLI a root of its own, and one more for each account that is bound to an agent.
    fn roots_of_provider(&self, provider: &str, settings: &Settings) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for shared in table().roots(settings).iter().map(|root| root.join("shared")) {
            folders.push(shared.join("providers"));
            folders.extend(disk::entries(&shared.join("identities")).map(|entry| entry.path()));
        }
        let roots = folders.iter().map(|folder| folder.join(provider));
        roots.filter(|root| provider == panes::NATIVE_PROVIDER && root.is_dir()).collect()
    }

    fn startup_files(&self) -> &'static [&'static str] {
        &["AGENTMUX_MEMORY.md"]
    }
}
