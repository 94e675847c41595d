//! The sessions that the CLIs keep in their own folders.

mod roots;
mod scan;
pub mod viewers;
mod writers;

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, anyhow};
use jiff::Timestamp;
pub use roots::{Root, root_holding, roots};
pub use scan::{FoundSession, Scan};
pub use writers::{TranscriptWriters, open_transcripts};

use crate::sources::source::{Found, Search, Session, Source, Standing};
use crate::sources::spec::{Origin, Spec};
use crate::transcript::{Location, Transcript};
use crate::{home, providers};

pub struct ProviderFolders;

impl Source for ProviderFolders {
    fn origin(&self) -> Origin {
        Origin::Discovered
    }

    fn blocks(&self, search: &Search) -> Result<Found> {
        let roots = roots(search.settings, search.store)?;
        let mut scan = scan_all(&roots, search);
        let mut writers = TranscriptWriters::default();
        writers.update(&scan, &roots);
        writers.add_to(&mut scan, &roots);
        let is_block = |found: &&FoundSession| found.stat.is_some() || found.is_running();
        let sessions = scan.sessions.values().filter(is_block).map(current_session).collect();
        Ok(Found { sessions, problems: scan.problems })
    }

    fn transcripts(&self, search: &Search) -> Result<Found> {
        let roots = roots(search.settings, search.store)?;
        let mut archive = Scan::default();
        for root in &roots {
            archive.add_archive(root, search.since.unwrap_or(Timestamp::MIN));
        }
        let mut all = Found::default();
        add_transcripts(&mut all, scan_all(&roots, search), Standing::Current);
        add_transcripts(&mut all, archive, Standing::Closed);
        Ok(all)
    }

    fn check(&self, search: &Search) -> Vec<Result<String>> {
        match roots(search.settings, search.store) {
            Ok(roots) => roots.iter().filter(|root| root.path.is_dir()).map(check_root).collect(),
            Err(error) => vec![Err(error)],
        }
    }

    fn open_database(&self, location: &Location) -> Option<Result<Transcript>> {
        providers::ALL.iter().find_map(|provider| provider.sessions().open_database(location))
    }
}

/// Whether a discovered session's transcript has left its place for its CLI's archive.
pub fn has_been_archived(spec: &Spec) -> bool {
    let provider = spec.provider.as_deref().and_then(providers::named);
    let Some(archive) = provider.and_then(|provider| provider.archive()) else { return false };
    let Spec { root: Some(root), transcript: Some(own), .. } = spec else { return false };
    if !spec.is_discovered() || own.file().is_none_or(Path::exists) {
        return false;
    }
    let archived = archive.list(root, Timestamp::MIN, &HashSet::new()).sessions;
    archived.iter().any(|session| session.location.has_same_name(own))
}

fn scan_all(roots: &[Root], search: &Search) -> Scan {
    let mut scan = Scan::of_registries(roots);
    for root in roots {
        scan.add_root(root, search.since.unwrap_or(Timestamp::MIN));
    }
    scan
}

/// `standing` is that of each session's newest transcript.
fn add_transcripts(all: &mut Found, scan: Scan, standing: Standing) {
    for found in scan.sessions.values().filter(|found| found.stat.is_some()) {
        let newest = Session { standing, ..current_session(found) };
        all.sessions.push(newest.clone());
        for location in &found.older {
            let spec = Spec { transcript: Some(location.clone()), ..newest.spec.clone() };
            all.sessions.push(Session { spec, standing: Standing::Superseded, ..newest.clone() });
        }
    }
    all.problems.extend(scan.problems);
}

fn current_session(found: &FoundSession) -> Session {
    Session {
        spec: found.spec(),
        standing: Standing::Current,
        modified: found.stat.map(|stat| stat.modified),
        registration: found.registration.clone(),
    }
}

fn check_root(root: &Root) -> Result<String> {
    let mut scan = Scan::default();
    scan.add_root(root, Timestamp::MIN);
    if let Some(problem) = scan.problems.pop() {
        return Err(anyhow!(problem));
    }
    let count = scan.sessions.len();
    let sessions = if count == 1 { "session" } else { "sessions" };
    Ok(format!("{count} {sessions} of {} in {}", root.provider.title(), home::shown(&root.path)))
}
