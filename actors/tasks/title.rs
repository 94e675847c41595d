//! A block's title.

use super::context::{Asked, Material, NewText, Tasks};
use crate::actors::messages::BlockHandle;
use crate::block::{Edit, Scope, Secrecy};
use crate::model::prompts::{self, TitleMaterial};
use crate::model::{Prompt, TaskResult};
use crate::protocol::{Purpose, TitleSource};

pub enum TitleFrom {
    NewMessage(String),
    HostEntries(Vec<String>),
    Transcript,
}

impl Tasks {
    pub async fn title(&self, block: &BlockHandle, from: TitleFrom, asked: Asked) -> TaskResult {
        let ticket = asked.ticket(Purpose::Title, block);
        let answered = self.ask(block, ticket, |material| title_prompt(material, &from)).await;
        if let Some(NewText { text, asked_of }) = answered.new {
            let earlier = asked_of.earlier_specs().to_vec();
            let _ = block.edit(Edit::Title { text, earlier }).await;
            // This waits for the save, so that a title which has been reported is never lost.
            let _ = block.catch_up(Scope::Transcript).await;
        }
        answered.result
    }

    /// For a block that still shows its first prompt, with its transcript read up to `offset`.
    pub(super) async fn recover_title(&self, block: &BlockHandle, offset: u64) {
        let ticket = Asked::BY_NOBODY.ticket(Purpose::RecoveredTitle, block);
        let answered = self
            .ask(block, ticket, |material| title_prompt(material, &TitleFrom::Transcript))
            .await;
        if let Some(NewText { text, asked_of }) = answered.new {
            let earlier = asked_of.earlier_specs().to_vec();
            let _ = block.edit(Edit::RecoveredTitle { text, earlier }).await;
        }
        let _ =
            block.edit(Edit::TitleRecoveryEnded { offset, outcome: answered.result.outcome }).await;
    }
}

fn title_prompt(material: &Material, from: &TitleFrom) -> Result<Prompt, TaskResult> {
    material.unless_hidden(Secrecy::Everything)?;
    let so_far = match material.tracker.title() {
        Some(title) if title.source == TitleSource::Custom => {
            return Err(TaskResult::gated("the user has named it"));
        }
        Some(title) if title.source != TitleSource::Prompt => Some(title.text),
        _ => None,
    };
    let shown = match from {
        TitleFrom::NewMessage(message) => TitleMaterial::NewMessage(material.loose_text(message)?),
        TitleFrom::HostEntries(entries) => {
            TitleMaterial::Digest(material.digest(Some(entries))?.text)
        }
        TitleFrom::Transcript => TitleMaterial::Digest(material.digest(None)?.text),
    };
    Ok(prompts::title(so_far, shown))
}
