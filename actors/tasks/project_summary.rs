//! A line about a project whose history has no prompt to show.

use std::sync::Arc;

use actix::Recipient;
use anyhow::Result;

use super::context::{Material, Tasks};
use crate::actors::messages::{BlockHandle, Call, GetProjectHistory, ListHandles};
use crate::block::history::{ProjectHistory, ProjectSummary};
use crate::block::{Follower, Scope, Secrecy, Tracker};
use crate::model::{Key, Lane, TaskResult, Ticket, prompts};
use crate::protocol::{HistoryStatus, Outcome, Purpose};
use crate::sources::{Origin, Spec};
use crate::text;

const DIGEST_HASH_DIGITS: usize = 16;

/// What this task needs besides what the others do.
pub struct ProjectLinks {
    pub history: Recipient<GetProjectHistory>,
    pub blocks: Recipient<ListHandles>,
}

struct Prepared {
    call: Call,
    digest_hash: String,
}

impl Tasks {
    pub async fn summarise_project(
        &self,
        project: String,
        links: &ProjectLinks,
    ) -> Result<TaskResult> {
        let ticket = Ticket {
            key: Key { purpose: Purpose::AgentSummary, entity: project.clone() },
            // No block's id has a space.
            owner: format!("project {project}"),
            lane: Lane::Interactive,
            generation: None,
        };
        let history = links.history.send(GetProjectHistory { project: project.clone() }).await??;
        let prepared = match transcript_to_summarise(history) {
            Ok(spec) => {
                let policy = self.services.policy();
                let material = self.read_project(&project, spec, links).await?;
                let wanted = project.clone();
                let known =
                    self.services.on_disk(move |store, _| store.project_summary(&wanted)).await?;
                if Arc::ptr_eq(&policy, &self.services.policy()) {
                    self.prepare(&material, known)
                } else {
                    Err(TaskResult::because(Outcome::Superseded, "the settings have changed"))
                }
            }
            Err(result) => Err(result),
        };
        let Prepared { call, digest_hash } = match prepared {
            Ok(prepared) => prepared,
            Err(result) => return Ok(self.submit(ticket, Err(result)).await),
        };
        let result = self.submit(ticket, Ok(call)).await;
        if let Some(text) = result.new_text() {
            let summary = ProjectSummary { text, digest_hash };
            self.services
                .on_disk(move |store, _| store.save_project_summary(&project, &summary))
                .await?;
        }
        Ok(result)
    }

    /// The transcript's own account pays. An open block lends the env, which is never stored.
    async fn read_project(
        &self,
        project: &str,
        mut spec: Spec,
        links: &ProjectLinks,
    ) -> Result<Material> {
        let mut secrecy = Secrecy::None;
        if let Some(block) = open_block_of(project, &spec, links).await?
            && let Ok(lender) = self.material(&block).await
        {
            secrecy = lender.secrecy;
            if let Some(lent) = spec_of_same_account(&lender.tracker, &spec).cloned() {
                spec.provider = spec.provider.or(lent.provider);
                spec.cwd = spec.cwd.or(lent.cwd);
                spec = Spec { cli: lent.cli, env: lent.env, needs_env: lent.needs_env, ..spec };
            }
        }
        let read = self.services.on_disk(move |store, policy| {
            let mut tracker = Tracker::new(spec);
            let read = Follower::default().read(tracker.saved(), Scope::Transcript, store, policy);
            tracker.absorb(read, policy);
            Material { tracker: Arc::new(tracker), secrecy, redactor: policy.redactor.clone() }
        });
        Ok(read.await)
    }

    fn prepare(
        &self,
        material: &Material,
        known: Option<ProjectSummary>,
    ) -> Result<Prepared, TaskResult> {
        let digest = material.digest(None)?.text;
        let digest_hash = text::hash(digest.as_str(), DIGEST_HASH_DIGITS);
        if let Some(known) = known
            && known.digest_hash == digest_hash
        {
            return Err(TaskResult::cached(known.text));
        }
        let prompt = prompts::project_summary(digest);
        let call = self.call(Purpose::AgentSummary, prompt, &material.tracker.provenance())?;
        Ok(Prepared { call, digest_hash })
    }
}

fn transcript_to_summarise(
    ProjectHistory { history, spec }: ProjectHistory,
) -> Result<Spec, TaskResult> {
    if history.status == HistoryStatus::Failed {
        return Err(TaskResult::because(Outcome::Failed, history.reason.unwrap_or_default()));
    }
    if history.last_prompt.is_some() {
        return Err(TaskResult::gated("its history has a prompt to show"));
    }
    spec.ok_or(TaskResult::bare(Outcome::Empty))
}

/// The block's spec that is known to have the same account as `wanted`, if one is.
fn spec_of_same_account<'a>(block: &'a Tracker, wanted: &Spec) -> Option<&'a Spec> {
    // A mirrored project is one agent, with one account for all of its transcripts.
    if matches!(wanted.origin, Origin::Mirrored(_)) && block.spec().origin == wanted.origin {
        return Some(block.spec());
    }
    let mut specs = std::iter::once(block.spec()).chain(block.earlier_specs());
    specs.find(|spec| spec.transcript == wanted.transcript)
}

/// The block that shows this very transcript, else one with its account, else any of the project's.
async fn open_block_of(
    project: &str,
    spec: &Spec,
    links: &ProjectLinks,
) -> Result<Option<Arc<BlockHandle>>> {
    let mut any = None;
    for block in links.blocks.send(ListHandles).await? {
        let Ok(tracker) = block.tracker().await else { continue };
        if tracker.project() != Some(project) {
            continue;
        }
        if tracker.spec().transcript == spec.transcript {
            return Ok(Some(block));
        }
        if any.is_none() || spec_of_same_account(&tracker, spec).is_some() {
            any = Some(block);
        }
    }
    Ok(any)
}
