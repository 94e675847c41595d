//! The tasks that describe a block.

use std::rc::Rc;

use super::request::{View, ask, ticket};
use crate::actors::Hub;
use crate::actors::block_watcher::Watcher;
use crate::block::follow::Scope;
use crate::block::tracker::Secrecy;
use crate::model::Lane;
use crate::model::prompts::{self, TitleMaterial};
use crate::protocol::params::Task;
use crate::protocol::{Ending, Event, Generated, Outcome, Purpose, State, TitleSource};
use crate::redact;
use crate::store::Topic;
use crate::transcript::hidden;

fn gated(reason: &str) -> Generated {
    Generated::because(Outcome::Gated, reason)
}

/// Text that a host sent itself, unless there is nothing in it that may be shown.
fn from_host<'a>(view: &View, text: &'a str) -> Result<&'a str, Generated> {
    view.unless_hidden(Secrecy::Everything)?;
    match text {
        _ if text.contains(hidden::SIGNATURE) && text.contains(hidden::OPENING) => {
            Err(Generated::bare(Outcome::Hidden))
        }
        _ if redact::redact(text).trim().is_empty() => Err(Generated::bare(Outcome::Empty)),
        _ => Ok(text),
    }
}

pub async fn activity(
    hub: &Hub,
    watcher: &Watcher,
    params: &Task,
) -> Option<(String, Option<Ending>)> {
    View::of(hub, watcher).await.ok()?.digest(params.entries.as_deref()).ok()
}

pub async fn title(hub: Rc<Hub>, watcher: Watcher, params: Task, lane: Lane) -> Generated {
    make_title(&hub, &watcher, Purpose::Title, params, lane).await
}

async fn make_title(
    hub: &Rc<Hub>,
    watcher: &Watcher,
    purpose: Purpose,
    params: Task,
    lane: Lane,
) -> Generated {
    let (generated, accepted) =
        ask(hub, watcher, ticket(watcher, purpose, None, lane, params.generation), |view| {
            view.unless_hidden(Secrecy::Everything)?;
            let so_far = match view.tracker.saved.titles.current() {
                Some((_, TitleSource::Custom)) => return Err(gated("the user has named it")),
                current => current
                    .filter(|(_, source)| *source != TitleSource::Prompt)
                    .map(|(title, _)| title),
            };
            Ok(match params.user_message.as_deref().filter(|message| !message.trim().is_empty()) {
                Some(message) => {
                    prompts::title(so_far, TitleMaterial::Message(from_host(view, message)?))
                }
                None => prompts::title(
                    so_far,
                    TitleMaterial::Digest(&view.digest(params.entries.as_deref())?.0),
                ),
            })
        })
        .await;
    if let Some((title, view)) = accepted {
        let keep = watcher.with(move |tracker| {
            let is_wanted = purpose == Purpose::Title || tracker.saved.titles.is_stand_in();
            if is_wanted && tracker.saved.earlier == view.tracker.saved.earlier {
                tracker.saved.titles.offer(&title, TitleSource::Model);
            }
        });
        let _ = keep.await;
        let _ = watcher.refresh(Scope::Transcript).await;
    }
    generated
}

pub async fn recover_title(hub: Rc<Hub>, watcher: Watcher) {
    let settings = hub.settings();
    let due = watcher.with(move |tracker| {
        let could_have_one = tracker.state() != State::Ended
            && tracker.conversation().digest.has_substance()
            && tracker.kept_from_model(&settings).is_none();
        let due = could_have_one
            && !tracker.is_recovering_title
            && tracker.saved.titles.needs_recovery(tracker.reading.offset);
        tracker.is_recovering_title |= due;
        due.then_some(tracker.reading.offset)
    });
    if let Ok(Some(size)) = due.await {
        let finished =
            make_title(&hub, &watcher, Purpose::RecoveredTitle, Task::default(), Lane::Background)
                .await
                .outcome
                .is_finished_attempt();
        let note = watcher.with(move |tracker| {
            tracker.is_recovering_title = false;
            tracker.saved.titles.note_recovery(size, finished);
        });
        let _ = note.await;
    }
}

