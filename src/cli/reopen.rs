//! Opens a pane that goes on with a session, in its own CLI or in another.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::block::offline::{self, PastSession};
use crate::home::{self, Home};
use crate::hosts::seats::{self, Fate, RunningServer, Seat};
use crate::hosts::{self, Launch, OpenedPane, handoffs};
use crate::policy::Policy;
use crate::protocol::{Block, State};
use crate::providers::{self, Provider};
use crate::store::Store;
use crate::{disk, program, text};

/// A daemon keeps a session for a while after its terminal has gone, and that one is not open.
pub fn is_in_a_terminal(block: &Block) -> bool {
    block.state != State::Ended && (block.pid.is_some() || block.pane_uncertain)
}

pub fn past_session(home: &Home, policy: &Policy, block: &str) -> Result<PastSession> {
    let store = Store::open_or_empty(&home.state_db())?;
    let found = offline::past_sessions(policy, &store, |id| id == block)?.pop();
    found.with_context(|| format!("block {block} has no conversation to go on with"))
}

/// What would reopen the session, or why nothing can.
pub fn resume_launch(past: &PastSession) -> Result<Launch> {
    let name = &past.block.provider;
    let provider = providers::named(name)
        .with_context(|| format!("panewise does not know how to resume a session of `{name}`"))?;
    text::check_name("session", &past.session)?;
    ensure!(!past.session.starts_with('-'), "the session's id would be taken for a flag");
    let command = provider.resume_command(&past.session);
    launch(provider, command, past.folder.as_deref(), past.root.as_deref())
}

/// For a block that is in no terminal. `None` if it has been reopened already.
pub fn resume(home: &Home, policy: &Policy, past: &PastSession) -> Result<Option<OpenedPane>> {
    // The seat is taken under the lock, so that of two commands at once only one opens a pane.
    let _lock = disk::lock(&home.derived("reopen.lock"))?;
    let former = seats::read(home, &past.block.id);
    let is_seated = |seat: &Seat| seat.process.is_some() && seat.fate() == Fate::Open;
    if former.as_ref().is_some_and(is_seated) {
        return Ok(None);
    }
    let former_server = former.and_then(|seat| seat.server).map(|server| server.address);
    let opened =
        hosts::open_pane(&policy.settings, &resume_launch(past)?, former_server.as_deref())?;
    let process = opened.process.context("its CLI ended as soon as it was started")?;
    let address = opened.place.server.clone();
    let server = opened.server_process.map(|process| RunningServer { address, process });
    seats::take(home, &past.block.id, Seat::new(server, Some(process)))?;
    Ok(Some(opened))
}

/// Opens `provider` in the block's folder, with a first prompt that names a file with `summary`.
pub fn hand_over(
    home: &Home,
    policy: &Policy,
    block: &Block,
    provider: &dyn Provider,
    summary: &str,
) -> Result<OpenedPane> {
    let past = past_session(home, policy, &block.id)?;
    let root = if block.provider == provider.name() { past.root.as_deref() } else { None };
    // What is missing is found before any text is written.
    let mut launch = launch(provider, vec![provider.name().into()], past.folder.as_deref(), root)?;
    launch.command.extend(provider.handoff_arguments(&handoffs::leave_text(home, summary)?));
    let server = block.place().map(|place| place.server);
    let opened = hosts::open_pane(&policy.settings, &launch, server.as_deref())?;
    if let Some((process, title)) = opened.process.zip(block.title.as_deref()) {
        handoffs::leave_title(home, process, title)?;
    }
    Ok(opened)
}

/// With no `root`, the CLI gets the one that it would have if it were started from here.
fn launch(
    provider: &dyn Provider,
    mut command: Vec<String>,
    folder: Option<&Path>,
    root: Option<&Path>,
) -> Result<Launch> {
    let folder = folder.context("its folder is not known")?;
    ensure!(folder.is_dir(), "its folder, {}, is gone", home::shown(folder));
    let Some(name) = command.first_mut() else { bail!("its CLI has no command for that") };
    let program = program::find_installed(name)
        .with_context(|| format!("`{name}` is not installed, or not in the PATH"))?;
    *name = program.to_string_lossy().into_owned();
    Ok(Launch {
        folder: folder.to_owned(),
        command,
        // The server's own environment may name another account's root.
        unset: provider.root_variables(),
        set: root_variables(provider, root),
    })
}

fn root_variables(provider: &dyn Provider, root: Option<&Path>) -> Vec<(&'static str, PathBuf)> {
    let is_same = |root: &Path, other: Option<PathBuf>| {
        other.is_some_and(|other| disk::canonical(&other) == disk::canonical(root))
    };
    match root {
        Some(root) if !is_same(root, provider.default_root()) => {
            // Naming the usual root is not the same as naming none: a CLI may seek its login elsewhere.
            if is_same(root, provider.usual_root()) {
                Vec::new()
            } else {
                Vec::from_iter(provider.variable_for_root(root))
            }
        }
        _ => {
            let names = provider.root_variables().iter().copied();
            names
                .filter_map(|name| {
                    Some((name, std::path::absolute(home::path_variable(name)?).ok()?))
                })
                .collect()
        }
    }
}
