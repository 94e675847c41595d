//! What every task goes through on its way to Admission.

use std::rc::Rc;
use std::sync::Arc;

use actix::{MailboxError, Recipient};

use crate::actors::messages::{
    BlockHandle, Call, FindBlock, GetLatestInput, IsSummaryComing, Publish, Submit,
};
use crate::actors::services::Services;
use crate::block::{Scope, Secrecy, Tracker};
use crate::conversation::Digest;
use crate::model::{Key, Lane, Prompt, TaskResult, Ticket, purposes};
use crate::policy::Provenance;
use crate::protocol::{Ending, Event, Outcome, Purpose};
use crate::redact::{Redacted, Redactor};
use crate::sources::reading;
use crate::transcript::hidden;

/// Runs model tasks. It has no state, and each task is a method in a file of its own.
pub struct Tasks {
    pub services: Rc<Services>,
    pub admission: Recipient<Submit>,
    pub latest_input: Recipient<GetLatestInput>,
    pub events: Recipient<Publish>,
    pub find_block: Recipient<FindBlock>,
    pub summary_coming: Recipient<IsSummaryComing>,
}

/// How a task was asked for.
#[derive(Clone, Copy)]
pub struct Asked {
    pub lane: Lane,
    pub generation: Option<u64>,
}

impl Asked {
    pub const BY_NOBODY: Self = Self { lane: Lane::Background, generation: None };

    pub fn by_client(generation: Option<u64>) -> Self {
        Self { lane: Lane::Interactive, generation }
    }

    /// For a task about a whole block.
    pub(super) fn ticket(self, purpose: Purpose, block: &BlockHandle) -> Ticket {
        let key = Key { purpose, entity: block.id.clone() };
        Ticket { key, owner: block.id.clone(), lane: self.lane, generation: self.generation }
    }

    /// For a task about one of a block's subagents or events.
    pub(super) fn ticket_for_part(
        self,
        purpose: Purpose,
        block: &BlockHandle,
        part: &str,
    ) -> Ticket {
        let key = Key { purpose, entity: format!("{}/{part}", block.id) };
        Ticket { key, ..self.ticket(purpose, block) }
    }
}

/// A block as it is on disk now, and what a hidden turn forbids. An `Err` from its methods is the
/// task's result, and means that no call is made.
pub struct Material {
    pub tracker: Arc<Tracker>,
    pub secrecy: Secrecy,
    pub redactor: Redactor,
}

pub struct RenderedDigest {
    pub text: Redacted,
    pub ending: Option<Ending>,
}

impl Material {
    fn is_withheld(&self) -> bool {
        self.tracker.conversation().withheld.since.is_some()
    }

    pub fn unless_hidden(&self, forbidden_at: Secrecy) -> Result<(), TaskResult> {
        if self.secrecy >= forbidden_at { Err(TaskResult::bare(Outcome::Hidden)) } else { Ok(()) }
    }

    /// Of the host's entries if it sent any, else of the transcript.
    pub fn digest(&self, host_entries: Option<&[String]>) -> Result<RenderedDigest, TaskResult> {
        let rendered = |digest: &Digest, ending| match digest.render() {
            Some(text) => Ok(RenderedDigest { text, ending }),
            None => Err(TaskResult::bare(Outcome::Empty)),
        };
        let Some(entries) = host_entries else {
            self.unless_hidden(Secrecy::Everything)?;
            let conversation = self.tracker.conversation();
            return rendered(&conversation.digest, conversation.ending());
        };
        self.unless_hidden(Secrecy::HostEntries)?;
        let entries = entries.iter().map(String::as_str);
        let digest = Digest::of_entries(entries, reading::host_messages(), &self.redactor);
        rendered(&digest, digest.ending())
    }

    /// For the user's own eyes.
    pub fn digest_with_calls(&self) -> Result<RenderedDigest, TaskResult> {
        let plain = self.digest(None)?;
        let text = self.tracker.conversation().digest.render_with_calls();
        Ok(RenderedDigest { text: text.unwrap_or(plain.text), ending: plain.ending })
    }

