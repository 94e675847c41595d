//! Prints one part of the memory that a starting session is given.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result};

use super::log::HookLog;
use super::{last_session, losses};
use crate::home::Home;
use crate::memory::Memory;
use crate::memory::delivery::brief::{self, Viewpoint};
use crate::memory::delivery::gather::{self, StartingSession, Surroundings};
use crate::memory::delivery::running_summary::{self, RunningSummary, SummaryRequest};
use crate::memory::delivery::{self, Delivery, Source, spool};
use crate::platform::Process;
use crate::policy::{self, Policy};
use crate::protocol::Block;
use crate::protocol::methods::HookDelivered;
use crate::providers::Provider;
use crate::providers::redelivery::Loss;
use crate::providers::registry::Registration;
use crate::providers::shared::hook_json::HookPayload;
use crate::store::Store;
use crate::transcript::Location;
use crate::{client, config, hosts, text};

/// Past this, the notes go without the running summary.
const SUMMARY_DEADLINE: Duration = Duration::from_millis(500);

/// `part` is counted from 1. A delivery that has no such part prints nothing.
pub fn deliver(
    home: &Home,
    log: &HookLog,
    provider: &dyn Provider,
    payload: &HookPayload,
    part: usize,
) -> Result<()> {
    let source_name = payload.source.as_deref().context("the payload has no source")?;
    let Some(source) = Source::named(source_name) else { return Ok(()) };
    if source == Source::Resume && !provider.redelivery().is_due_at_resume() {
        return Ok(());
    }
    let occasion = Occasion { source, part, wrap: &|text| provider.hook_output(text) };
    deliver_on(home, log, provider, payload, occasion)
}

/// Prints the memory with a prompt, for a CLI that has lost it and takes it nowhere else.
pub fn deliver_again(
    home: &Home,
    log: &HookLog,
    provider: &dyn Provider,
    payload: &HookPayload,
) -> Result<()> {
    let Some(hook) = provider.redelivery().prompt_hook() else { return Ok(()) };
    let Some(transcript) = &payload.transcript else { return Ok(()) };
    if payload.event != hook.event() {
        return Ok(());
    }
    let source = match losses::take_new(home, hook, transcript)? {
        Some(Loss::Resume) => Source::Resume,
        Some(Loss::Compaction) => Source::Compact,
        None => return Ok(()),
    };
    let occasion = Occasion { source, part: 1, wrap: &|text| hook.output(text) };
    deliver_on(home, log, provider, payload, occasion)
}

#[derive(Clone, Copy)]
struct Occasion<'a> {
    source: Source,
    part: usize,
    /// Makes what the hook prints of a text.
    wrap: &'a dyn Fn(&str) -> String,
}

fn deliver_on(
    home: &Home,
    log: &HookLog,
    provider: &dyn Provider,
    payload: &HookPayload,
    Occasion { source, part, wrap }: Occasion,
) -> Result<()> {
    let policy = config::load(home)?;
    log.use_policy(&policy);
    if !policy.may_deliver_to(Some(provider)) {
        return Ok(());
    }
    let folder = first_folder(provider, payload, source).context("the payload has no cwd")?;
    let project = policy.project_of_this_process(
        env::var("PANEWISE_AGENT").ok().as_deref(),
        Some(&payload.session),
        &folder,
    );
    text::check_name("project", &project)?;
    SessionStart { home, log, policy, provider, payload, source, wrap, folder, project }
        .deliver(part)
}

/// The folder in which the session began. Except at startup, the agent may have moved since.
fn first_folder(provider: &dyn Provider, payload: &HookPayload, source: Source) -> Option<PathBuf> {
    if source == Source::Startup {
        payload.cwd.clone().or_else(|| provider.first_folder_from_env())
    } else {
        provider.first_folder_from_env().or_else(|| payload.cwd.clone())
    }
}

struct SessionStart<'a> {
    home: &'a Home,
    log: &'a HookLog,
    policy: Policy,
    provider: &'a dyn Provider,
    payload: &'a HookPayload,
    source: Source,
    wrap: &'a dyn Fn(&str) -> String,
    folder: PathBuf,
    project: String,
}

