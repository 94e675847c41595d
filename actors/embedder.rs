//! Has a worker embed what is new in memory. The sidecar itself never loads the model.

use std::process::Stdio;
use std::rc::Rc;
use std::time::{Duration, Instant};

use actix::prelude::*;
use anyhow::{Context as _, Result, ensure};

use super::health::Area;
use super::restart::{panics_on_request, restarts_afresh};
use super::services::Services;
use crate::memory::meaning::model::ModelFolder;
use crate::memory::meaning::worker::{self, Job};
use crate::memory::{Memory, meaning};
use crate::text;

/// Whatever is recorded within one of these shares a worker.
const TICK: Duration = Duration::from_secs(5);
/// Most people have no model, and each look wakes two threads.
const TICK_WITHOUT_MODEL: Duration = Duration::from_secs(20);
const FIRST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
/// On a busy machine, a worker of low priority may take far longer than its shift.
const DEADLINE: Duration = worker::LONGEST_SHIFT.saturating_mul(10);
const SUBJECT: &str = "embedding";

#[derive(Clone)]
pub struct Links {
    pub services: Rc<Services>,
}

/// The wait after a worker has failed.
#[derive(Clone, Copy)]
struct Pause {
    began_at: Instant,
    length: Duration,
}

/// The next look is timed only when the last has ended, so there is one worker at most.
pub struct Embedder {
    links: Links,
    pause: Option<Pause>,
}

impl Embedder {
    pub fn new(links: Links) -> Self {
        Self { links, pause: None }
    }

    fn look(&mut self, context: &mut Context<Self>) {
        let model = ModelFolder::of(&self.links.services.home);
        let looked = self.links.services.on_disk(move |_, _| model.is_installed());
        context.spawn(looked.into_actor(self).map(|is_installed, this, context| {
            if is_installed {
                this.work(context);
            } else {
                this.note(&Ok(()));
                context.run_later(TICK_WITHOUT_MODEL, Self::look);
            }
        }));
    }

    fn work(&mut self, context: &mut Context<Self>) {
        let services = Rc::clone(&self.links.services);
        let is_paused = self.pause.is_some_and(|pause| pause.began_at.elapsed() < pause.length);
        let worked = async move {
            if !services.in_memory(|memory, _, _| has_work(memory)).await {
                return Some(Ok(()));
            }
            if is_paused { None } else { Some(run_worker().await) }
        };
        context.spawn(worked.into_actor(self).map(|outcome, this, context| {
            if let Some(outcome) = outcome {
                this.note(&outcome);
            }
            context.run_later(TICK, Self::look);
        }));
    }

    fn note(&mut self, outcome: &Result<()>) {
        self.links.services.health.note_for(Area::Index, SUBJECT, outcome);
        let length = self.pause.map_or(FIRST_PAUSE, |last| (last.length * 2).min(LONGEST_PAUSE));
        let pause = Pause { began_at: Instant::now(), length };
        self.pause = if outcome.is_ok() { None } else { Some(pause) };
    }
}

/// An index that cannot be read is the IndexKeeper's to report.
fn has_work(memory: &Memory) -> bool {
    meaning::is_behind(memory).unwrap_or(false)
        && !matches!(meaning::right_to_embed(memory), Ok(None))
}

async fn run_worker() -> Result<()> {
    let mut command = tokio::process::Command::from(worker::command(Job::Backlog)?);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().context("cannot start the worker")?;
    let _keeps_it_running = child.stdin.take();
    let ended = tokio::time::timeout(DEADLINE, child.wait_with_output()).await;
    let output = ended.context("the worker did not finish in time")??;
    let said = text::decode(&output.stderr);
    let reason = said.trim().trim_start_matches("panewise: ");
    ensure!(output.status.success(), "{reason} ({})", output.status);
    Ok(())
}

impl Actor for Embedder {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.run_later(TICK, Self::look);
    }
}

restarts_afresh!(Embedder);
panics_on_request!(Embedder);
