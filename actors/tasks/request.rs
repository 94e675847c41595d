//! What every task about a block goes through on its way to Admission.

use std::rc::Rc;

use serde_json::Value;

use crate::actors::Hub;
use crate::actors::admission::{Call, Submit};
use crate::actors::block_watcher::Watcher;
use crate::actors::reinjection_registry::LatestInput;
use crate::block::follow::Scope;
use crate::block::tracker::{Secrecy, Tracker};
use crate::conversation::Digest;
use crate::model::{self, Account, Key, Lane, Ticket};
use crate::protocol::{Ending, Generated, Outcome, Purpose};
use crate::settings::When;
use crate::sources::Spec;

/// A block as it is on disk now, and what a hidden turn forbids.
pub struct View {
    pub tracker: Tracker,
    pub secrecy: Secrecy,
}

impl View {
    pub async fn of(hub: &Hub, watcher: &Watcher) -> Result<Self, Generated> {
        let gone = |_| Generated::because(Outcome::Superseded, "the block has ended");
        watcher.refresh(Scope::Transcript).await.map_err(gone)?;
        let tracker = watcher.with(|tracker| tracker.clone()).await.map_err(gone)?;
        let secrecy = match hub
            .registry
            .send(LatestInput(watcher.id.clone(), tracker.spec().transcript.clone()))
            .await
        {
            Ok(Ok(latest)) => tracker.secrecy(latest.as_ref()),
            // A registry that cannot answer means hidden.
            _ => Secrecy::Everything,
        };
        Ok(Self { tracker, secrecy })
    }

    pub fn unless_hidden(&self, forbidden_at: Secrecy) -> Result<(), Generated> {
        if self.secrecy >= forbidden_at { Err(Generated::bare(Outcome::Hidden)) } else { Ok(()) }
    }

    /// Of the host's entries if it sent any, else of the transcript.
    pub fn digest(&self, entries: Option<&[Value]>) -> Result<(String, Option<Ending>), Generated> {
        let entries = entries.filter(|entries| !entries.is_empty());
        self.unless_hidden(if entries.is_some() {
            Secrecy::HostEntries
        } else {
            Secrecy::Everything
        })?;
        let (text, ending) = match entries
            .map(|entries| Digest::of_entries(entries.iter().filter_map(Value::as_str)))
        {
            Some(digest) => (digest.render(), digest.ending()),
            None => {
                (self.tracker.conversation().digest.render(), self.tracker.conversation().ending())
            }
        };
        Ok((text.ok_or(Generated::bare(Outcome::Empty))?, ending))
    }
}

/// The account that a block's conversation came from.
pub fn account_of(spec: &Spec) -> Result<Account, Generated> {
    if spec.needs_env && spec.env.is_none() {
        return Err(Generated::because(
            Outcome::Unavailable,
            "the host's env was lost in a restart; it must call block.open again",
        ));
    }
    let is_claudes =
        spec.provider.as_deref().is_none_or(|provider| provider == crate::providers::ALL[0].name());
    // AgentMux names each pane's own CLI, which for another provider cannot make these calls.
    let borrows = is_claudes || spec.origin == crate::sources::Origin::Host;
    Ok(Account {
        cli: spec.cli.clone().filter(|_| borrows),
        env: spec.env.clone().filter(|env| borrows && !env.is_empty()),
        root: spec.root.clone().filter(|_| is_claudes),
    })
}

pub fn ticket(
    watcher: &Watcher,
    purpose: Purpose,
    part: Option<&str>,
    lane: Lane,
    generation: Option<u64>,
) -> Ticket {
    let entity = part.map_or_else(|| watcher.id.clone(), |part| format!("{}/{part}", watcher.id));
    Ticket { key: Key { purpose, entity }, owner: watcher.id.clone(), lane, generation }
}

/// Submits the prompt that `prepare` makes, or the reason why there is none. The view comes back with accepted text.
pub async fn ask(
    hub: &Rc<Hub>,
    watcher: &Watcher,
    ticket: Ticket,
    prepare: impl FnOnce(&View) -> Result<String, Generated>,
) -> (Generated, Option<(String, View)>) {
    let view = View::of(hub, watcher).await;
    let call = view
        .as_ref()
        .map_err(Clone::clone)
        .and_then(|view| call_for(hub, ticket.key.purpose, &view.tracker, prepare(view)?));
    let generated = submit(hub, ticket, call).await;
    let accepted =
        generated.text.clone().filter(|_| generated.outcome == Outcome::Accepted).zip(view.ok());
    (generated, accepted)
}

pub fn call_for(
    hub: &Hub,
    purpose: Purpose,
    tracker: &Tracker,
    prompt: String,
) -> Result<Call, Generated> {
    let settings = hub.settings();
    let is_off = model::when(purpose, &settings.tasks) == When::Off;
    match tracker.kept_from_model(&settings).or(is_off.then(|| "the task is off in [tasks]".into()))
    {
        Some(reason) => Err(Generated::because(Outcome::Gated, reason)),
        None => Ok(Call { prompt, account: account_of(tracker.spec())? }),
    }
}

pub async fn submit(hub: &Hub, ticket: Ticket, call: Result<Call, Generated>) -> Generated {
    hub.admission
        .send(Submit(ticket, call))
        .await
        .unwrap_or_else(|_| Generated::because(Outcome::Failed, "Admission restarted"))
}