impl SessionStart<'_> {
    fn deliver(&self, part: usize) -> Result<()> {
        let session = &self.payload.session;
        let claim = match spool::claim(self.home, session, self.source, part, || self.compose()) {
            Ok(claim) => claim,
            Err(error) => {
                // With no spool, as on a full disk, each hook composes for itself.
                if let Some(text) = self.compose().parts.get(part - 1) {
                    self.print(text)?;
                }
                return Err(error);
            }
        };
        let Some(text) = claim.delivery.parts.get(part - 1) else { return Ok(()) };
        self.print(text)?;
        let was_last = claim.acknowledge()?;
        if was_last {
            self.report_delivered(&claim.delivery)?;
        }
        Ok(())
    }

    fn compose(&self) -> Delivery {
        let viewpoint = Viewpoint {
            branch: policy::branch_of(&self.folder),
            last_session: last_session::read(self.home),
        };
        if let Err(error) = last_session::write(self.home, &self.payload.session) {
            self.log.warn(&format!("{error:#}"));
        }
        let session = StartingSession {
            source: self.source,
            project: &self.project,
            folder: Some(&self.folder),
            provider: Some(self.provider),
        };
        let memory = Memory::new(self.home, &self.policy.redactor);
        let mut material = gather::notes(&memory, &session, &mut |problem| self.log.warn(&problem));
        let mut summary = RunningSummary::default();
        if self.source == Source::Compact && self.policy.may_remember_in(&self.folder).is_ok() {
            match self.summary_within_deadline() {
                Ok(made) => summary = made,
                Err(error) => self.log.warn(&format!("no running summary: {error:#}")),
            }
        }
        let others = self.other_agents(&viewpoint);
        gather::add_history(
            &mut material,
            &memory,
            &self.project,
            Surroundings { viewpoint, others, summary },
        );
        let limits = gather::limits(self.provider, &self.policy.settings);
        delivery::split(&delivery::compose(&material), limits)
    }

    /// The session that a clear has just ended may still be listed.
    fn other_agents(&self, viewpoint: &Viewpoint) -> Vec<Block> {
        let mut blocks = brief::working_in(self.home, &self.policy, &self.project);
        blocks.retain(|block| {
            block.id != self.payload.session && Some(&block.id) != viewpoint.last_session.as_ref()
        });
        blocks.retain(|block| !hosts::is_named_after_own_pane(block));
        if self.source == Source::Clear && !blocks.is_empty() {
            let own_pids = Process::lineage(std::process::id());
            blocks.retain(|block| block.pid.is_none_or(|pid| !own_pids.contains(&pid)));
        }
        blocks
    }

    /// A summary that is late is abandoned, and its thread ends with the process.
    fn summary_within_deadline(&self) -> Result<RunningSummary> {
        let task = SummaryTask {
            home: self.home.clone(),
            policy: self.policy.clone(),
            project: self.project.clone(),
            session: self.payload.session.clone(),
            transcript: self.transcript(),
        };
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || sender.send(task.run()))?;
        receiver.recv_timeout(SUMMARY_DEADLINE).context("it took too long")?
    }

    /// A session in a database has no path for its payload to give.
    fn transcript(&self) -> Option<Location> {
        if let Some(path) = &self.payload.transcript {
            return Some(Location::File(path.clone()));
        }
        let session = Registration::of_session(self.payload.session.clone());
        self.provider.registry()?.expected_transcript(&self.provider.default_root()?, &session)
    }

    fn print(&self, text: &str) -> Result<()> {
        let line = format!("{}\n", (self.wrap)(text));
        io::stdout().lock().write_all(line.as_bytes()).context("cannot print the delivery")
    }

    fn report_delivered(&self, delivery: &Delivery) -> Result<()> {
        let notice = HookDelivered {
            session: self.payload.session.clone(),
            project: self.project.clone(),
            source: self.source.name().to_owned(),
            parts: delivery.parts.len(),
            tokens: delivery.tokens(),
            items: delivery.items.clone(),
        };
        client::notify(self.home, &notice)
    }
}

/// What another thread needs to make the running summary.
struct SummaryTask {
    home: Home,
    policy: Policy,
    project: String,
    session: String,
    transcript: Option<Location>,
}

impl SummaryTask {
    fn run(&self) -> Result<RunningSummary> {
        let store = Store::open_or_empty(&self.home.state_db())?;
        let memory = Memory::new(&self.home, &self.policy.redactor);
        let request = SummaryRequest {
            project: &self.project,
            session: Some(&self.session),
            transcript: self.transcript.as_ref(),
        };
        running_summary::of_session(&memory, &store, &self.policy, &request)
    }
}