    /// Text from outside the digest, unless there is nothing in it that may be sent.
    pub fn loose_text(&self, text: &str) -> Result<Redacted, TaskResult> {
        self.unless_hidden(Secrecy::Everything)?;
        if text.contains(hidden::SIGNATURE) && text.contains(hidden::OPENING) {
            return Err(TaskResult::bare(Outcome::Hidden));
        }
        let redacted = self.redactor.redact(text);
        if redacted.trim().is_empty() {
            Err(TaskResult::bare(Outcome::Empty))
        } else {
            Ok(redacted)
        }
    }
}

pub(super) struct Answered {
    pub result: TaskResult,
    /// `None` unless the model gave new text.
    pub new: Option<NewText>,
}

pub(super) struct NewText {
    pub text: Redacted,
    /// The block as it was when the model was asked.
    pub asked_of: Arc<Tracker>,
}

fn has_ended(_: MailboxError) -> TaskResult {
    TaskResult::because(Outcome::Superseded, "the block has ended")
}

impl Tasks {
    /// It is gathered again if the policy changed meanwhile, or if the host opened another transcript,
    /// whose account must not pay for what was read of the first.
    pub async fn material(&self, block: &BlockHandle) -> Result<Material, TaskResult> {
        loop {
            let policy = self.services.policy();
            let transcript = block.tracker().await.map_err(has_ended)?.spec().transcript.clone();
            let material = self.gather(block).await?;
            if Arc::ptr_eq(&policy, &self.services.policy())
                && material.tracker.spec().transcript == transcript
            {
                return Ok(material);
            }
        }
    }

    async fn gather(&self, block: &BlockHandle) -> Result<Material, TaskResult> {
        block.catch_up(Scope::Transcript).await.map_err(has_ended)?;
        let tracker = block.tracker().await.map_err(has_ended)?;
        let request = GetLatestInput {
            block: block.id.clone(),
            transcript: tracker.spec().transcript.clone(),
        };
        let secrecy = match self.latest_input.send(request).await {
            Ok(Ok(latest)) => Secrecy::of(&tracker.conversation().offsets, latest.as_ref()),
            // A registry that cannot answer means hidden.
            _ => Secrecy::Everything,
        };
        Ok(Material { tracker, secrecy, redactor: self.services.policy().redactor.clone() })
    }

    /// Submits the prompt that `write_prompt` makes of a block, or the reason why there is none.
    pub(super) async fn ask(
        &self,
        block: &BlockHandle,
        ticket: Ticket,
        write_prompt: impl FnOnce(&Material) -> Result<Prompt, TaskResult>,
    ) -> Answered {
        let material = match self.material(block).await {
            Ok(material) => material,
            Err(result) => {
                return Answered { result: self.submit(ticket, Err(result)).await, new: None };
            }
        };
        let provenance = material.tracker.provenance();
        let call = match write_prompt(&material) {
            Ok(prompt) => self.call(ticket.key.purpose, prompt, &provenance),
            // An excluded conversation looks empty, which is not the reason to give.
            Err(result) if result.outcome == Outcome::Empty && material.is_withheld() => {
                Err(self.services.policy().may_send(&provenance).err().map_or(result, Into::into))
            }
            Err(result) => Err(result),
        };
        let result = self.submit(ticket, call).await;
        let new = result.new_text().map(|text| NewText { text, asked_of: material.tracker });
        Answered { result, new }
    }

    /// The only way to make a [`Call`], so that the policy is asked about every one.
    pub(super) fn call(
        &self,
        purpose: Purpose,
        prompt: Prompt,
        text: &Provenance,
    ) -> Result<Call, TaskResult> {
        let policy = self.services.policy();
        policy.may_send(text)?;
        if purposes::rules(purpose).is_off(&policy.settings) {
            return Err(TaskResult::gated("the task is off in [tasks]"));
        }
        Ok(Call { prompt, account: policy.account_for(text)?, is_still_wanted: None })
    }

    pub(super) async fn submit(
        &self,
        ticket: Ticket,
        call: Result<Call, TaskResult>,
    ) -> TaskResult {
        let answer = self.admission.send(Submit { ticket, call }).await;
        answer.unwrap_or_else(|_| TaskResult::lost_in_restart())
    }

    pub(super) fn publish(&self, event: Event) {
        self.events.do_send(Publish { event });
    }
}
