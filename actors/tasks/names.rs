//! The name of a subagent or a dispatch.

use super::context::{Asked, Material, Tasks};
use crate::actors::health::Area;
use crate::actors::messages::BlockHandle;
use crate::block::{Edit, Tracker};
use crate::model::{Lane, Prompt, TaskResult, prompts};
use crate::protocol::Purpose;

impl Tasks {
    /// Only SubagentNaming calls this, one call at a time for each key.
    pub async fn name(&self, block: &BlockHandle, key: String, lane: Lane) -> TaskResult {
        let is_dispatch = block.tracker().await.is_ok_and(|tracker| is_dispatch(&tracker, &key));
        let purpose = if is_dispatch { Purpose::DispatchName } else { Purpose::SubagentName };
        let ticket = Asked { lane, generation: None }.ticket_for_part(purpose, block, &key);
        let result = self.ask(block, ticket, |material| name_prompt(material, &key)).await.result;
        if !result.outcome.is_finished_attempt() {
            return result;
        }
        // An empty name keeps one that the model declined out of the backlog.
        let name = result.new_text().unwrap_or_default();
        let stored = self.services.on_disk({
            let block = block.id.clone();
            let key = key.clone();
            let name = name.clone();
            move |store, _| store.save_subagent_name(&block, &key, &name)
        });
        self.services.health.note_for(Area::Store, "saving a subagent's name", &stored.await);
        let _ = block.edit(Edit::SubagentName { key, name }).await;
        result
    }
}

fn is_dispatch(tracker: &Tracker, key: &str) -> bool {
    tracker.conversation().roster.member(key).is_some_and(|member| member.is_dispatch)
}

fn name_prompt(material: &Material, key: &str) -> Result<Prompt, TaskResult> {
    let roster = &material.tracker.conversation().roster;
    let Some(member) = roster.member(key) else {
        return Err(TaskResult::gated("it is no longer listed"));
    };
    if let Some(known) = material.tracker.name_of(member) {
        return Err(TaskResult::cached(known.clone()));
    }
    let task = material.loose_text(roster.task_of(member).map_or("", |task| task.as_str()))?;
    Ok(if member.is_dispatch { prompts::dispatch_name(task) } else { prompts::subagent_name(task) })
}
