//! `memory sync`: one memory on several machines, through the user's own git remote.

use anyhow::{Context, Result};

use super::output;
use crate::block::history;
use crate::client::Client;
use crate::disk;
use crate::home::{self, Home};
use crate::memory::sync::{Report, Repository, Syncing};
use crate::memory::{Memory, notes};
use crate::policy::Policy;
use crate::protocol::methods::SyncWithDisk;
use crate::store::Store;

const HISTORY_NOTICE: &str =
    "Git's history still holds what was synced before it was forgotten or scrubbed.";

pub fn sync(home: &Home, memory: &Memory, policy: &Policy, url: Option<&str>) -> Result<()> {
    let _lock = disk::lock(&home.derived("sync.lock"))?;
    let store = Store::open(&home.state_db())?;
    let known = Repository::of(home);
    let repository = match url {
        Some(url) if known.as_ref().and_then(|it| it.url().ok()).as_deref() != Some(url) => {
            let cloned =
                Repository::clone_from(home, url).map_err(|error| masked(&error, policy))?;
            output::hint(
                "The remote is remembered. Keep it private: it will hold your conversations.",
            );
            history::find_every_project(policy, &store)?;
            cloned
        }
        _ => known
            .context("no remote is known yet; give one, as in `panewise memory sync GIT_URL`")?,
    };
    let await_sidecar = || await_sidecar(home);
    let mut report = Report::default();
    let syncing = Syncing {
        memory,
        store: &store,
        policy,
        repository: &repository,
        await_sidecar: &await_sidecar,
    };
    let outcome = syncing.run(&mut report);
    print_findings(memory, &report)?;
    outcome.map_err(|error| masked(&error, policy))?;
    output::line(&format!(
        "In step with {}: {} received, {} removed here, {} sent, {} removed there.",
        policy.redactor.redact(&repository.url()?),
        report.received,
        report.removed_here,
        report.sent,
        report.removed_there
    ))
}

/// git quotes the URL, which may have a password in it.
fn masked(error: &anyhow::Error, policy: &Policy) -> anyhow::Error {
    anyhow::anyhow!("{}", policy.redactor.redact(&format!("{error:#}")))
}

/// Returns once a sidecar, if one runs, has taken in what has changed on disk.
pub fn await_sidecar(home: &Home) -> Result<()> {
    if let Some(mut sidecar) = Client::if_running(home)? {
        let _ = sidecar.request(&SyncWithDisk {});
    }
    Ok(())
}

/// For after `forget` and `scrub`.
pub fn remind_of_other_machines(home: &Home) {
    if Repository::of(home).is_some() {
        output::hint(&format!(
            "`panewise memory sync` does the same on your other machines. {HISTORY_NOTICE}"
        ));
    }
}

fn print_findings(memory: &Memory, report: &Report) -> Result<()> {
    let shown = |path: &String| home::shown(&memory.path(path));
    for (old_id, new_id) in &report.moved_projects {
        output::line(&format!("The memory of {old_id} is now under {new_id}."))?;
    }
    for note in notes::with_conflicts(memory).iter().map(shown) {
        output::line(&format!(
            "Conflict: {note} has both sides. That passage is not delivered until you edit it."
        ))?;
    }
    for note in report.rescued.iter().map(shown) {
        output::line(&format!(
            "Conflict: {note} was removed on one machine and changed on another, so it is kept."
        ))?;
    }
    if report.has_erased {
        output::line(HISTORY_NOTICE)?;
    }
    Ok(())
}
