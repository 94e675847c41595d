//! What the user might type next.

use super::context::{Asked, Material, NewText, Tasks};
use crate::actors::messages::BlockHandle;
use crate::block::Edit;
use crate::model::{TaskResult, prompts};
use crate::protocol::{Ending, Purpose};

impl Tasks {
    pub async fn suggest(
        &self,
        block: &BlockHandle,
        host_entries: Option<Vec<String>>,
        asked: Asked,
    ) -> TaskResult {
        // A host that counts generations, or translates for itself, wants a new one each time.
        let may_reuse = asked.generation.is_none() && host_entries.is_none();
        let write_prompt = |material: &Material| {
            let digest = material.digest(host_entries.as_deref())?;
            if digest.ending != Some(Ending::Statement) {
                return Err(TaskResult::gated("the conversation does not end in a statement"));
            }
            match material.tracker.suggestion() {
                Some(known) if may_reuse => Err(TaskResult::cached(known.clone())),
                _ => Ok(prompts::suggestion(digest.text)),
            }
        };
        let answered =
            self.ask(block, asked.ticket(Purpose::Suggestion, block), write_prompt).await;
        if let Some(NewText { text, asked_of }) = answered.new {
            let said_offset = asked_of.conversation().offsets.said;
            let _ = block.edit(Edit::Suggestion { text, said_offset }).await;
        }
        answered.result
    }
}
