//! Sentences for the user: what was started in the background, and where a resumed conversation stands.

use super::context::{Asked, Material, NewText, Tasks};
use crate::actors::messages::BlockHandle;
use crate::block::{Edit, Scope, Secrecy};
use crate::model::{TaskResult, prompts};
use crate::protocol::{Event, Outcome, Purpose};

const LONGEST_EVENT_ID: usize = 200;

impl Tasks {
    /// `event` is the id that the narration is published with. `action` is `None` for a kind that is not narrated.
    pub async fn narrate(
        &self,
        block: &BlockHandle,
        event: String,
        action: Option<String>,
        asked: Asked,
    ) -> TaskResult {
        let part = self.services.policy().redactor.preview(&event, LONGEST_EVENT_ID);
        let write_prompt = |material: &Material| {
            let Some(action) = &action else {
                return Err(TaskResult::gated("only the kind `background_task` is narrated"));
            };
            material.unless_hidden(Secrecy::HostEntries)?;
            Ok(prompts::narration(&material.loose_text(action)?))
        };
        let ticket = asked.ticket_for_part(Purpose::Narration, block, &part);
        let answered = self.ask(block, ticket, write_prompt).await;
        if let Some(new) = answered.new {
            self.publish(Event::Narration {
                block: block.id.clone(),
                event,
                text: new.text.into(),
            });
        }
        answered.result
    }

    /// `record` is the host's own account of the conversation, if it has one.
    pub async fn continued_note(
        &self,
        block: &BlockHandle,
        record: Option<String>,
        asked: Asked,
    ) -> TaskResult {
        let write_prompt = |material: &Material| match (&record, material.tracker.note()) {
            (Some(record), _) => Ok(prompts::continued_note(&material.loose_text(record)?)),
            (None, Some(known)) if asked.generation.is_none() => {
                Err(TaskResult::cached(known.clone()))
            }
            (None, _) => Ok(prompts::continued_note(&material.digest(None)?.text)),
        };
        let answered =
            self.ask(block, asked.ticket(Purpose::ContinuedNote, block), write_prompt).await;
        let Some(NewText { text, asked_of }) = answered.new else { return answered.result };

        let _ = block.catch_up(Scope::Transcript).await;
        let _ = block.edit(Edit::Note { text: text.clone(), typing: asked_of.typing() }).await;
        let is_shown = block.tracker().await.is_ok_and(|tracker| tracker.note().is_some());
        if !is_shown {
            return TaskResult::because(Outcome::Superseded, "the user has typed since");
        }
        self.publish(Event::Note { block: block.id.clone(), text: text.into() });
        answered.result
    }
}
