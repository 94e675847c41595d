//! A block's title.

use super::context::{Asked, Material, NewText, Tasks};
use crate::actors::messages::{BlockHandle, FindBlock, IsSummaryComing};
use crate::block::{Edit, Scope, Secrecy};
use crate::model::prompts::{self, TitleMaterial};
use crate::model::{Prompt, TaskResult, checks};
use crate::protocol::{Purpose, TitleSource};
use crate::redact::Redacted;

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

    /// For a prompt after which a title is due, though nobody has asked.
    pub(super) async fn propose_title(&self, block: &BlockHandle, prompt: Redacted) {
        let from = TitleFrom::NewMessage(prompt.into());
        let ticket = Asked::BY_NOBODY.ticket(Purpose::Title, block);
        let answered = self.ask(block, ticket, |material| title_prompt(material, &from)).await;
        if let Some(NewText { text, asked_of }) = answered.new {
            let earlier = asked_of.earlier_specs().to_vec();
            let basis = asked_of.conversation().recent_turns.latest_basis();
            let _ = block.edit(Edit::ProposedTitle { text, earlier, basis }).await;
        }
    }

    /// Offers a block the goal that the summary of one of its turns has named. It costs no call.
    pub(super) async fn offer_goal(&self, block: &str, turn: String, goal: &Redacted) {
        let Ok(Some(block)) = self.find_block.send(FindBlock { id: block.to_owned() }).await else {
            return;
        };
        let Ok(material) = self.material(&block).await else { return };
        if !self.is_automatic(Purpose::Title) || self.services.policy().forgotten.contains(&turn) {
            return;
        }
        let conversation = material.tracker.conversation();
        let digest = conversation.digest.render();
        let shown = Redacted::join(conversation.titles.first_prompt.iter().chain(&digest), "\n");
        if let Some(text) = checks::judge_title(goal, &shown, &material.redactor).text {
            let _ = block.edit(Edit::Goal { text, turn }).await;
        }
    }

    async fn is_summary_on_its_way(&self, block: &BlockHandle) -> bool {
        let Ok(tracker) = block.tracker().await else { return false };
        if !tracker.is_titled_by_summaries(&self.services.policy()) {
            return false;
        }
        let turns = tracker.conversation().recent_turns.ids().cloned().collect();
        tracker.is_turn_open()
            || self.summary_coming.send(IsSummaryComing { turns }).await == Ok(true)
    }

    /// For a block that still shows its first prompt, with its transcript read up to `offset`.
    pub(super) async fn recover_title(&self, block: &BlockHandle, offset: u64) {
        if self.is_summary_on_its_way(block).await {
            let _ = block.edit(Edit::TitleRecoveryPutOff).await;
            return;
        }
        let write_prompt = |material: &Material| {
            if !material.tracker.saved().titles.is_stand_in() {
                return Err(TaskResult::gated("it has had a title since"));
            }
            title_prompt(material, &TitleFrom::Transcript)
        };
        let ticket = Asked::BY_NOBODY.ticket(Purpose::RecoveredTitle, block);
        let answered = self.ask(block, ticket, write_prompt).await;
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
    let first_prompt = material.tracker.conversation().titles.first_prompt.clone();
    Ok(prompts::title(first_prompt, so_far, shown))
}