pub async fn suggest(hub: Rc<Hub>, watcher: Watcher, params: Task, lane: Lane) -> Generated {
    let (generated, accepted) = ask(
        &hub,
        &watcher,
        ticket(&watcher, Purpose::Suggestion, None, lane, params.generation),
        |view| {
            let (digest, ending) = view.digest(params.entries.as_deref())?;
            let is_ours =
                params.generation.is_none() && params.entries.as_ref().is_none_or(Vec::is_empty);
            match view.tracker.suggestion() {
                _ if ending != Some(Ending::Statement) => {
                    Err(gated("the conversation does not end in a statement"))
                }
                Some(known) if is_ours => Err(Generated::cached(known.to_owned())),
                _ => Ok(prompts::suggestion(&digest)),
            }
        },
    )
    .await;
    if let Some((text, view)) = accepted {
        let _ = watcher
            .with(move |tracker| tracker.suggest(text, view.tracker.conversation().said_at))
            .await;
    }
    generated
}

/// `action` is `None` for a kind that is not narrated.
pub async fn narrate(
    hub: Rc<Hub>,
    watcher: Watcher,
    event: String,
    action: Option<String>,
    lane: Lane,
) -> Generated {
    let part = redact::preview(&event, 200);
    let (generated, accepted) = ask(
        &hub,
        &watcher,
        ticket(&watcher, Purpose::Narration, Some(&part), lane, None),
        |view| {
            let action = action
                .as_deref()
                .ok_or_else(|| gated("only the kind `background_task` is narrated"))?;
            view.unless_hidden(Secrecy::HostEntries)?;
            Ok(prompts::narration(from_host(view, action)?))
        },
    )
    .await;
    if let Some((text, _)) = accepted {
        hub.publish(Event::Narration { block: watcher.id, event, text });
    }
    generated
}

pub async fn continued_note(hub: Rc<Hub>, watcher: Watcher, params: Task, lane: Lane) -> Generated {
    let (generated, accepted) = ask(
        &hub,
        &watcher,
        ticket(&watcher, Purpose::ContinuedNote, None, lane, params.generation),
        |view| match (&params.record, view.tracker.note()) {
            (Some(record), _) => Ok(prompts::continued_note(from_host(view, record)?)),
            (None, Some(known)) if params.generation.is_none() => {
                Err(Generated::cached(known.to_owned()))
            }
            (None, _) => Ok(prompts::continued_note(&view.digest(None)?.0)),
        },
    )
    .await;
    let Some((text, view)) = accepted else { return generated };
    let (note, asked_at) = (text.clone(), view.tracker.typing());
    let _ = watcher.refresh(Scope::Transcript).await;
    if watcher.with(move |tracker| tracker.set_note(note, asked_at)).await != Ok(true) {
        return Generated::because(Outcome::Superseded, "the user has typed since");
    }
    hub.publish(Event::Note { block: watcher.id, text });
    generated
}

/// Names a subagent or a dispatch. Only SubagentNaming calls this, one call at a time for each.
pub async fn name(hub: Rc<Hub>, watcher: Watcher, id: String, lane: Lane) -> Generated {
    let wanted = id.clone();
    let is_dispatch = watcher
        .with(move |tracker| tracker.member(&wanted).is_some_and(|member| member.is_dispatch))
        .await
        == Ok(true);
    let purpose = if is_dispatch { Purpose::DispatchName } else { Purpose::SubagentName };
    let (generated, accepted) =
        ask(&hub, &watcher, ticket(&watcher, purpose, Some(&id), lane, None), |view| {
            let member = view.tracker.member(&id).ok_or_else(|| gated("it is no longer listed"))?;
            if let Some(known) = view.tracker.name_of(member) {
                return Err(Generated::cached(known.to_owned()));
            }
            let task = from_host(
                view,
                view.tracker.conversation().roster.task_of(member).unwrap_or_default(),
            )?;
            Ok(if is_dispatch {
                prompts::dispatch_name(task)
            } else {
                prompts::subagent_name(task)
            })
        })
        .await;
    // An empty name keeps one that the model declined out of the backlog.
    if let Some(name) =
        accepted.map(|(name, _)| name).or(generated.outcome.is_finished_attempt().then(String::new))
    {
        let (key, stored) = (format!("{}/{id}", watcher.id), name.clone());
        hub.health.note(
            "store",
            &hub.on_disk(move |store, _| store.set_fact(Topic::Name, &key, Some(&stored))).await,
        );
        let _ = watcher.with(move |tracker| tracker.names.insert(id, name)).await;
    }
    generated
}
