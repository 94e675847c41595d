//! `restore`, `resume` and `handoff --to`, which open panes.

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::output::{self, Cell};
use super::resolve::resolve_here;
use super::setup::prompt::{Answer, Prompt};
use super::{delivery, reopen};
use crate::block::listing::{Listing, list_blocks};
use crate::block::offline::{self, PastSession};
use crate::home::{self, Home};
use crate::hosts::{self, Arrival, OpenedPane, seats};
use crate::policy::Policy;
use crate::store::Store;
use crate::{config, providers, text};

const SHOWN_ID_CHARS: usize = 13;

#[derive(Args)]
pub struct Restore {
    /// Only list them
    #[arg(long)]
    dry_run: bool,
    /// Reopen them without asking
    #[arg(short, long)]
    yes: bool,
}

pub fn restore(home: &Home, arguments: &Restore) -> Result<()> {
    let policy = config::load(home)?;
    let lost = lost_sessions(home, &policy)?;
    if lost.is_empty() {
        return output::line("No session is waiting to be restored.");
    }
    output::table(&["BLOCK", "CLI", "FOLDER", "TITLE"], lost.iter().map(row_of).collect())?;
    if arguments.dry_run {
        for past in &lost {
            if let Err(error) = reopen::resume_launch(past) {
                report_failure(past, &error);
            }
        }
        return Ok(());
    }
    let prompt = if arguments.yes { Prompt::TakeDefaults } else { Prompt::AskUser };
    if prompt.ask("Reopen them?", Answer::Yes)? == Answer::No {
        return output::line("Nothing was reopened. `panewise resume BLOCK` reopens one.");
    }
    reopen_all(home, &policy, &lost)
}

fn reopen_all(home: &Home, policy: &Policy, lost: &[PastSession]) -> Result<()> {
    let mut first = None;
    let mut failures = 0;
    for past in lost {
        match reopen::resume(home, policy, past) {
            Ok(Some(opened)) => {
                output::line(&format!("Reopened {} in {}", past.block.id, opened.place.pane))?;
                first.get_or_insert(opened);
            }
            Ok(None) => output::line(&format!("{} is open already", past.block.id))?,
            Err(error) => {
                report_failure(past, &error);
                failures += 1;
            }
        }
    }
    first.as_ref().map_or(Ok(()), show)?;
    ensure!(failures == 0, "{failures} of {} could not be reopened", lost.len());
    Ok(())
}

/// Those that a person had open, and that hold a conversation. The one used longest ago is first.
fn lost_sessions(home: &Home, policy: &Policy) -> Result<Vec<PastSession>> {
    let mut seats = seats::review(home, hosts::ALL)?;
    if seats.is_empty() {
        return Ok(Vec::new());
    }
    let store = Store::open(&home.state_db())?;
    for root in seats.iter().filter_map(|(_, seat)| seat.root.as_ref()) {
        if policy.may_follow(&root.provider, None) && root.path.is_dir() {
            store.learn_root(&root.provider, &root.path)?;
        }
    }
    let live = list_blocks(home, Listing::Live, || Ok(policy.clone()))?;
    seats.retain(|(id, _)| {
        !live.iter().any(|block| block.id == *id && reopen::is_in_a_terminal(block))
    });
    let is_lost = |id: &str| seats.iter().any(|(lost, _)| lost == id);
    let mut lost = offline::past_sessions(policy, &store, is_lost)?;
    lost.retain(|past| !past.block.headless);
    lost.sort_by_key(|past| past.block.last_activity);
    Ok(lost)
}

fn row_of(past: &PastSession) -> Vec<Cell> {
    vec![
        Cell::plain(text::head(&past.block.id, SHOWN_ID_CHARS)),
        Cell::plain(&past.block.provider),
        Cell::plain(past.folder.as_deref().map(home::shown).unwrap_or_default()),
        Cell::plain(past.block.title.as_deref().unwrap_or_default()),
    ]
}

fn report_failure(past: &PastSession, error: &anyhow::Error) {
    output::hint(&format!("{} cannot be reopened: {error:#}", past.block.id));
}

pub fn resume(home: &Home, query: &str) -> Result<()> {
    let policy = config::load(home)?;
    let block = resolve_here(home, query)?;
    // The sidecar knows better than the disk which terminal shows a daemon's session.
    let live = list_blocks(home, Listing::Live, || Ok(policy.clone()))?;
    let opened = if live.iter().any(|it| it.id == block.id && reopen::is_in_a_terminal(it)) {
        None
    } else {
        reopen::resume(home, &policy, &reopen::past_session(home, &policy, &block.id)?)
            .with_context(|| format!("{} cannot be reopened", block.id))?
    };
    let Some(opened) = opened else {
        return output::line(&format!("{} is open already", block.id));
    };
    output::line(&format!("Reopened {} in {}", block.id, opened.place.pane))?;
    show(&opened)
}

pub fn hand_over(home: &Home, query: &str, cli: &str) -> Result<()> {
    let provider = providers::named(cli).with_context(|| {
        let names: Vec<&str> = providers::ALL.iter().map(|provider| provider.name()).collect();
        format!("`{cli}` is no CLI that panewise knows; use one of {}", names.join(", "))
    })?;
    let policy = config::load(home)?;
    let block = resolve_here(home, query)?;
    let summary = delivery::handoff_text(home, &policy, &block)?;
    let opened = reopen::hand_over(home, &policy, &block, provider, &summary)
        .with_context(|| format!("{} cannot be handed to {}", block.id, provider.title()))?;
    output::line(&format!("Handed {} to {} in {}", block.id, provider.title(), opened.place.pane))?;
    show(&opened)
}

fn show(opened: &OpenedPane) -> Result<()> {
    match hosts::go_to_place(&opened.place)? {
        Arrival::InView => Ok(()),
        Arrival::NeedsAttach { command } => output::line(&format!("To go there, run: {command}")),
    }
}
