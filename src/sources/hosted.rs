//! The blocks that hosts have opened through the API, as `state.db` remembers them.

use std::path::Path;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::Deserialize;

use super::folders::{self, Root};
use super::source::{ENDED_KEPT, Found, Search, Session, Source, Standing};
use super::spec::{Origin, Spec};
use crate::protocol::methods::OpenBlock;
use crate::transcript::{Location, Stat};
use crate::{clock, disk, providers, text};

pub struct HostedStreams;

/// The part of a block's saved row that says which transcripts it has had.
#[derive(Default, Deserialize)]
#[serde(default)]
struct SavedTranscripts {
    spec: Spec,
    /// Newest first.
    earlier: Vec<Spec>,
    closed: bool,
}

impl SavedTranscripts {
    fn standing(&self) -> Standing {
        if self.closed { Standing::Closed } else { Standing::Current }
    }

    fn into_sessions(self) -> Vec<Session> {
        let standing = self.standing();
        let earlier = self.earlier.into_iter().map(|spec| Session::new(spec, Standing::Superseded));
        let mut sessions = Vec::new();
        // The host's order stands, whatever the files' times say.
        let mut latest_possible = Timestamp::MAX;
        for session in std::iter::once(Session::new(self.spec, standing)).chain(earlier) {
            let file = session.spec.transcript.as_ref().and_then(Location::file);
            let Some(stat) = file.and_then(Stat::of_path) else { continue };
            latest_possible = latest_possible.min(stat.modified);
            sessions.push(Session { modified: Some(latest_possible), ..session });
        }
        sessions
    }
}

impl Source for HostedStreams {
    fn origin(&self) -> Origin {
        Origin::Host
    }

    /// This also has the discovered blocks whose process only a hook has named, which no scan would find.
    fn blocks(&self, search: &Search) -> Result<Found> {
        let since = clock::now().checked_sub(ENDED_KEPT).unwrap_or_default();
        let mut found = Found::default();
        for saved in search.store.kept_blocks::<SavedTranscripts>(since)? {
            let standing = saved.standing();
            if standing == Standing::Current || saved.spec.transcript.is_some() {
                found.sessions.push(Session::new(saved.spec, standing));
            }
        }
        Ok(found)
    }

    fn transcripts(&self, search: &Search) -> Result<Found> {
        let since = search.since.unwrap_or(Timestamp::UNIX_EPOCH);
        let saved = search.store.hosted_blocks::<SavedTranscripts>(since)?;
        let sessions = saved.into_iter().flat_map(SavedTranscripts::into_sessions).collect();
        Ok(Found { sessions, problems: Vec::new() })
    }
}

/// Checks what a host gave in `block.open`. A transcript within one of `roots` is that login's.
pub fn spec_of(request: OpenBlock, roots: &[Root]) -> Result<Spec> {
    check(&request)?;
    let transcript = request.transcript.as_deref().map(disk::canonical);
    let format = request.format.as_deref().map(providers::format_named).transpose()?;
    let root = transcript.as_deref().and_then(|path| folders::root_holding(roots, path));
    let provider = root.map(|root| root.provider.name()).or(format.map(|format| format.provider));
    Ok(Spec {
        id: request.block,
        origin: Origin::Host,
        provider: provider.map(str::to_owned),
        root: root.map(|root| root.path.clone()),
        transcript: transcript.map(Location::File),
        format: format.map(|format| format.name.to_owned()),
        project: request.project,
        cwd: request.cwd,
        cli: request.cli,
        needs_env: request.env.as_ref().is_some_and(|env| !env.is_empty()),
        env: request.env,
        ..Spec::default()
    })
}

fn check(request: &OpenBlock) -> Result<()> {
    text::check_name("block", &request.block)?;
    if let Some(project) = &request.project {
        text::check_name("agent", project)?;
    }
    for (name, path) in [("transcript", &request.transcript), ("cwd", &request.cwd)] {
        ensure!(path.as_deref().is_none_or(Path::is_absolute), "`{name}` must be an absolute path");
    }
    if let Some(path) = &request.transcript {
        ensure!(path.is_file() || !path.exists(), "{} is not a regular file", path.display());
    }
    for (name, value) in request.env.iter().flatten() {
        let is_valid = !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0');
        ensure!(is_valid, "`env` holds a name or a value that no environment can have");
    }
    Ok(())
}
